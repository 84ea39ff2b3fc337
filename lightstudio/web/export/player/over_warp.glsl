// The end of points.vert for a photo, as in kernels/shared/points/over_warp.h. Its points are
// averaged with its warp, and show only where they do something that the warp cannot.
uniform float settle, culling;

const float THICKNESS = 0.08;

// 0 where the warp does not show the point at rest, so that none shines through a nearer one.
float unoccluded(vec3 rest) {
  vec3 offset = rest - position;
  vec2 seen = vec2(dot(offset, right), dot(offset, down)) / max(dot(offset, forward), near);
  vec2 pixel = frame.xy + frame.z * (centre + focal * seen);
  ivec2 block = ivec2(floor(pixel / probeSide));
  float farthest = 1.0, hidden = 0.0;
  if (block == clamp(block, ivec2(0), textureSize(probes, 0) - 2)) {
    for (int i = 0; i < 4; i++) farthest = min(farthest, probeAt(block + ivec2(i & 1, i >> 1)).nearness.x);
    hidden = smoothstep(0.5 * THICKNESS, THICKNESS, relief.x - distanceAt(farthest) - rest.z);
  }
  return (1.0 - hidden) * shareInside(pixel);
}

// A point that the music moves or dims has to outweigh the warp. Any other adds only the light that
// it gains, so the picture stays sharp.
vec4 overWarp(vec4 power, vec4 unheard, vec3 rest, vec3 effects) {
  float standsOut = clamp(30.0 * abs(effects.z) - min(effects.x, 0.0), 0.0, 1.0);
  power = power * mix(1.0, 4.0 * standsOut, settle) + (power - unheard) * settle * (1.0 - standsOut);
  return power == vec4(0) ? power : power * mix(1.0, unoccluded(rest), culling);
}
