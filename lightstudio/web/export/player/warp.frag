// Finds what a probe's ray meets in a layered depth image. The steps and their numbers follow
// kernels/shared/photo/march.h, and the tests compare the two.
uniform float aperture;
out uvec2 result;

const float MOST_STEPS = 400.0, HIDDEN_STRIDE = 2.0, THICKNESS = 0.7 * LEAST_TEAR;
const vec2 CEILING_RADII = vec2(4, 20);

float depthOf(Cell cell, int surface) {
  return surface == FRONT ? cell.front : surface == BACK ? cell.back : cell.middle;
}

// Interpolates among the cells of the hit's surface, and takes one step of Newton's method. It
// gives the nearness and the opacity.
vec2 refined(Ray ray, float pace, Cell cell, int surface, float guess) {
  vec2 at = mirrored(ray.origin + ray.change * guess) + 0.5, within = fract(at), corners[4];
  float own = depthOf(cell, surface);
  for (int i = 0; i < 4; i++) {
    Cell corner = cellAt(ivec2(at) - 1 + ivec2(i & 1, i >> 1));
    float depth = depthOf(corner, surface);
    corners[i] = abs(depth - own) <= LEAST_TEAR ? vec2(depth, corner.opacity) : vec2(own, cell.opacity);
  }
  vec2 upper = mix(corners[0], corners[1], within.x), lower = mix(corners[2], corners[3], within.x);
  vec2 found = mix(upper, lower, within.y);
  float across = mix(corners[1] - corners[0], corners[3] - corners[2], within.y).x;
  float slope = dot(vec2(across, lower.x - upper.x), ray.change);
  return vec2(guess + clamp((found.x - guess) / max(1.0 - slope, 0.5), -pace, pace), found.y);
}

void main() {
  vec2 pixel = floor(gl_FragCoord.xy) * probeSide;
  Ray ray = rayThrough(pixel);
  result = uvec2(0);
  // Depth of field takes colours from beyond the border.
  if (ray.start < 0.0 || (aperture == 0.0 && depthInside(pixel) <= -2.0 * probeSide)) return;

  float reach = max(abs(ray.change.x), abs(ray.change.y)), pace = 1.0 / clamp(reach, 0.5, MOST_STEPS);
  float at = ray.start, before = at, last = 0.0, nearness = 0.0, firstNearness = 0.0;
  int surface = NOTHING, firstSurface = NOTHING;
  bool wasAbove = true, isSecond = false;
  Cell first = Cell(0.0, 0.0, 0.0, 1.0, vec2(0), false);
  for (int count = 0; count <= int(MOST_STEPS) + 2; count++) {
    Cell cell = cellAt(ivec2(mirrored(ray.origin + ray.change * at)));
    bool isAbove = at > cell.front;
    bool hitsFront = !isAbove && cell.front < before + (wasAbove ? LEAST_TEAR : THICKNESS);
    bool isFront = isAbove || hitsFront;
    bool hitsMiddle = !isFront && at < cell.middle && cell.middle < before + THICKNESS;
    bool overBack = !isFront && !hitsMiddle && cell.back < before + THICKNESS;

    float stride = pace * (isFront ? 1.0 : HIDDEN_STRIDE);
    if (isFront || hitsMiddle || overBack) {
      surface = isFront ? FRONT : hitsMiddle ? MIDDLE : BACK;
      // A ray that comes out from behind an edge must not be put back under it.
      nearness = clamp(depthOf(cell, surface), at, at + (isFront && !wasAbove ? 0.0 : stride));
    }
    last = isAbove ? 0.0 : overBack ? max(cell.back - LEAST_TEAR, 0.0) : last;
    wasAbove = isAbove;
    if (!(hitsFront || hitsMiddle || (overBack && at <= cell.back) || at <= last)) {
      vec2 clear = max(cell.ceilings, at - CEILING_RADII * pace);
      before = at;
      at = max(min(min(clear.x, clear.y), at - stride), 0.0);
      continue;
    }
    // A ray that starts under every layer has come in from the side, unless the camera is there.
    if (surface == NOTHING && ray.start == 1.0) {
      surface = BACK;
      nearness = cell.back;
    }
    if (isSecond) break;
    first = cell;
    firstSurface = surface;
    firstNearness = nearness;
    if (!(hitsFront && cell.isOutline)) break;
    isSecond = true;
    surface = NOTHING;
    before = nearness - LEAST_TEAR;
    at = max(before, 0.0);
  }

  vec2 hit = refined(ray, pace, first, firstSurface, firstNearness);
  // Head on, an outline's pixels are right as they are.
  float parted = clamp(0.5 * (firstNearness - nearness) * reach, 0.0, 1.0);
  bool fades = firstSurface == FRONT && first.isOutline && surface != NOTHING;
  result = packedProbe(vec2(hit.x, nearness), ivec2(firstSurface, surface), fades ? mix(1.0, hit.y, parted) : 1.0);
}
