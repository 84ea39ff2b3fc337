// Light lingers where it has been. The memory keeps the brighter of now and then, and decays
// towards a little below black, so it forgets entirely within a known number of frames.
#pragma once
#include "hdr_run.h"

namespace ls {

// lightstudio/score/shipped_effects.py works out a trail's history from these two.
constexpr float TRAIL_BRIGHTEST = 4.0f, TRAIL_BELOW_BLACK = 1.0f / 256.0f;

LS_SHARED float kept_each_frame(const ls_trail& trail) {
  return exp2_near(log2_near(trail.decay) * (30.0f / trail.fps));
}

template <int N>
LS_SHARED void add_trail(const ls_trail& trail, float kept, int height, bool has_alpha,
                         HdrRun<N>& run) {
  // All three colours alike, which keeps the hue.
  float dimming[2 * N];
  LS_EACH_PIXEL(run, i) {
    dimming[i] = TRAIL_BRIGHTEST / at_least(largest(run.colour(i)), TRAIL_BRIGHTEST);
  }
  LS_UNROLL_ON_GPU
  for (int channel = 0; channel < 4; channel++) {
    if (channel == ALPHA && !has_alpha) break;
    if (channel == ALPHA) LS_EACH_PIXEL(run, i) dimming[i] = 1.0f;
    float* held = plane_row(trail.held, height, channel, run.y) + run.left;
    prefetch_run<2 * N>(held, PREFETCH_AHEAD);
    LS_EACH_PIXEL(run, i) {
      float shown = run.channel[channel][i];
      float faded = at_least((held[i] + TRAIL_BELOW_BLACK) * kept - TRAIL_BELOW_BLACK, 0.0f);
      held[i] = at_least(at_most(shown * dimming[i], TRAIL_BRIGHTEST), faded);
      run.channel[channel][i] = shown + trail.amount * at_least(faded - shown, 0.0f);
    }
  }
}

} // namespace ls
