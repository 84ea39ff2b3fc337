// The coarse maps that a point reads, side by side, so that it can read them all at once.
#pragma once
#include "../trace/subject.h"

namespace ls {

// LS_MAP_SPARE holds how far the colours around a cell lie from the backdrop's.
LS_SHARED constexpr int map_in_slot(int slot) {
  constexpr int MAPS[LS_FRAME_FLOATS] = {
      PAPER_MAP, PAPER_MAP + 1, PAPER_MAP + 2,   EXPECTED_MAP, EXPECTED_MAP + 1, EXPECTED_MAP + 2,
      ZONE_MAP,  FRINGE_MAP,    LS_MAP_BACKDROP, LS_MAP_SPARE, STRUCTURE_MAP,    SALIENCE_MAP,
      SKIN_MAP,  FACE_MAP,      BASE_MAP,        RISE_MAP};
  return MAPS[slot];
}

LS_SHARED constexpr int slot_of(int map) {
  int found = 0;
  LS_UNROLL
  for (int slot = 0; slot < LS_FRAME_FLOATS; slot++)
    found = map_in_slot(slot) == map ? slot : found;
  return found;
}

struct InterleaveCells {
  Maps coarse;
  float* cells;
  int32_t has_depth;

  LS_SHARED void operator()(int index) const {
    LS_UNROLL
    for (int slot = 0; slot < LS_FRAME_FLOATS; slot++) {
      const float value = float(coarse.plane(map_in_slot(slot))[index]) * (1.0f / 65535.0f);
      cells[index * LS_FRAME_FLOATS + slot] =
          map_in_slot(slot) != RISE_MAP || has_depth ? value : 0.0f;
    }
  }
};

// As `Between` is for the maps, for what one lane of a batch has gathered.
template <int N> struct Gathered {
  const float (*values)[N];
  int lane;

  LS_SHARED float operator[](int name) const { return values[slot_of(name)][lane]; }
  LS_SHARED Vec3 colour(int first) const {
    return {(*this)[first], (*this)[first + 1], (*this)[first + 2]};
  }
};

// As FindMatte, at any place.
template <class Reading>
LS_SHARED float backdrop_share(const SurveySummary& totals, Vec3 srgb, const Reading& around) {
  const float most = at_least(around[LS_MAP_SPARE], 1.5f * backdrop_tolerance(totals));
  const float gap = sqrtf(difference2(srgb, around.colour(EXPECTED_MAP)));
  return mix(around[LS_MAP_BACKDROP], around[FRINGE_MAP], smoothstep(0.9f, 0.4f, gap / most));
}

} // namespace ls
