// From a place in a picture and its nearness to a position in space.
#pragma once
#include "../lightstudio.h"
#include "exact.h"

namespace ls {

constexpr float PER_WORD = 1.0f / 65535.0f, PER_BYTE = 1.0f / 255.0f;

// Neighbouring cells whose nearness differs by more than this lie on different surfaces.
constexpr float SURFACE_STEP = 0.02f;

LS_SHARED float distance_at(const ls_relief& relief, float nearness) {
  return 1.0f / (relief.farthest + relief.span * nearness);
}

// Along the ray from the eye through that place.
LS_SHARED Vec3 position_in(const ls_relief& relief, float u, float v, float nearness) {
  float distance = distance_at(relief, nearness), spread = distance / relief.eye;
  return {(2.0f * u - 1.0f) * relief.aspect * spread, (1.0f - 2.0f * v) * spread,
          relief.eye - distance};
}

// The change in nearness over one step, from the sides that are not across a depth edge.
LS_SHARED float surface_slope(float before, float here, float after) {
  float ahead = after - here, behind = here - before;
  bool has_ahead = fabsf(ahead) < 2.0f * SURFACE_STEP,
       has_behind = fabsf(behind) < 2.0f * SURFACE_STEP;
  float sum = (has_ahead ? ahead : 0.0f) + (has_behind ? behind : 0.0f);
  return has_ahead && has_behind ? 0.5f * sum : sum;
}

} // namespace ls
