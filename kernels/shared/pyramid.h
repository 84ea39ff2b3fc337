// From the pyramid's integer sums to one picture. Bloom shares the trip: all light is gathered
// down the levels, and a share of each level comes back up together with the wide points.
// Values are light per cell, so each step keeps the total.
#pragma once
#include "stamp.h"

namespace ls {

// In two halves, because AVX2 cannot convert a 64-bit integer.
LS_SHARED float sum_to_float(uint64_t sum) {
  return float(int32_t(sum >> 31)) * 0x1p31f + float(int32_t(sum & 0x7fffffffu));
}

// Reads the sums and leaves them zero. `Sparing` skips the stores for a cell that is zero already.
template <int Channels, bool Sparing> struct ReadSums {
  uint64_t* sums;
  float* light;
  int cells;

  LS_SHARED void operator()(int cell) const {
    uint64_t* words = sums + int64_t(cell) * Channels;
    uint64_t sum[Channels], lit = 0;
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) lit |= sum[channel] = words[channel];
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) {
      light[int64_t(channel) * cells + cell] = sum_to_float(sum[channel]);
    }
    if (Sparing && !lit) return;
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) words[channel] = 0;
  }
};

LS_SHARED float halve_row(const float* at) { return at[-1] + at[2] + 3.0f * (at[0] + at[1]); }

// A level's own light plus all finer light, over the level and one cell around it.
struct GatherDown {
  const float* finer;
  const float* own;
  float* glow;
  ls_level from, to;
  int cells;

  LS_SHARED void operator()(int column, int row) const {
    int source = cell_at(from, 2 * column - 2, 2 * row - 2),
        cell = cell_at(to, column - 1, row - 1);
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++) {
      int64_t plane = int64_t(channel) * cells;
      const float* at = finer + plane + source;
      float outer = halve_row(at - from.stride) + halve_row(at + 2 * from.stride);
      float inner = halve_row(at) + halve_row(at + from.stride);
      glow[plane + cell] = own[plane + cell] + (outer + 3.0f * inner) * (1.0f / 16.0f);
    }
  }
};

struct Pair {
  float left, right;
};

// The light that fine cells (2 * pair, y) and (2 * pair + 1, y) get from the coarser level.
LS_SHARED Pair doubled(const float* plane, const ls_level& coarse, int pair, int y) {
  const float* near = plane + cell_at(coarse, pair, y >> 1);
  const float* far = near + ((y & 1) * 2 - 1) * coarse.stride;
  float middle = 3.0f * (3.0f * near[0] + far[0]);
  return {(middle + (3.0f * near[-1] + far[-1])) * (1.0f / 64.0f),
          (middle + (3.0f * near[1] + far[1])) * (1.0f / 64.0f)};
}

// Works on pairs of cells, from one pair left of the level and one row above it.
template <int Channels> struct SpreadUp {
  float* light;
  const float* glow;
  ls_level from, to;
  int cells;
  float keep, bloom;

  LS_SHARED void operator()(int column, int row) const {
    int cell = cell_at(to, 2 * column - 2, row - 1);
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) {
      int64_t plane = int64_t(channel) * cells;
      Pair above = doubled(light + plane, from, column - 1, row - 1);
      float* own = light + plane + cell;
      const float* halo = glow + plane + cell;
      float left = above.left + keep * own[0] + bloom * halo[0];
      float right = above.right + keep * own[1] + bloom * halo[1];
      own[0] = left;
      own[1] = right;
    }
  }
};

// Stops at level 1: the last doubling is fused into whatever reads the layer.
template <int Channels, class Device> void collapse(Device& device, const ls_collapse_args& args) {
  const ls_level* level = args.pyramid.level;
  int cells = args.pyramid.cells, top = args.pyramid.levels - 2;
  device.each(cells, ReadSums<Channels, Device::SPARES_STORES>{args.sums, args.light, cells});
  int widest_bloom = top;
  while (widest_bloom > 0 && args.bloom[widest_bloom] == 0.0f) widest_bloom--;
  for (int l = 1; l <= widest_bloom; l++) {
    const float* finer = l == 1 ? args.light : args.glow;
    device.each(level[l].width + 2, level[l].height + 2,
                GatherDown{finer, args.light, args.glow, level[l - 1], level[l], cells});
  }
  for (int l = top; l >= 1; l--) {
    device.each(level[l + 1].width + 2, level[l].height + 2,
                SpreadUp<Channels>{args.light, args.glow, level[l + 1], level[l], cells,
                                   args.keep[l], args.bloom[l]});
  }
}

} // namespace ls
