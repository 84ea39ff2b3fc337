// Rays through the corners of blocks of pixels, as in kernels/shared/photo/probes.h.
uniform highp usampler2D probes;
uniform float probeSide;
// The picture's four sides, as lines in pixels.
uniform vec3 border[4];
// The picture's eye and aspect, 1 / its farthest distance, and what a nearness of 1 adds to that.
uniform vec4 relief;

const int NOTHING = 0, FRONT = 1, BACK = 2, MIDDLE = 3;

// Its second hit is the one that shows through the first.
struct Probe {
  vec2 nearness, share;
  ivec2 surface;
};

uvec2 packedProbe(vec2 nearness, ivec2 surface, float opacity) {
  return uvec2(packUnorm2x16(nearness), int(255.0 * opacity + 0.5) | surface.x << 8 | surface.y << 12);
}

Probe probeAt(ivec2 at) {
  uvec2 words = texelFetch(probes, at, 0).xy;
  float opacity = float(words.y & 255u) / 255.0;
  return Probe(unpackUnorm2x16(words.x), vec2(opacity, 1.0 - opacity), ivec2(words.y >> 8 & 15u, words.y >> 12));
}

float distanceAt(float nearness) { return 1.0 / (relief.z + relief.w * nearness); }

float depthInside(vec2 pixel) {
  vec3 at = vec3(pixel, 1);
  return min(min(dot(border[0], at), dot(border[1], at)), min(dot(border[2], at), dot(border[3], at)));
}

float shareInside(vec2 pixel) { return clamp(depthInside(pixel) + 0.5, 0.0, 1.0); }
