// A frame's fine maps, with its noise averaged away, and their coarse copies.
#pragma once
#include "../trace/survey.h"

namespace ls {

// The fine map that these steps borrow.
enum { SHARPNESS_MAP = LS_MAP_DENSITY };

// Averages each cell with the same cell of the neighbouring frames, as far as they differ by noise
// alone. What moves is left as it is.
struct Denoise {
  static constexpr float LEAST_NOISE = 0.4f / 255.0f; // a codec's rounding
  static constexpr float ALIKE = 4.0f, UNLIKE = 8.0f; // in deviations
  ls_map_frame_args args;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    const Maps maps = args.frame.findings.maps;
    const float strictness = 1.0f / (3.0f * square(at_least(args.noise, LEAST_NOISE)));
    auto frame = [&](int index) {
      return Maps({const_cast<uint16_t*>(args.colours[index]), maps.width, maps.height});
    };
    float own[3][N], other[3][N], sum[3][N] = {}, total[N];
    each_lane<N>([&](int i) { total[i] = 1.0f; });
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      frame(0).template read_run<N>(channel, first, y, own[channel]);
    for (int index = 1; index < LS_NOISE_FRAMES && args.colours[index]; index++) {
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++)
        frame(index).template read_run<N>(channel, first, y, other[channel]);
      each_lane<N>([&](int i) {
        const Vec3 gap = {other[0][i] - own[0][i], other[1][i] - own[1][i],
                          other[2][i] - own[2][i]};
        const float weight = saturate((square(UNLIKE) - dot(gap, gap) * strictness) *
                                      (1.0f / (square(UNLIKE) - square(ALIKE))));
        sum[0][i] += weight * gap.x, sum[1][i] += weight * gap.y, sum[2][i] += weight * gap.z;
        total[i] += weight;
      });
    }
    float luma[N], cover[N], masked[N];
    each_lane<N>([&](int i) {
      const float share = 1.0f / total[i];
      own[0][i] += sum[0][i] * share, own[1][i] += sum[1][i] * share,
          own[2][i] += sum[2][i] * share;
      luma[i] = luma_of({own[0][i], own[1][i], own[2][i]});
    });
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      maps.store_run<N>(LS_MAP_RED + channel, first, count, y, own[channel]);
    maps.store_run<N>(LS_MAP_LUMA, first, count, y, luma);

    auto read = [&](const uint16_t* map, float* values) {
      Maps({const_cast<uint16_t*>(map), maps.width, maps.height}).read_run<N>(0, first, y, values);
    };
    frame(0).template read_run<N>(3, first, y, cover);
    if (args.cover) {
      read(args.cover, masked);
      each_lane<N>([&](int i) { cover[i] *= masked[i]; });
    }
    maps.store_run<N>(LS_MAP_COVER, first, count, y, cover);
    if (args.depth) {
      read(args.depth, masked);
      maps.store_run<N>(LS_MAP_SPARE, first, count, y, masked);
    }
  }
};

struct FindSharpness {
  Maps maps;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    const Neighbours<N> luma(maps, LS_MAP_LUMA, first, y);
    float sharpness[N];
    each_lane<N>([&](int i) {
      sharpness[i] = sharpness_of(1.0f, luma.at(i, 0, 0), luma.at(i, -1, 0), luma.at(i, 1, 0),
                                  luma.at(i, 0, -1), luma.at(i, 0, 1));
    });
    maps.store_run<N>(SHARPNESS_MAP, first, count, y, sharpness);
  }
};

struct ReduceFrame : Findings {
  int32_t has_depth;

  // The mean of each coarse cell's fine ones goes to one map, and their extreme to another.
  template <int N>
  LS_SHARED void reduce(int first, int count, int y, int from, int mean, int extreme = -1,
                        uint16_t flip = 0) const {
    constexpr int WIDE = N * LS_COARSE;
    uint32_t sums[WIDE] = {};
    uint16_t most[WIDE] = {}, spare[WIDE], out[2][N];
    for (int row = y * LS_COARSE; row < (y + 1) * LS_COARSE; row++) {
      const uint16_t* cells =
          run_at<WIDE>(maps.plane(from) + row * maps.width, maps.width, first * LS_COARSE, spare);
      each_lane<WIDE>([&](int i) {
        sums[i] += cells[i], most[i] = at_least(most[i], uint16_t(flip ^ cells[i]));
      });
    }
    static_assert(LS_COARSE == 4);
    each_lane<N>([&](int i) {
      out[0][i] =
          uint16_t((sums[4 * i] + sums[4 * i + 1] + sums[4 * i + 2] + sums[4 * i + 3] + 8) / 16);
      out[1][i] = flip ^ at_least(at_least(most[4 * i], most[4 * i + 1]),
                                  at_least(most[4 * i + 2], most[4 * i + 3]));
    });
    write_run<N>(coarse.plane(mean) + y * coarse.width + first, count, out[0]);
    if (extreme >= 0) write_run<N>(coarse.plane(extreme) + y * coarse.width + first, count, out[1]);
  }

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    for (int channel = 0; channel < 3; channel++)
      reduce<N>(first, count, y, LS_MAP_RED + channel, LS_MAP_RED + channel, PAPER_MAP + channel);
    reduce<N>(first, count, y, LS_MAP_LUMA, LS_MAP_LUMA, MARK_MAP, 0xffff);
    reduce<N>(first, count, y, LS_MAP_COVER, LS_MAP_COVER);
    reduce<N>(first, count, y, LS_MAP_EDGE, LS_MAP_EDGE);
    reduce<N>(first, count, y, SHARPNESS_MAP, DETAIL_MAP);
    if (has_depth) reduce<N>(first, count, y, LS_MAP_NEAR, LS_MAP_NEAR);
  }
};

} // namespace ls
