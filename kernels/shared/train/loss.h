// L1 and SSIM with their gradient, for one tile, in memory that stays close to the processor.
//
// A `Team` does the tile's loops: `each(width, height, work)` returns once all of it is done, and
// `add(total, part)` adds each member's part to a total of the tile's. Both images count as black
// outside the photo and where it is ignored, so the tiles' size changes no bit.
#pragma once
#include "../batch.h"
#include "exposure.h"
#include "photos.h"

namespace ls {

constexpr int SSIM_REACH = 2;
constexpr float SSIM_MEAN_FLOOR = 1.0e-4f, SSIM_VARIANCE_FLOOR = 9.0e-4f;

// A window of five taps, close to a Gaussian of deviation 1.2.
template <class Read> LS_SHARED float ssim_window(Read read) {
  return 0.3125f * read(2) + 0.234375f * (read(1) + read(3)) + 0.109375f * (read(0) + read(4));
}

// The gradient is by the windows' means of x, of x² + y², and of x y.
struct Ssim {
  float value, by_mean, by_squares, by_product;

  LS_SHARED Ssim(float x, float y, float squares, float product) {
    const float means = x * x + y * y, both = x * y;
    const float level = 2.0f * both + SSIM_MEAN_FLOOR, level_norm = means + SSIM_MEAN_FLOOR;
    const float shape = 2.0f * (product - both) + SSIM_VARIANCE_FLOOR,
                shape_norm = at_least(squares - means, 0.0f) + SSIM_VARIANCE_FLOOR;
    const float inverse = 1.0f / (level_norm * shape_norm);
    value = level * shape * inverse;
    by_mean = 2.0f * inverse * (y * (shape - level) + x * value * (level_norm - shape_norm));
    by_squares = -value * level_norm * inverse;
    by_product = 2.0f * level * inverse;
  }
};

template <int Width, int Height> struct LossTile {
  static constexpr int WIDTH = Width, HEIGHT = Height, HALO = 2 * SSIM_REACH;

  float x[Height + 2 * HALO][Width + 2 * HALO], y[Height + 2 * HALO][Width + 2 * HALO];
  float rows[4][Height + 2 * HALO][Width + HALO]; // blurred along their rows alone
  float by[3][Height + HALO][Width + HALO];
  int32_t totals[LS_LOSS_TOTALS];

  template <class Team> LS_SHARED void run(Team team, const ls_loss_args& args, int left, int top) {
    team.each(LS_LOSS_TOTALS, 1, [&](int total, int) LS_INLINE { totals[total] = 0; });
    for (int channel = 0; channel < 3; channel++) {
      read(team, args, channel, left - HALO, top - HALO);
      compare(team, args, left - SSIM_REACH, top - SSIM_REACH);
      write(team, args, channel, left, top);
    }
  }

private:
  template <class Team>
  LS_SHARED void read(Team team, const ls_loss_args& args, int channel, int left, int top) {
    const int width = args.photo.width, height = args.photo.height;
    const float *colour = args.image + channel * width * height,
                *transmittance = args.image + 3 * width * height;
    const uint32_t* texels = args.photo.texels;
    const float gain = (1.0f + gain_of(args.exposures, channel)) * (1.0f / 255.0f);
    const float background = args.background[channel];
    team.each(Width + 2 * HALO, Height + 2 * HALO,
              [&](int column, int row) LS_INLINE { x[row][column] = y[row][column] = 0.0f; });
    const int first_column = at_least(-left, 0), first_row = at_least(-top, 0);
    team.each_within(
        Width + 2 * HALO, first_column, at_most(width - left, Width + 2 * HALO), first_row,
        at_most(height - top, Height + 2 * HALO), [&](int column, int row) LS_INLINE {
          const int at = (top + row) * width + left + column;
          const uint32_t texel = texels[at];
          const float counts = is_ignored(texel) ? 0.0f : 1.0f;
          const float empty = (float(LS_OPAQUE) - byte_of(texel, 3)) * (1.0f / float(LS_OPAQUE));
          x[row][column] = counts * (colour[at] + transmittance[at] * background);
          y[row][column] = counts * (byte_of(texel, channel) * gain + empty * background);
        });
  }

  template <class Team>
  LS_SHARED void compare(Team team, const ls_loss_args& args, int left, int top) {
    team.each(Width + HALO, Height + 2 * HALO, [&](int column, int row) LS_INLINE {
      const float *a = x[row] + column, *b = y[row] + column;
      rows[0][row][column] = ssim_window([&](int i) LS_INLINE { return a[i]; });
      rows[1][row][column] = ssim_window([&](int i) LS_INLINE { return b[i]; });
      rows[2][row][column] =
          ssim_window([&](int i) LS_INLINE { return a[i] * a[i] + b[i] * b[i]; });
      rows[3][row][column] = ssim_window([&](int i) LS_INLINE { return a[i] * b[i]; });
    });
    const int width = args.photo.width, height = args.photo.height;
    team.each(Width + HALO, Height + HALO, [&](int column, int row) LS_INLINE {
      auto mean = [&](int of) LS_INLINE {
        return ssim_window([&](int i) LS_INLINE { return rows[of][row + i][column]; });
      };
      const Ssim ssim(mean(0), mean(1), mean(2), mean(3));
      const float counts =
          ((uint32_t(left + column) < uint32_t(width)) & (uint32_t(top + row) < uint32_t(height)))
              ? 1.0f
              : 0.0f;
      by[0][row][column] = counts * ssim.by_mean;
      by[1][row][column] = counts * ssim.by_squares;
      by[2][row][column] = counts * ssim.by_product;
    });
    team.each(Width, Height + HALO, [&](int column, int row) LS_INLINE {
      LS_UNROLL
      for (int of = 0; of < 3; of++)
        rows[of][row][column] =
            ssim_window([&](int i) LS_INLINE { return by[of][row][column + i]; });
    });
  }

  template <class Team>
  LS_SHARED void write(Team team, const ls_loss_args& args, int channel, int left, int top) {
    const int width = args.photo.width, height = args.photo.height;
    float* gradient = args.gradient + channel * width * height;
    const uint32_t* texels = args.photo.texels;
    const float ssim_share = args.ssim_share / 3.0f, l1_share = (1.0f - args.ssim_share) / 3.0f;
    int32_t shortfall = 0, photo = 0, squared = 0;
    team.each_within(
        Width, 0, at_most(width - left, Width), 0, at_most(height - top, Height),
        [&](int column, int row) LS_INLINE {
          auto spread = [&](int of) LS_INLINE {
            return ssim_window([&](int i) LS_INLINE { return rows[of][row + i][column]; });
          };
          const int at = (top + row) * width + left + column;
          const float own = x[row + HALO][column + HALO], wanted = y[row + HALO][column + HALO];
          const float error = clamp(own - wanted, -1.0f, 1.0f);
          const float sign = (error > 0.0f ? 1.0f : 0.0f) - (error < 0.0f ? 1.0f : 0.0f);
          const float by_ssim = spread(0) + 2.0f * own * spread(1) + wanted * spread(2);
          const float slope = l1_share * sign - ssim_share * by_ssim;
          const uint32_t texel = texels[at];
          gradient[at] = is_ignored(texel) ? 0.0f : slope;
          shortfall += int32_t(error * float(LS_LOSS_STEPS));
          photo += int32_t(byte_of(texel, channel) * (float(LS_LOSS_STEPS) / 255.0f));
          squared += int32_t(error * error * float(LS_LOSS_STEPS) + 0.5f);
        });
    team.add(totals[LS_TOTAL_SHORTFALL + channel], shortfall);
    team.add(totals[LS_TOTAL_PHOTO + channel], photo);
    team.add(totals[LS_TOTAL_SQUARED_ERROR], squared);
  }

  static_assert(int64_t(3 * Width * Height) * LS_LOSS_STEPS < int64_t(1) << 31);
};

} // namespace ls
