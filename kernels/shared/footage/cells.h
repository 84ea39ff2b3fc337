// What a point reads of each coarse cell, side by side, so that it can read it all at once.
#pragma once
#include "../trace/grade.h"

namespace ls {

// The backdrop around a place.
struct NearBackdrop {
  Vec3 colour;
  float least, most; // of its share

  // At its outline, a place is backdrop as far as its colour is. One on an edge may be a mix of
  // both sides, which would ring the subject with a halo.
  LS_SHARED float share_for(Vec3 srgb, float edge, float tolerance) const {
    const float gap = sqrtf(difference2(srgb, colour)) / at_least(1.5f * tolerance, 2.2f * edge);
    return mix(least, most, smoothstep(0.9f, 0.4f, gap));
  }
};

template <class Reading> LS_SHARED NearBackdrop backdrop_near(const Reading& around) {
  return {around.colour(EXPECTED_MAP), around[LS_MAP_BACKDROP], around[FRINGE_MAP]};
}

struct FrameCell {
  Surroundings around;
  NearBackdrop backdrop;

  // `slot(n)` is a reference to the nth of LS_FRAME_FLOATS. To fit, paper counts as grey.
  template <class Slot> LS_SHARED void store(const Slot& slot) const {
    const float values[LS_FRAME_FLOATS] = {around.prominence, around.rise,
                                           around.base,       around.skin,
                                           around.face,       around.contrast,
                                           around.pooling,    around.dimming,
                                           around.left,       lightness(around.paper),
                                           backdrop.colour.x, backdrop.colour.y,
                                           backdrop.colour.z, backdrop.least,
                                           backdrop.most,     0.0f};
    LS_UNROLL
    for (int n = 0; n < LS_FRAME_FLOATS; n++) slot(n) = values[n];
  }

  template <class Slot> LS_SHARED static FrameCell load(const Slot& slot) {
    const NearBackdrop backdrop{{slot(10), slot(11), slot(12)}, slot(13), slot(14)};
    return {{slot(0), slot(1), slot(2), slot(3), slot(4), slot(5), slot(6), slot(7), slot(8),
             backdrop.most, backdrop.least, grey(slot(9))},
            backdrop};
  }
};

template <bool HasDepth> struct FindCells : Findings {
  float* cells;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    const Overall overall(*totals);
    // The last batch of a row goes on into the next, or into the next map, and drops that part.
    const int start = y * coarse.width + first;
    float slots[LS_FRAME_FLOATS][N];
    LS_EACH_LANE(i) {
      const OnCell own{coarse, start + i};
      const Surveyor<OnCell> surveyor{overall, own, coarse.off_centre2(first + i, y)};
      FrameCell{surveyor.find(HasDepth, true), backdrop_near(own)}.store(
          [&](int n) LS_INLINE -> float& { return slots[n][i]; });
    }
    for (int i = 0; i < at_most(count, N); i++) {
      LS_UNROLL
      for (int n = 0; n < LS_FRAME_FLOATS; n++)
        cells[(start + i) * LS_FRAME_FLOATS + n] = slots[n][i];
    }
  }
};

static_assert(int(COARSE_MAPS) < int(LS_COARSE_MAPS), "FindCells reads past the last map");

} // namespace ls
