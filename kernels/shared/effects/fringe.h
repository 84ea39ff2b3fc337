// Chromatic fringe: the lens draws each colour at a slightly different size, so edges far from the
// centre spread into a short spectrum. Six bilinear taps lie along the radius, from red to blue.
// They come in mirrored pairs, whose two taps have the same weights.
//
// A tap's shift changes slowly, so a span of pixels shares its rows and its whole steps across,
// and a CPU need not gather. A tap is then out by at most 0.03 pixels for each unit of amount.
#pragma once
#include "hdr_run.h"

namespace ls {

constexpr int SPAN = 8;

// Where the spans of a run lie, from the frame's centre.
template <int Spans> struct SpanPlaces {
  float down, radius[Spans];
  float outwards[Spans], growth[Spans]; // x times the radius, and its derivative by x

  LS_SHARED SpanPlaces(const ls_hdr_frame& frame, int first_span, int y)
      : down(float(y) - 0.5f * float(frame.height - 1)) {
    LS_VECTORISE
    for (int span = 0; span < Spans; span++) {
      const float x = float(SPAN * (first_span + span)) - 0.5f * float(frame.width - SPAN);
      radius[span] = at_least(sqrtf(square(x) + square(down)), 0.5f);
      outwards[span] = x * radius[span];
      growth[span] = radius[span] + square(x) / radius[span];
    }
  }
};

// Where one pair of taps falls, for the spans of a run. Red has the inner tap and blue the outer
// one, and green and alpha have both.
template <int Spans> struct TapPair {
  int32_t rows[2][2][Spans]; // where each starts: the inner tap's two, and then the outer tap's
  int32_t right[Spans];      // the outer tap's fewest whole steps in the span
  float across[Spans], slope[Spans]; // what is left there, and its growth with each pixel
  float above[Spans], below[Spans];  // the weights of the two rows

  LS_SHARED void aim(const ls_hdr_frame& frame, float scale, const SpanPlaces<Spans>& places,
                     int y) {
    LS_VECTORISE
    for (int span = 0; span < Spans; span++) {
      slope[span] = scale * places.growth[span];
      const float centre = places.outwards[span] * scale, half = 0.5f * (SPAN - 1) * slope[span];
      const float shift_down = places.down * places.radius[span] * scale;
      const int32_t steps_down = floor_int(shift_down);
      right[span] = floor_int(centre - fabsf(half));
      across[span] = centre - half - float(right[span]);
      below[span] = shift_down - float(steps_down);
      above[span] = 1.0f - below[span];
      LS_UNROLL
      for (int corner = 0; corner < 4; corner++) {
        const int row = y + (corner / 2 * 2 - 1) * (steps_down + corner % 2);
        rows[corner / 2][corner % 2][span] = clamp(row, 0, frame.height - 1) * frame.image.stride;
      }
    }
  }

  // Whether the span's taps straddle a whole step, and so touch three columns in place of two.
  LS_SHARED bool is_wide(int span) const {
    return at_least(across[span], across[span] + slope[span] * (SPAN - 1)) > 1.0f;
  }

  // What the pair sees of a channel at a pixel of a span. `column` gives a cell's place in its row.
  template <int Columns, class Column>
  LS_SHARED float seen(const float* plane, int channel, int span, int pixel, Column column) const {
    const float share = across[span] + slope[span] * float(pixel);
    float weights[3] = {1.0f - share, share, 0.0f};
    if constexpr (Columns == 3) {
      weights[0] = at_least(weights[0], 0.0f);
      weights[2] = saturate(share - 1.0f);
      weights[1] = 1.0f - weights[0] - weights[2];
    }
    auto cell = [&](int outer, int row, int step) LS_INLINE {
      return (plane + rows[outer][row][span])[column(2 * outer - 1, right[span], step)];
    };
    float sums[2];
    LS_UNROLL
    for (int row = 0; row < 2; row++) {
      const float row_weight = row ? below[span] : above[span];
      LS_UNROLL
      for (int step = 0; step < Columns; step++) {
        const float both =
            channel % 2 ? cell(0, row, step) + cell(1, row, step) : cell(channel / 2, row, step);
        const float part = weights[step] * row_weight * both;
        sums[row] = step ? sums[row] + part : part;
      }
    }
    return sums[0] + sums[1];
  }
};

// Each channel's weights add up to one, so a flat colour stays as it is.
LS_SHARED constexpr float tap_weight(int pair, int channel) {
  if (channel % 2 == 0) return pair == 0 ? 0.25f : 0.375f;
  return pair == 0 ? 0.375f : pair == 1 ? 0.125f : 0.0f;
}

template <int N> struct Fringe {
  static constexpr int PIXELS = N > 1 ? SPAN : 2, SPANS = 2 * N / PIXELS;
  const ls_hdr_frame& frame;
  HdrRun<N>& run;
  SpanPlaces<SPANS> places{frame, run.left / SPAN, run.y};

  template <int Pair, int Columns, bool Clamps, int... Channels>
  LS_SHARED void add_channels(const TapPair<SPANS>& taps, int span) const {
    const int first = PIXELS * span, left = run.left + first;
    LS_VECTORISE
    for (int i = 0; i < PIXELS; i++) {
      auto column = [&](int side, int right, int step) LS_INLINE {
        if constexpr (Clamps) return clamp(left + i + side * (right + step), 0, frame.width - 1);
        if constexpr (!Clamps) return int64_t(left + side * right) + i + side * step;
      };
      auto add = [&](int channel) LS_INLINE {
        const float* plane = plane_row(frame.image, frame.height, channel, 0);
        const int pixel = N > 1 ? i : left % SPAN + i;
        const float seen = tap_weight(Pair, channel) *
                           taps.template seen<Columns>(plane, channel, span, pixel, column);
        float& sum = (run.channel[channel] + first)[i];
        sum = Pair == 0 ? seen : sum + seen;
      };
      (add(Channels), ...);
    }
  }

  template <int Pair, int Columns, bool Clamps>
  LS_SHARED void add_span(const TapPair<SPANS>& taps, int span) const {
    if constexpr (tap_weight(Pair, 1) == 0.0f) {
      add_channels<Pair, Columns, Clamps, 0, 2>(taps, span);
    } else {
      add_channels<Pair, Columns, Clamps, 0, 1, 2>(taps, span);
      if (frame.has_alpha) add_channels<Pair, Columns, Clamps, ALPHA>(taps, span);
    }
  }

  template <int Pair> LS_SHARED void add_pair(float scale) const {
    TapPair<SPANS> taps;
    taps.aim(frame, scale * (0.2f + 0.4f * Pair), places, run.y);
    for (int span = 0; span < SPANS; span++) {
      const int left = run.left + PIXELS * span, right = taps.right[span];
      const int reach = at_least(-right, right + 2);
      if (N == 1 || left < reach || left + SPAN + reach > frame.width) {
        if (left >= frame.width) break;
        taps.is_wide(span) ? add_span<Pair, 3, true>(taps, span)
                           : add_span<Pair, 2, true>(taps, span);
      } else if constexpr (N > 1) {
        taps.is_wide(span) ? add_span<Pair, 3, false>(taps, span)
                           : add_span<Pair, 2, false>(taps, span);
      }
    }
  }
};

// From an amount to the outermost taps' shift, over the square of the radius.
LS_SHARED float fringe_scale(const ls_hdr_frame& frame, float amount) {
  return 0.018f * amount / sqrtf(square(float(frame.width)) + square(float(frame.height)));
}

// The frame's image is planar.
template <int N>
LS_SHARED void read_fringed(const ls_hdr_frame& frame, float scale, HdrRun<N>& run) {
  const Fringe<N> fringe{frame, run};
  fringe.template add_pair<0>(scale);
  fringe.template add_pair<1>(scale);
  fringe.template add_pair<2>(scale);
}

} // namespace ls
