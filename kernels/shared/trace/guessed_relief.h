// The nearness of a picture that has no depth map.
#pragma once
#include "subject.h"

namespace ls {

// The backdrop is far, the ground comes nearer towards the bottom, and what is
// in focus stands before both. The subject's outline is widened first, so that any stretching falls
// on the plain backdrop, where it does not show.
struct GuessRelief : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float v = coarse.v(y), alone = totals->isolation;
    float salience = saturate(coarse[SALIENCE_MAP].at(x, y) / (totals->salience.value() + 1.0e-3f));
    float ground = 0.42f + 0.36f * v * v, figure = 0.62f + 0.1f * coarse[WEIGHT_MAP].at(x, y);
    float subject = mix(ground, figure, at_least(smoothstep(0.2f, 0.9f, salience), alone));
    float backdrop = mix(0.15f, 0.6f, smoothstep(0.5f, 1.1f, v));
    float nearness = mix(backdrop, subject, coarse[LS_MAP_SPARE].at(x, y));
    coarse.store(LS_MAP_NEAR, x, y, mix(nearness, 0.62f, totals->paper_share));
  }
};

// Whatever has something to read stays in focus, even where it counts as backdrop.
struct FindContent : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(LS_MAP_SPARE, x, y,
                 at_least(coarse[SOLID_MAP].at(x, y),
                          smoothstep(0.08f, 0.16f, coarse[LS_MAP_EDGE].at(x, y))));
  }
};

struct EnlargeRelief : Findings {
  LS_SHARED void operator()(int x, int y) const {
    maps.store(LS_MAP_NEAR, x, y, around(x, y)[LS_MAP_NEAR]);
  }
};

template <class Device> void guess_relief(Device& device, const Findings& found) {
  const Maps coarse = found.coarse;
  auto each = [&](auto work) { device.each(coarse.width, coarse.height, work); };
  each(FindContent{found});
  dilate(device, coarse, LS_MAP_SPARE, LS_MAP_SPARE, 7);
  soft_blur(device, coarse, LS_MAP_SPARE, LS_MAP_SPARE, 4);
  each(GuessRelief{found});
  box_blur(device, coarse, LS_MAP_NEAR, LS_MAP_NEAR, 2, 2);
  device.each(found.maps.width, found.maps.height, EnlargeRelief{found});
}

} // namespace ls
