// Gives a clip's points the colours and the light of one frame.
#pragma once
#include "../photo/lanes.h"
#include "../points/point.h"
#include "../trace/sample.h"
#include "grade.h"

namespace ls {

// It takes the points as rows of ROW, so that a CPU's threads can share them.
struct Shade {
  static constexpr int ROW = 1024;
  ls_shade_args args;

  LS_SHARED Lanes graded(int index) const {
    Lanes lanes;
    memcpy(&lanes, args.graded + 4 * index, sizeof lanes);
    return lanes;
  }

  template <int N> LS_SHARED void run(int column, int, int row) const {
    const int first = row * ROW + column, count = args.cloud.count;
    if (first >= count) return;
    const Maps maps = args.maps;
    auto plane = [&](int name) { return args.cloud.planes + name * count; };
    float spare[2][N], across[N], down[N], out[4][N];
    const float *u = run_at<N>(plane(LS_U), count, first, spare[0]),
                *v = run_at<N>(plane(LS_V), count, first, spare[1]);
    int32_t left[N], right[N];
    LS_EACH_LANE(i) {
      const float x = clamp(u[i] * float(maps.width) - 0.5f, 0.0f, float(maps.width - 1)),
                  y = clamp(v[i] * float(maps.height) - 0.5f, 0.0f, float(maps.height - 1));
      const int32_t before = at_most(int32_t(x), maps.width - 2),
                    top = at_most(int32_t(y), maps.height - 2);
      left[i] = graded_index(maps, before, top), right[i] = graded_index(maps, before + 1, top);
      across[i] = x - float(before), down[i] = y - float(top);
    }
    for (int i = 0; i < N; i++) {
      auto along = [&](int index) LS_INLINE {
        return graded(index) * (1.0f - down[i]) + graded(index + maps.width) * down[i];
      };
      const Lanes lanes = along(left[i]) * (1.0f - across[i]) + along(right[i]) * across[i];
      LS_UNROLL
      for (int n = 0; n < 4; n++) out[n][i] = lanes[n];
    }
    LS_UNROLL
    for (int n = 0; n < 4; n++)
      write_run<N>(plane(n < 3 ? LS_RED + n : LS_EMPHASIS) + first, count - first, out[n]);
  }
};

struct CoverAndLocate {
  ls_shade_args args;

  LS_SHARED void operator()(int index) const {
    float* planes = args.cloud.planes;
    const int count = args.cloud.count;
    const float u = planes[LS_U * count + index], v = planes[LS_V * count + index];
    if (args.weights)
      planes[LS_WEIGHT * count + index] =
          args.weights[index] * Between(args.maps, u, v)[LS_MAP_COVER];
    if (!args.places) return;
    Vec3 position, normal;
    DepthSurface{args.maps, args.relief}.locate(u, v, position, normal);
    store_planes(planes + LS_X * count, count, index, position);
    store_planes(planes + LS_NX * count, count, index, normal);
  }
};

template <class Device> void run_shade(Device& device, const ls_shade_args& args) {
  if (args.places || args.weights) device.each(args.cloud.count, CoverAndLocate{args});
  device.each_batch(Shade::ROW, ceil_div(args.cloud.count, Shade::ROW), Shade{args});
}

} // namespace ls
