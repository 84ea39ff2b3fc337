// Filters that carry a coarse map along its rows and columns, there and back, against COST_MAP.
#pragma once
#include "maps.h"

namespace ls {

// A geodesic distance transform: a value loses the cost of each cell that it enters.
struct Spread {
  int carried = 0;

  LS_SHARED uint32_t operator()(uint32_t own, uint32_t cost) {
    return uint32_t(carried = at_least(carried - int(cost), int(own)));
  }
};

// A recursive edge-aware blur: the cells before one count for less by its cost.
struct Soften {
  float sum = 0.0f, weight = 0.0f;

  LS_SHARED uint32_t operator()(uint32_t own, uint32_t cost) {
    float kept = 1.0f - float(int(cost)) * (1.0f / 65535.0f);
    sum = float(int(own)) + sum * kept;
    weight = 1.0f + weight * kept;
    return uint32_t(round_within(sum / weight, 65535.0f));
  }
};

template <class Rule> struct Sweep {
  static constexpr int RUN = 16; // read together, since a GPU would otherwise wait for each cell
  uint16_t* values;
  const uint16_t* costs;
  int length, step, line_step;

  LS_SHARED void operator()(int line) const {
    for (int back = 0; back < 2; back++) {
      auto cell = [&](int i) { return line * line_step + (back ? length - 1 - i : i) * step; };
      Rule rule;
      for (int first = 0; first < length; first += RUN) {
        uint32_t own[RUN], cost[RUN];
        LS_UNROLL
        for (int i = 0; i < RUN; i++) {
          own[i] = values[cell(at_most(first + i, length - 1))];
          cost[i] = costs[cell(at_most(first + i, length - 1))];
        }
        LS_UNROLL
        for (int i = 0; i < RUN; i++) {
          uint32_t value = rule(own[i], cost[i]);
          if (first + i < length) values[cell(first + i)] = uint16_t(value);
        }
      }
    }
  }
};

// Each round lets a value turn two more corners.
template <class Device, class Rule>
void sweep(Device& device, Maps coarse, int name, int rounds, Rule) {
  uint16_t *values = coarse.plane(name), *costs = coarse.plane(COST_MAP);
  for (int round = 0; round < rounds; round++) {
    device.each(coarse.width, Sweep<Rule>{values, costs, coarse.height, coarse.width, 1});
    device.each(coarse.height, Sweep<Rule>{values, costs, coarse.width, 1, coarse.width});
  }
}

} // namespace ls
