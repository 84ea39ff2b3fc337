// Chromatic fringe: the lens draws each colour at a slightly different size, so edges far from the
// centre spread into a short spectrum. Six bilinear taps lie along the radius, from red to blue.
// They come in mirrored pairs, whose two taps have the same weights.
#pragma once
#include "hdr_run.h"

namespace ls {

// A shift in pixels, as whole steps and what is left of each.
struct TapShift {
  int right, down;
  float across, below;
};

// Shifts are far smaller than the bias, which makes truncation round down.
LS_SHARED TapShift tap_shift(float x, float y) {
  constexpr int BIAS = 1024;
  const int right = int(x + float(BIAS)) - BIAS, down = int(y + float(BIAS)) - BIAS;
  return {right, down, x - float(right), y - float(down)};
}

struct TapWeights {
  float of[4];

  LS_SHARED TapWeights(float across, float below) {
    of[3] = across * below;
    of[2] = below - of[3];
    of[1] = across - of[3];
    of[0] = (1.0f - across) - of[2];
  }

  // `cell` takes the steps across and down from the tap's first cell.
  template <class Cell> LS_SHARED float sum(Cell cell) const {
    return (of[0] * cell(0, 0) + of[1] * cell(1, 0)) + (of[2] * cell(0, 1) + of[3] * cell(1, 1));
  }
};

// Red has the inner tap and blue the outer one. Green and alpha have both.
// `cell` takes a channel, a side of -1 or 1, and the steps across and down.
template <class Cell> LS_SHARED float pair_of_taps(int channel, TapWeights weights, Cell cell) {
  return weights.sum([&](int right, int down) LS_INLINE {
    if (channel == 0 || channel == 2) return cell(channel, channel - 1, right, down);
    return cell(channel, -1, right, down) + cell(channel, 1, right, down);
  });
}

// What one pair of taps sees, for a run of pixels.
template <int N> struct TapPair {
  static constexpr int VECTOR = 8;
  static constexpr int32_t NEAR_EDGE = INT32_MIN;
  float seen[4][N > 1 ? 2 * N + VECTOR : 2];

  LS_SHARED void see_one(const ls_hdr_frame& frame, bool has_green, int i, int x, int y,
                         TapShift shift) {
    auto cell = [&](int channel, int side, int right, int down) LS_INLINE {
      const int row = clamp(y + side * (shift.down + down), 0, frame.height - 1);
      const int column = clamp(x + side * (shift.right + right), 0, frame.width - 1);
      return plane_row(frame.image, frame.height, channel, row)[column];
    };
    const TapWeights weights(shift.across, shift.below);
    seen[0][i] = pair_of_taps(0, weights, cell);
    seen[2][i] = pair_of_taps(2, weights, cell);
    if (has_green) seen[1][i] = pair_of_taps(1, weights, cell);
    if (has_green && frame.has_alpha) seen[ALPHA][i] = pair_of_taps(ALPHA, weights, cell);
  }

#ifndef __CUDACC__
  // A vector of pixels from `first` on, as if they all had the same whole steps.
  template <int... Channels>
  LS_SHARED void see_vector(const float* own, long area, long stride, long offset, int first,
                            const float* across, const float* below) {
    _Pragma("GCC unroll 1") for (long i = first; i < first + long(VECTOR); i++) {
      auto cell = [&](int channel, int side, int right, int down) LS_INLINE {
        return own[channel * area + i + side * (offset + down * stride + right)];
      };
      const TapWeights weights(across[i], below[i]);
      ((seen[Channels][i] = pair_of_taps(Channels, weights, cell)), ...);
    }
  }

  // The whole steps change slowly along a row, so a CPU need not gather. It starts a new vector
  // wherever they change, which overwrites the lanes that the last one got wrong.
  LS_SHARED void see(const ls_hdr_frame& frame, bool has_green, const HdrRun<N>& run, float share,
                     const float* xs, const float* ys) {
    const int stride = frame.image.stride, left = run.left, y = run.y;
    const float rows_free = float(at_most(y, frame.height - 1 - y) - 2);
    int32_t offsets[1 + 2 * N];
    float across[2 * N + VECTOR], below[2 * N + VECTOR];
    offsets[0] = 0;
    for (int i = 0; i < VECTOR; i++) across[2 * N + i] = below[2 * N + i] = 0.0f;
    for (int i = 0; i < 2 * N; i++) {
      const TapShift shift = tap_shift(xs[i] * share, ys[i] * share);
      const float columns_free = float(at_most(left + i, frame.width - VECTOR - left - i) - 2);
      const bool fits = (fabsf(xs[i] * share) < columns_free) & (fabsf(ys[i] * share) < rows_free);
      offsets[1 + i] = pick<int32_t>(fits, shift.down * stride + shift.right, NEAR_EDGE);
      across[i] = shift.across;
      below[i] = shift.below;
    }
    const float* own = plane_row(frame.image, frame.height, 0, y) + left;
    const long area = long(stride) * frame.height;
    static_assert(2 * N % 32 == 0);
    for (int part = 0; part < run.count; part += 32) {
      uint32_t starts = 0x01010101u;
      _Pragma("GCC unroll 1") for (int i = 0; i < 32; i++) {
        starts |= uint32_t(offsets[part + i] != offsets[part + i + 1]) << i;
      }
      for (; starts; starts &= starts - 1) {
        const int first = part + __builtin_ctz(starts), offset = offsets[1 + first];
        if (offset == NEAR_EDGE) {
          for (int i = first; i < at_most((first | (VECTOR - 1)) + 1, run.count); i++) {
            if (offsets[1 + i] != NEAR_EDGE) break;
            see_one(frame, has_green, i, left + i, y, tap_shift(xs[i] * share, ys[i] * share));
          }
        } else if (!has_green) {
          see_vector<0, 2>(own, area, stride, offset, first, across, below);
        } else {
          see_vector<0, 1, 2>(own, area, stride, offset, first, across, below);
          if (frame.has_alpha) see_vector<ALPHA>(own, area, stride, offset, first, across, below);
        }
      }
    }
  }
#else
  LS_SHARED void see(const ls_hdr_frame& frame, bool has_green, const HdrRun<N>& run, float share,
                     const float* xs, const float* ys) {
    LS_UNROLL
    for (int i = 0; i < 2 * N; i++)
      see_one(frame, has_green, i, run.left + i, run.y, tap_shift(xs[i] * share, ys[i] * share));
  }
#endif
};

// The frame's image is of planes.
template <int N>
LS_SHARED void read_fringed(const ls_hdr_frame& frame, float amount, HdrRun<N>& run) {
  const float corner = 0.25f * (square(float(frame.width)) + square(float(frame.height)));
  const float scale = 0.009f * amount / sqrtf(corner);
  const float down = float(run.y) - 0.5f * float(frame.height - 1);
  float xs[2 * N], ys[2 * N];
  for (int i = 0; i < 2 * N; i++) {
    const float across = float(run.left + i) - 0.5f * float(frame.width - 1);
    const float reach = scale * sqrtf(square(across) + square(down));
    xs[i] = across * reach;
    ys[i] = down * reach;
  }
  TapPair<N> pairs[3];
  LS_UNROLL_ON_GPU
  for (int pair = 0; pair < 3; pair++)
    pairs[pair].see(frame, pair < 2, run, 0.2f + 0.4f * float(pair), xs, ys);
  // Each channel's weights add up to one, so a flat colour stays as it is.
  const auto &near = pairs[0].seen, &middle = pairs[1].seen, &far = pairs[2].seen;
  if (!frame.has_alpha) run.clear_alpha();
  LS_UNROLL_ON_GPU
  for (int c = 0; c < 4; c++) {
    if (c % 2 == 0) {
      LS_EACH_PIXEL(run, i) {
        run.channel[c][i] = 0.25f * near[c][i] + 0.375f * (middle[c][i] + far[c][i]);
      }
    } else if (c != ALPHA || frame.has_alpha) {
      LS_EACH_PIXEL(run, i) run.channel[c][i] = 0.375f * near[c][i] + 0.125f * middle[c][i];
    }
  }
}

} // namespace ls
