// Film grain: soft clumps, new in each frame, strongest in the middle tones and absent from black.
#pragma once
#include "../batch.h"
#include "../composite/around_effects.h"

namespace ls {

struct Grain {
  static constexpr uint32_t PER_COLUMN = 0x9e3779b1u, PER_ROW = 0x632be5abu;
  static constexpr float DEVIATION = 0x1p32f / 1.7320508f; // of the sum of four signed words
  ls_grain_args args;
  uint32_t salt;
  float step, start[2];

  explicit Grain(const ls_grain_args& args)
      : args(args), salt(random_word(args.seed, args.frame, 0)),
        step(1.0f / at_least(args.side, 0.5f)), start{uniform(salt), uniform(scramble(salt))} {}

  template <int N> LS_SHARED void run(int left, int count, int y) const {
    uint32_t pixels[N], corners[4][N];
    float across[N], down[N], strength[N], noise[4][N];
    if (count >= N) {
      LS_EACH_LANE(i) pixels[i] = load<uint32_t>(args.source, left + i, y);
    } else {
      for (int i = 0; i < N; i++)
        pixels[i] = load<uint32_t>(args.source, left + at_most(i, count - 1), y);
    }
    LS_EACH_LANE(i) {
      // The lattice is turned, so that it does not beat against the pixels.
      const float u = (0.866f * float(left + i) + 0.5f * float(y)) * step + start[0];
      const float v = (0.866f * float(y) - 0.5f * float(left + i)) * step + start[1];
      const int column = floor_int(u), row = floor_int(v);
      across[i] = u - float(column);
      down[i] = v - float(row);
      corners[0][i] = salt + uint32_t(column) * PER_COLUMN + uint32_t(row) * PER_ROW;
    }
    LS_EACH_LANE(i) {
      const uint32_t first = corners[0][i];
      LS_UNROLL
      for (uint32_t corner = 0; corner < 4; corner++)
        corners[corner][i] = scramble(first + corner % 2 * PER_COLUMN + corner / 2 * PER_ROW);
    }
    auto level_of = [&](int i, int lane) { return float(int32_t(pixels[i] >> 8 * lane & 255)); };
    // Clumps smaller than a pixel average out, as they would if the film were scaled down.
    const float gain = 15.0f * args.amount * at_most(args.side, 1.0f) / DEVIATION;
    LS_EACH_LANE(i) {
      const float luma = (0.25f / 255.0f) * level_of(i, 0) + (0.65f / 255.0f) * level_of(i, 1) +
                         (0.1f / 255.0f) * level_of(i, 2);
      // Blending weakens the noise between corners, which would show the lattice.
      const float variance = (1.0f - 2.0f * across[i] * (1.0f - across[i])) *
                             (1.0f - 2.0f * down[i] * (1.0f - down[i]));
      strength[i] = gain * (1.1f - luma) * sqrtf(luma / variance);
    }
    // Each byte of a corner's word leads one of four even noises.
    LS_EACH_LANE(i) {
      const float left_share = 1.0f - across[i], top_share = 1.0f - down[i];
      LS_UNROLL
      for (int byte = 0; byte < 4; byte++) {
        auto row = [&](int first) LS_INLINE {
          return left_share * float(int32_t(corners[first][i] << 8 * byte)) +
                 across[i] * float(int32_t(corners[first + 1][i] << 8 * byte));
        };
        noise[byte][i] = top_share * row(0) + down[i] * row(2);
      }
    }
    // Their Hadamard transform gives a bell-shaped brightness, and three colours unrelated to it.
    LS_EACH_LANE(i) {
      const float sums[] = {noise[0][i] + noise[1][i], noise[2][i] + noise[3][i]};
      const float gaps[] = {noise[0][i] - noise[1][i], noise[2][i] - noise[3][i]};
      const float colour[] = {sums[0] - sums[1], gaps[0] + gaps[1], gaps[0] - gaps[1]};
      uint32_t grainy = pixels[i] & 0xff000000u;
      LS_UNROLL
      for (int lane = 0; lane < 3; lane++) {
        const float change = (sums[0] + sums[1] + args.chroma * colour[lane]) * strength[i];
        grainy |= uint32_t(round_within(level_of(i, lane) + change, 255.0f)) << 8 * lane;
      }
      pixels[i] = grainy;
    }
    write_run<N>(args.pixels + y * (args.width + (args.width & 1)) + left, count, pixels);
  }
};

} // namespace ls
