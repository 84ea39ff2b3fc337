// Each photo's exposure and white balance, as gains that average to nothing.
#pragma once
#include "../../lightstudio.h"
#include "../exact.h"

namespace ls {

constexpr float LARGEST_GAIN = 0.6f;

LS_SHARED int64_t mean_gain(const ls_exposures& all, int channel) {
  return all.gains[3 * all.photos + channel] / all.photos;
}

LS_SHARED float gain_of(const ls_exposures& all, int channel) {
  return float(all.gains[3 * all.photo + channel] - mean_gain(all, channel)) *
         (1.0f / float(LS_EXPOSURE_STEPS));
}

// Moves a photo's gain towards the one that gives it the image's mean, and clears those totals.
struct FitExposure {
  ls_exposures all;
  int64_t* totals;

  LS_SHARED void operator()(int channel) const {
    int64_t &shortfall = totals[LS_TOTAL_SHORTFALL + channel],
            &photo = totals[LS_TOTAL_PHOTO + channel], &own = all.gains[3 * all.photo + channel];
    const float wanted = float(shortfall) / float(photo + LS_LOSS_STEPS),
                gain = gain_of(all, channel);
    const float moved =
        clamp(gain + all.rate * (wanted - all.decay * gain), -LARGEST_GAIN, LARGEST_GAIN);
    const int32_t change = floor_int((moved - gain) * float(LS_EXPOSURE_STEPS) + 0.5f);
    own += change;
    all.gains[3 * all.photos + channel] += change;
    shortfall = photo = 0;
  }
};

} // namespace ls
