// Film grain: soft clumps, new in each frame, strongest in the middle tones and absent from black.
#pragma once
#include "../batch.h"
#include "../composite/around_effects.h"

namespace ls {

struct Grain {
  ls_grain_args args;
  uint32_t salt;
  float step, start[2];

  explicit Grain(const ls_grain_args& args)
      : args(args), salt(random_word(args.seed, args.frame, 0)),
        step(1.0f / at_least(args.side, 0.5f)), start{uniform(salt), uniform(scramble(salt))} {}

  // A bell-shaped brightness, and a little colour, for one corner of the grain's lattice.
  LS_SHARED Vec3 clump(uint32_t word) const {
    return grey(bell(word)) + in_cube(word * 0x2c1b3c6du) * (3.5f * args.chroma);
  }

  LS_SHARED static Vec3 between(Vec3 from, Vec3 to, float share) {
    return from + (to - from) * share;
  }

  template <int N> LS_SHARED void run(int left, int count, int y) const {
    uint32_t pixels[N], columns[N], rows[N], words[2][2][N];
    float across[N], down[N], strength[N], noise[2][3][N];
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
      columns[i] = uint32_t(column) * 0x9e3779b1u;
      rows[i] = salt + uint32_t(row);
    }
    LS_UNROLL
    for (uint32_t below = 0; below < 2; below++) {
      LS_EACH_LANE(i) {
        const uint32_t word = scramble(rows[i] + below) + columns[i];
        words[below][0][i] = scramble(word);
        words[below][1][i] = scramble(word + 0x9e3779b1u);
      }
    }
    auto level_of = [&](int i, int lane) { return float(int32_t(pixels[i] >> 8 * lane & 255)); };
    LS_EACH_LANE(i) {
      // Blending weakens the noise between corners, which would show the lattice.
      const float evenness = 1.0f / sqrtf((1.0f - 2.0f * across[i] * (1.0f - across[i])) *
                                          (1.0f - 2.0f * down[i] * (1.0f - down[i])));
      const float luma = (0.25f * level_of(i, 0) + 0.65f * level_of(i, 1) + 0.1f * level_of(i, 2)) *
                         (1.0f / 255.0f);
      const float response = 2.3f * sqrtf(luma) * (1.1f - luma);
      // Clumps smaller than a pixel average out, as they would if the film were scaled down.
      strength[i] = 6.5f * args.amount * response * evenness * at_most(args.side, 1.0f);
    }
    LS_UNROLL
    for (int below = 0; below < 2; below++) {
      LS_EACH_LANE(i) {
        const Vec3 row = between(clump(words[below][0][i]), clump(words[below][1][i]), across[i]);
        noise[below][0][i] = row.x;
        noise[below][1][i] = row.y;
        noise[below][2][i] = row.z;
      }
    }
    LS_EACH_LANE(i) {
      uint32_t grainy = pixels[i] & 0xff000000u;
      LS_UNROLL
      for (int lane = 0; lane < 3; lane++) {
        const float change = mix(noise[0][lane][i], noise[1][lane][i], down[i]) * strength[i];
        grainy |= uint32_t(round_within(level_of(i, lane) + change, 255.0f)) << 8 * lane;
      }
      pixels[i] = grainy;
    }
    write_run<N>(args.pixels + y * (args.width + (args.width & 1)) + left, count, pixels);
  }
};

} // namespace ls
