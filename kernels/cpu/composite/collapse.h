// ls_collapse on the CPU: how the steps of shared/composite/pyramid.h are shared among threads.
#pragma once
#include <algorithm>

#include "../../shared/composite/pyramid.h"
#include "../pool.h"
#include "../simd.h"

namespace ls {

struct Collapser {
  static constexpr int TOP_CELLS = 60000; // they take less time than waking the pool

  Pool& pool;
  Simd simd;

  template <class Step> void each_plane(const Steps<Step>& steps) {
    constexpr int ROWS = 8;
    int bands = ceil_div(steps.of[0].height, ROWS);
    pool.run(steps.count * bands, [&](int job, int) {
      const Step& step = steps.of[job % steps.count];
      int first = job / steps.count * ROWS;
      for (int y = first; y < std::min(step.height, first + ROWS); y++)
        simd.loop(step, 0, step.width, y);
    });
  }

  void collapse_top(const ls_layers& layers, int from) {
    pool.run(count_planes(layers), [&](int index, int) {
      auto run = [&](const auto& step) {
        for (int y = 0; y < step.height; y++) simd.loop(step, 0, step.width, y);
      };
      const Plane plane = plane_of(layers, index);
      ls::collapse_top(plane, plane, from, run);
    });
  }
};

} // namespace ls
