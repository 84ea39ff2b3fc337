// Depth of field for a warp, in a pyramid of its own. Each level keeps what is blurred as much as
// it blurs, and passes the rest on, so sharp colours never reach a coarse level.
#pragma once
#include "../composite/pyramid.h"
#include "texture.h"

namespace ls {

struct DefocusCell {
  float colour[4]; // premultiplied, with alpha, and times the weight
  float weight;
  float deviation; // of its blur, in pixels
};

static_assert(sizeof(DefocusCell) == LS_DEFOCUS_WORDS * sizeof(float));

struct WeightedColour {
  Lanes colour;
  float weight;

  LS_SHARED void add(const DefocusCell& cell, float share) {
    colour = colour + Lanes{cell.colour[0], cell.colour[1], cell.colour[2], cell.colour[3]} * share;
    weight += cell.weight * share;
  }

  LS_SHARED DefocusCell as_cell(float deviation) const {
    return {{colour[0], colour[1], colour[2], colour[3]}, weight, deviation};
  }
};

struct DefocusLevel {
  DefocusCell* cells;
  int width, height, stride;
  float variance, per_variance; // its own blur, and 1 / the next level's further blur

  // The last level passes nothing on.
  LS_SHARED DefocusLevel(float* scratch, const ls_pyramid& pyramid, int l)
      : cells(reinterpret_cast<DefocusCell*>(scratch) + pyramid.level[l].origin),
        width(pyramid.level[l].width), height(pyramid.level[l].height),
        stride(pyramid.level[l].stride), variance(0.5f * (two_to(2 * l) - 1.0f)),
        per_variance(l + 1 < pyramid.levels ? two_to(-2 * l) / 1.5f : 0.0f) {}

  LS_SHARED DefocusCell& at(int x, int y) const {
    return cells[clamp(y, 0, height - 1) * stride + clamp(x, 0, width - 1)];
  }

  LS_SHARED float passed_on(const DefocusCell& cell) const {
    return saturate((square(cell.deviation) - variance) * per_variance);
  }

  // What a cell keeps, and what the coarser level brings back to it.
  LS_SHARED WeightedColour gathered(const DefocusLevel& coarser, int x, int y) const {
    WeightedColour sum{};
    sum.add(at(x, y), 1.0f - passed_on(at(x, y)));
    int far_x = (x >> 1) + (x & 1) * 2 - 1, far_y = (y >> 1) + (y & 1) * 2 - 1;
    sum.add(coarser.at(x >> 1, y >> 1), 9.0f / 16.0f);
    sum.add(coarser.at(far_x, y >> 1), 3.0f / 16.0f);
    sum.add(coarser.at(x >> 1, far_y), 3.0f / 16.0f);
    sum.add(coarser.at(far_x, far_y), 1.0f / 16.0f);
    return sum;
  }
};

struct PassBlurOn {
  DefocusLevel finer, level;

  LS_SHARED void operator()(int x, int y) const {
    WeightedColour sum{};
    float deviations = 0.0f;
    LS_UNROLL
    for (int i = 0; i < 16; i++) {
      const DefocusCell& cell = finer.at(2 * x - 1 + i % 4, 2 * y - 1 + i / 4);
      int taps = (i % 4 % 3 ? 3 : 1) * (i / 4 % 3 ? 3 : 1);
      float share = finer.passed_on(cell) * (float(taps) / 64.0f);
      sum.add(cell, share);
      deviations += cell.deviation * cell.weight * share;
    }
    level.at(x, y) = sum.as_cell(deviations / at_least(sum.weight, 1.0e-20f));
  }
};

struct BringBlurBack {
  DefocusLevel level, coarser;

  LS_SHARED void operator()(int x, int y) const {
    level.at(x, y) = level.gathered(coarser, x, y).as_cell(0.0f);
  }
};

// Stops at level 1: the last doubling is fused into the stage that reads it.
template <class Device> void defocus(Device& device, float* scratch, const ls_pyramid& pyramid) {
  auto level = [&](int l) { return DefocusLevel(scratch, pyramid, l); };
  for (int l = 1; l < pyramid.levels; l++)
    device.each(level(l).width, level(l).height, PassBlurOn{level(l - 1), level(l)});
  for (int l = pyramid.levels - 2; l >= 1; l--)
    device.each(level(l).width, level(l).height, BringBlurBack{level(l), level(l + 1)});
}

} // namespace ls
