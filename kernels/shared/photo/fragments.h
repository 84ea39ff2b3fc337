// What the probes around a pixel say that it shows.
#pragma once
#include "probes.h"

namespace ls {

// The hits of the four probes around some pixels, sorted into two fragments: the nearest surface,
// and the one that shows most beside or behind it.
struct Fragments {
  static constexpr float SAME_SURFACE = 2.0f * SURFACE_STEP;
  int32_t surface[2] = {NOTHING, NOTHING};
  float share[2][4] = {}, nearness[2][4] = {}; // for each probe; the second is times the first

  LS_SHARED explicit Fragments(const Probe* corner) {
    float nearest = -1.0f, farther = 0.0f, most = 0.0f;
    LS_UNROLL
    for (int i = 0; i < 4; i++) nearest = at_least(nearest, corner[i].nearness(0));
    LS_UNROLL
    for (int i = 0; i < 8; i++) {
      float own = corner[i % 4].nearness(i / 4),
            far = nearest - own < SAME_SURFACE ? 0.0f : corner[i % 4].share(i / 4);
      surface[1] = far > most ? corner[i % 4].surface(i / 4) : surface[1];
      farther = far > most ? own : farther;
      most = at_least(most, far);
    }
    LS_UNROLL
    for (int i = 0; i < 8; i++) {
      float own = corner[i % 4].nearness(i / 4), all = corner[i % 4].share(i / 4);
      float near = nearest - own < SAME_SURFACE ? all : 0.0f;
      // A hidden layer has the right colours on both sides of its joint with the front.
      surface[0] =
          at_least(surface[0], near > 0.0f ? corner[i % 4].surface(i / 4) : int32_t(NOTHING));
      share[0][i % 4] += near;
      nearness[0][i % 4] += near * own;
      share[1][i % 4] += all - near;
      nearness[1][i % 4] += (all - near) * (fabsf(own - farther) < SAME_SURFACE ? own : farther);
    }
  }
};

} // namespace ls
