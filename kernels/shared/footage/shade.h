// Gives a clip's points the colours and the light of one frame.
#pragma once
#include "../points/point.h"
#include "../trace/sample.h"
#include "cells.h"

namespace ls {

// The four cells around each place of a batch. The maps are at least two cells a side.
template <int N> struct Footprints {
  int32_t cell[N], width; // the top left one
  float across[N], down[N];

  LS_SHARED Footprints(const Maps& maps, const float* u, const float* v) : width(maps.width) {
    each_lane<N>([&](int i) {
      const float x = clamp(u[i] * float(maps.width) - 0.5f, 0.0f, float(maps.width - 1)),
                  y = clamp(v[i] * float(maps.height) - 0.5f, 0.0f, float(maps.height - 1));
      const int32_t left = at_most(int32_t(x), maps.width - 2),
                    top = at_most(int32_t(y), maps.height - 2);
      cell[i] = top * maps.width + left;
      across[i] = x - float(left), down[i] = y - float(top);
    });
  }

  // From 0 to 1. Two neighbours are read as one word.
  LS_SHARED void read(const uint16_t* map, float* values) const {
    uint32_t pairs[2][N];
    for (int i = 0; i < N; i++)
      pairs[0][i] = pair_at(map + cell[i]), pairs[1][i] = pair_at(map + cell[i] + width);
    each_lane<N>([&](int i) {
      auto row = [&](uint32_t pair) {
        return mix(float(int32_t(pair & 0xffff)), float(int32_t(pair >> 16)), across[i]);
      };
      values[i] = mix(row(pairs[0][i]), row(pairs[1][i]), down[i]) / 65535.0f;
    });
  }

  LS_SHARED void read(const float* cells, float (*values)[N]) const {
    constexpr int SLOTS = LS_FRAME_FLOATS;
    for (int i = 0; i < N; i++) {
      const float *top = cells + cell[i] * SLOTS, *bottom = top + width * SLOTS;
      float own[SLOTS];
      blend_slots(top, bottom, across[i], down[i], own);
      LS_UNROLL
      for (int slot = 0; slot < SLOTS; slot++) values[slot][i] = own[slot];
    }
  }

private:
  LS_SHARED static uint32_t pair_at(const uint16_t* cells) {
    return uint32_t(cells[0]) | uint32_t(cells[1]) << 16;
  }

  LS_SHARED static void blend_slots(const float* __restrict top, const float* __restrict bottom,
                                    float across, float down, float* __restrict out) {
    constexpr int SLOTS = LS_FRAME_FLOATS;
    LS_UNROLL_ON_GPU
    for (int slot = 0; slot < SLOTS; slot++)
      out[slot] = mix(mix(top[slot], top[SLOTS + slot], across),
                      mix(bottom[slot], bottom[SLOTS + slot], across), down);
  }
};

// It takes the points as one row, or as rows of ROW, so that a CPU's threads can share them.
template <int Grade, bool HasDepth> struct Shade {
  static constexpr int ROW = 1024;
  ls_shade_args args;

  template <int N> LS_SHARED void run(int column, int, int row) const {
    const int first = row * ROW + column, count = args.cloud.count;
    if (first >= count) return;
    const Findings found(args.grading.findings);
    auto plane = [&](int name) { return args.cloud.planes + name * count; };
    float u[N], v[N], colour[3][N], edge[N], cover[N], nearness[N] = {}, emphasis[N], weight[N];
    read_run<N>(plane(LS_U), count, first, u);
    read_run<N>(plane(LS_V), count, first, v);
    read_run<N>(args.weights, count, first, weight);

    const Footprints<N> fine(found.maps, u, v);
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      fine.read(found.maps.plane(LS_MAP_RED + channel), colour[channel]);
    fine.read(found.maps.plane(LS_MAP_EDGE), edge);
    fine.read(found.maps.plane(LS_MAP_COVER), cover);
    if (HasDepth) fine.read(found.maps.plane(LS_MAP_NEAR), nearness);
    float coarse[LS_FRAME_FLOATS][N];
    Footprints<N>(found.coarse, u, v).read(args.cells, coarse);

    const Overall overall(*found.totals);
    const float tolerance = backdrop_tolerance(*found.totals);
    const ls_grading grading{{}, args.grading.subject, Grade, HasDepth};
    auto cell = [&](int i) LS_INLINE {
      return FrameCell::load([&](int n) LS_INLINE { return coarse[n][i]; });
    };
    auto srgb = [&](int i) LS_INLINE { return Vec3{colour[0][i], colour[1][i], colour[2][i]}; };
    // Short loops let a CPU overlap one vector's divisions and roots with the next one's.
    float backdrop[N], light[3][N];
    each_lane<N>([&](int i) LS_INLINE {
      backdrop[i] =
          counted_backdrop(overall, cell(i).backdrop.share_for(srgb(i), edge[i], tolerance));
    });
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      each_lane<N>([&](int i) { light[channel][i] = linear_light(colour[channel][i]); });
    each_lane<N>([&](int i) LS_INLINE {
      const Grader grader{grading, overall, cell(i).around, edge[i], nearness[i], backdrop[i]};
      const Graded graded = grader.grade({light[0][i], light[1][i], light[2][i]}, srgb(i), false);
      colour[0][i] = graded.colour.x, colour[1][i] = graded.colour.y,
      colour[2][i] = graded.colour.z;
      // A photo's points cover by their weight. Light goes by emphasis, and so do its stars.
      emphasis[i] = graded.emphasis * cover[i];
      weight[i] *= Grade == LS_OWN_COLOURS ? cover[i] : 1.0f;
    });
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      write_run<N>(plane(LS_RED + channel) + first, count - first, colour[channel]);
    write_run<N>(plane(LS_EMPHASIS) + first, count - first, emphasis);
    write_run<N>(plane(LS_WEIGHT) + first, count - first, weight);
  }
};

struct Locate {
  ls_shade_args args;

  LS_SHARED void operator()(int index) const {
    float* planes = args.cloud.planes;
    const int count = args.cloud.count;
    Vec3 position, normal;
    DepthSurface{args.grading.findings.maps, args.relief}.locate(
        planes[LS_U * count + index], planes[LS_V * count + index], position, normal);
    store_planes(planes + LS_X * count, count, index, position);
    store_planes(planes + LS_NX * count, count, index, normal);
  }
};

template <int Grade, class Device> void shade_as(Device& device, const ls_shade_args& args) {
  auto each = [&](auto work) {
    device.each_batch(work.ROW, ceil_div(args.cloud.count, work.ROW), work);
  };
  args.grading.has_depth ? each(Shade<Grade, true>{args}) : each(Shade<Grade, false>{args});
}

template <class Device> void run_shade(Device& device, const ls_shade_args& args) {
  if (args.places) device.each(args.cloud.count, Locate{args});
  if (args.grading.grade == LS_AS_LIGHT) return shade_as<LS_AS_LIGHT>(device, args);
  if (args.grading.grade == LS_AS_INK) return shade_as<LS_AS_INK>(device, args);
  shade_as<LS_OWN_COLOURS>(device, args);
}

} // namespace ls
