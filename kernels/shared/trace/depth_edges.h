// Makes a depth map's edges sharp, and moves them onto the picture's own.
#pragma once
#include "maps.h"

namespace ls {

// A smaller drop in nearness is a surface's own relief, and snapping it would cut terraces.
constexpr float LEAST_DROP = 0.04f, CLEAR_DROP = 0.1f;

// Depth maps blur their edges, which would leave points floating between surfaces. A cell on such a
// slope walks to its top and to its foot, and takes the nearness of the closer one.
struct SnapDepthEdges {
  static constexpr int MAX_STEPS = 40;
  static constexpr float LEAST_SLOPE = 0.005f;
  Maps maps;

  LS_SHARED float walk(int x, int y, float sign) const {
    Map near = maps[LS_MAP_SPARE];
    float here = near.at(x, y);
    for (int step = 0; step < MAX_STEPS; step++) {
      float steepest = LEAST_SLOPE;
      int best = 4;
      for (int way = 0; way < 9; way++) {
        float slope = sign * (near.at(x + way % 3 - 1, y + way / 3 - 1) - here) *
                      (way % 2 ? 1.0f : 0.70710678f);
        if (slope > steepest) {
          steepest = slope;
          best = way;
        }
      }
      if (best == 4) break;
      x += best % 3 - 1;
      y += best / 3 - 1;
      here = near.at(x, y);
    }
    return here;
  }

  LS_SHARED void operator()(int x, int y) const {
    float here = maps[LS_MAP_SPARE].at(x, y), top = walk(x, y, 1.0f), foot = walk(x, y, -1.0f);
    float snapped = top - here < here - foot ? top : foot;
    float share = smoothstep(LEAST_DROP, CLEAR_DROP, top - foot);
    maps.store(LS_MAP_NEAR, x, y, mix(here, snapped, share));
  }
};

// A joint bilateral vote: near a depth edge, a cell joins the side on which most of the cells of
// its own colour lie.
struct AlignDepthEdges {
  static constexpr int TAPS = 4; // to each side
  Maps maps;
  int from, to, stride;
  float likeness; // a difference in colour that quarters a vote
  float nearer;   // how much more the near side's votes count

  LS_SHARED void operator()(int x, int y) const {
    const Map near = maps[from];
    float own = near.at(x, y), low = own, high = own;
    for (int way = 0; way < 9; way++) {
      int reach = stride * TAPS / 2;
      float value = near.at(x + reach * (way % 3 - 1), y + reach * (way / 3 - 1));
      low = at_most(low, value);
      high = at_least(high, value);
    }
    maps.store(to, x, y, high - low > CLEAR_DROP ? voted(x, y, own, 0.5f * (low + high)) : own);
  }

  LS_SHARED float voted(int x, int y, float own, float middle) const {
    Vec3 colour = maps.colour(LS_MAP_RED, x, y);
    const float strictness = 1.0f / square(likeness);
    float kept = 0.0f, moved = 1.0e-9f, nearness = 0.0f;
    for (int row = -TAPS; row <= TAPS; row++) {
      for (int column = -TAPS; column <= TAPS; column++) {
        int at_x = x + column * stride, at_y = y + row * stride;
        Vec3 gap = maps.colour(LS_MAP_RED, at_x, at_y) - colour;
        float value = maps[from].at(at_x, at_y);
        float vote = (value > middle ? nearer : 1.0f) / square(1.0f + dot(gap, gap) * strictness);
        bool is_across = (value > middle) != (own > middle);
        kept += is_across ? 0.0f : vote;
        moved += is_across ? vote : 0.0f;
        nearness += is_across ? vote * value : 0.0f;
      }
    }
    return moved > 2.0f * kept && fabsf(nearness / moved - own) > CLEAR_DROP ? nearness / moved
                                                                             : own;
  }
};

// From LS_MAP_SPARE to LS_MAP_NEAR. Mixed colours go to the near side, or they would stay behind as
// a ghost of its outline. The second vote removes the specks that the first leaves.
template <class Device> void sharpen_depth_edges(Device& device, Maps maps) {
  auto each = [&](auto work) { device.each(maps.width, maps.height, work); };
  each(SnapDepthEdges{maps});
  each(AlignDepthEdges{maps, LS_MAP_NEAR, LS_MAP_SPARE, 3, 0.1f, 2.0f});
  each(AlignDepthEdges{maps, LS_MAP_SPARE, LS_MAP_NEAR, 1, 0.3f, 1.3f});
}

} // namespace ls
