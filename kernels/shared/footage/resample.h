// Brings the planes of a frame to another size: down their columns first, and then along the rows.
#pragma once
#include "../../lightstudio.h"
#include "../batch.h"

namespace ls {

template <int N, class Sample>
LS_SHARED void read_samples_as(const ls_frame_plane& plane, int first, int y, float* values) {
  Sample spare[N];
  const Sample* row = static_cast<const Sample*>(plane.samples) + int64_t(y) * plane.width;
  const Sample* run = run_at<N>(row, plane.width, first, spare);
  if (plane.table) {
    LS_EACH_LANE(i) values[i] = plane.table[run[i]];
  } else {
    LS_EACH_LANE(i) values[i] = (float(run[i]) - plane.zero) * plane.scale;
  }
}

template <int N>
LS_SHARED void read_samples(const ls_frame_plane& plane, int first, int y, float* values) {
  plane.is_deep ? read_samples_as<N, uint16_t>(plane, first, y, values)
                : read_samples_as<N, uint8_t>(plane, first, y, values);
}

// With `alpha` it premultiplies, or the colours of transparent pixels would bleed in.
struct FilterColumns {
  ls_frame_plane plane, alpha;
  int height, shift_x, shift_y;

  // The weights add up to 1, so the sum can be scaled in place of each sample.
  template <int N, class Sample> LS_SHARED void run_plain(int first, int count, int y) const {
    const Sample* row =
        static_cast<const Sample*>(plane.samples) + int64_t(plane.down.first[y]) * plane.width;
    float sum[N];
    Sample spare[N];
    each_lane<N>([&](int i) { sum[i] = -plane.zero; });
    for (int tap = 0; tap < plane.down.taps; tap++, row += plane.width) {
      const float weight = plane.down.weights[tap * height + y];
      const Sample* run = run_at<N>(row, plane.width, first, spare);
      LS_EACH_LANE(i) sum[i] += weight * float(run[i]);
    }
    float* to = plane.rows + int64_t(y) * plane.width + first;
    if (count >= N) {
      LS_EACH_LANE(i) to[i] = sum[i] * plane.scale;
    } else {
      for (int i = 0; i < count; i++) to[i] = sum[i] * plane.scale;
    }
  }

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    if (!alpha.samples && !plane.table)
      return plane.is_deep ? run_plain<N, uint16_t>(first, count, y)
                           : run_plain<N, uint8_t>(first, count, y);
    float sum[N] = {}, values[N];
    for (int tap = 0; tap < plane.down.taps; tap++) {
      const int row = plane.down.first[y] + tap;
      const float weight = plane.down.weights[tap * height + y];
      read_samples<N>(plane, first, row, values);
      if (alpha.samples) premultiply<N>(first, row, values);
      each_lane<N>([&](int i) { sum[i] += weight * values[i]; });
    }
    write_run<N>(plane.rows + int64_t(y) * plane.width + first, count, sum);
  }

  template <int N> LS_SHARED void premultiply(int first, int row, float* values) const {
    float shares[N];
    if (shift_x) {
      for (int i = 0; i < N; i++)
        read_samples<1>(alpha, (first + i) << shift_x, row << shift_y, shares + i);
    } else {
      read_samples<N>(alpha, first, row << shift_y, shares);
    }
    each_lane<N>([&](int i) { values[i] *= shares[i]; });
  }
};

// N values of the target, which is `width` wide, once FilterColumns has run.
template <int N>
LS_SHARED void filter_row(const ls_frame_plane& plane, int width, int first, int y, float* sum) {
  const float* row = plane.rows + int64_t(y) * plane.width;
  int32_t spare_from[N];
  float spare[N];
  const int32_t* from = run_at<N>(plane.across.first, width, first, spare_from);
  if (plane.across.taps == 1 && plane.width == width) {
    const float* run = run_at<N>(row, width, first, spare);
    LS_EACH_LANE(i) sum[i] = run[i] + 0.0f;
    return;
  }
  const float* weights = run_at<N>(plane.across.weights, width, first, spare);
  LS_EACH_LANE(i) sum[i] = weights[i] * row[from[i]];
  for (int tap = 1; tap < plane.across.taps; tap++) {
    weights = run_at<N>(plane.across.weights + tap * width, width, first, spare);
    LS_EACH_LANE(i) sum[i] += weights[i] * row[from[i] + tap];
  }
}

struct DecodeMap {
  ls_decode_map_args args;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    float values[N];
    uint16_t cells[N], *row = args.map + int64_t(y) * args.width;
    filter_row<N>(args.plane, args.width, first, y, values);
    each_lane<N>([&](int i) { cells[i] = 65535; });
    if (args.multiplies) read_run<N>(row, args.width, first, cells);
    each_lane<N>([&](int i) {
      cells[i] = uint16_t(round_within(saturate(values[i]) * float(cells[i]), 65535.0f));
    });
    write_run<N>(row + first, count, cells);
  }
};

template <class Device> void run_decode_map(Device& device, const ls_decode_map_args& args) {
  device.each_batch(args.plane.width, args.height,
                    FilterColumns{args.plane, {}, args.height, 0, 0});
  device.each_batch(args.width, args.height, DecodeMap{args});
}

} // namespace ls
