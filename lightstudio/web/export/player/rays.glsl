// A layered depth image, and the rays of a photo's pixels through it, as in layers.h and rays.h.
uniform highp usampler2D cells;
uniform vec3 position, right, down, forward;
uniform vec2 centre;
uniform float focal, near;
// Where the film's middle lies, and its height.
uniform vec4 frame;

const float LEAST_TEAR = 0.05, SURFACE_STEP = 0.02;

struct Cell {
  float front, back, middle, opacity;
  vec2 ceilings;
  bool isOutline;
};

vec2 gridSize() { return vec2(textureSize(cells, 0)); }

Cell cellAt(ivec2 at) {
  uvec2 words = texelFetch(cells, clamp(at, ivec2(0), textureSize(cells, 0) - 1), 0).xy;
  vec2 depths = unpackUnorm2x16(words.x);
  vec4 bytes = vec4(uvec4(words.y) >> uvec4(0, 8, 16, 24) & 255u);
  return Cell(depths.x, depths.y, bytes.z / 255.0, min(bytes.w, 254.0) / 254.0, bytes.xy / 255.0, bytes.w < 255.0);
}

// In cells, it is at origin + change * nearness.
struct Ray {
  vec2 origin, change;
  float start, slowness;
};

Ray rayThrough(vec2 pixel) {
  vec2 aside = ((pixel - frame.xy) / frame.z - centre) / focal;
  vec3 way = forward + right * aside.x + down * aside.y;
  float slowness = 1.0 / max(-way.z, 1e-3), ahead = relief.x - position.z;
  vec2 slant = way.xy * slowness, side = position.xy - slant * ahead;
  vec2 unit = 0.5 * gridSize() * relief.x * vec2(1.0 / relief.y, -1);
  float start = min((1.0 / max(ahead + near, 1e-3) - relief.z) / (relief.w + 1e-9), 1.0);
  return Ray(0.5 * gridSize() + unit * (slant + side * relief.z), unit * side * relief.w, way.z < 0.0 ? start : -1.0, slowness);
}

// At both ends, so that a move never runs out of picture.
vec2 mirrored(vec2 at) {
  vec2 size = gridSize();
  return clamp(size - abs(size - abs(at)), vec2(0), size - 0.001);
}
