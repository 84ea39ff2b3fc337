// Splatting on the GPU. Atomic adds in the L2 cache are the limit, so a block makes few of them.
//
// A block's points are neighbours (see shared/arrange.h), and a thread owns one point.
//   1. The block finds the box around its stamps, and gives each level that it touches a window
//      of shared memory, coarsest first, while they fit.
//   2. Threads add their stamps to the windows in 32-bit words. What overflows a word is rare,
//      and goes straight to the pyramid.
//   3. A stamp with no window is added by its whole warp, lanes on neighbouring words.
//   4. The block adds its windows to the pyramid, again on neighbouring words.
#pragma once
#include <limits.h>

#include "../shared/disc.h"

namespace ls {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr int SPLAT_THREADS = 256;
constexpr int WINDOW_WORDS = 8192;
constexpr int DISC_THREADS = 128;

__device__ __forceinline__ void add_to_sum(uint64_t* sum, uint64_t addend) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), addend);
}

__device__ __forceinline__ int warp_min(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, value);
#else
  for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
    value = min(value, __shfl_xor_sync(ALL_LANES, value, lanes));
  return value;
#endif
}

struct Window {
  int left, top, width, height;
  int start; // its first word, or -1 if it did not fit
};

// Minima over a block. Far ends are negated, so that one reduction serves all.
enum Bound { LEFT, TOP, MINUS_RIGHT, MINUS_BOTTOM, FINEST, MINUS_COARSEST, BOUNDS };

// Stamp centres are measured in level-0 cells.
__device__ __forceinline__ void include(int* bounds, const Stamp& stamp, int level) {
  int x = (stamp.x + TAPS / 2) * (1 << level), y = (stamp.y + TAPS / 2) * (1 << level);
  const int own[BOUNDS] = {x, y, -x, -y, level, -level};
  LS_UNROLL
  for (int i = 0; i < BOUNDS; i++) bounds[i] = min(bounds[i], own[i]);
}

template <int Channels>
__device__ __forceinline__ int lay_windows(const int* bounds, Window* windows) {
  int used = 0;
  for (int level = -bounds[MINUS_COARSEST]; level >= bounds[FINEST]; level--) {
    int left = bounds[LEFT] >> level, top = bounds[TOP] >> level;
    int width = (-bounds[MINUS_RIGHT] >> level) - left + TAPS;
    int height = (-bounds[MINUS_BOTTOM] >> level) - top + TAPS;
    bool fits = int64_t(width) * height * Channels <= WINDOW_WORDS - used;
    windows[level] = {left - TAPS / 2, top - TAPS / 2, width, height, fits ? used : -1};
    if (fits) used += width * height * Channels;
  }
  return used;
}

// `Skip` leaves out the outer taps, which are zero in a coarse stamp.
template <int Channels, int Skip>
__device__ __forceinline__ void add_to_window(uint32_t* words, const Window& window,
                                              const Stamp& stamp, const ls_level& level,
                                              uint64_t* sums) {
  uint32_t* corner = words + window.start +
                     ((stamp.y - window.top) * window.width + stamp.x - window.left) * Channels;
#pragma unroll 1
  for (int step = 0; step < TAPS - 2 * Skip; step++) {
    // Lanes start on different rows, or wide points would all queue for the same word.
    int row = Skip + (step + threadIdx.x) % (TAPS - 2 * Skip);
    uint32_t down = tap(stamp.down, row), overflow[TAPS * Channels], any = 0;
    uint32_t* line = corner + row * window.width * Channels;
    LS_UNROLL
    for (int word = Skip * Channels; word < (TAPS - Skip) * Channels; word++) {
      uint64_t addend =
          uint64_t(stamp.power[word % Channels] * tap(stamp.across, word / Channels)) * down;
      overflow[word] = uint32_t((addend + atomicAdd(line + word, uint32_t(addend))) >> 32);
      any |= overflow[word];
    }
    if (any) {
      uint64_t* far = sums + int64_t(cell_at(level, stamp.x, stamp.y + row)) * Channels;
      LS_UNROLL
      for (int word = Skip * Channels; word < (TAPS - Skip) * Channels; word++) {
        if (overflow[word]) add_to_sum(far + word, uint64_t(overflow[word]) << 32);
      }
    }
  }
}

// Every lane of the warp calls this; `wanted` says whether it has a stamp to add.
template <int Channels>
__device__ __forceinline__ void add_by_warp(bool wanted, const Stamp& stamp, const ls_level& level,
                                            uint64_t* sums) {
  constexpr int ROW = TAPS * Channels, ROWS_AT_ONCE = WARP / ROW;
  int lane = threadIdx.x % WARP, word = lane % ROW, first_row = lane / ROW;
  int own_cell = wanted ? cell_at(level, stamp.x, stamp.y) : 0;
  for (unsigned waiting = __ballot_sync(ALL_LANES, wanted); waiting; waiting &= waiting - 1) {
    int owner = __ffs(int(waiting)) - 1;
    uint32_t power = 0;
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) {
      uint32_t theirs = __shfl_sync(ALL_LANES, stamp.power[channel], owner);
      power = channel == word % Channels ? theirs : power;
    }
    power *= tap(__shfl_sync(ALL_LANES, stamp.across, owner), word / Channels);
    uint32_t down = __shfl_sync(ALL_LANES, stamp.down, owner);
    int cell = __shfl_sync(ALL_LANES, own_cell, owner),
        stride = __shfl_sync(ALL_LANES, level.stride, owner);
    LS_UNROLL
    for (int step = 0; step < TAPS; step += ROWS_AT_ONCE) {
      int row = first_row + step;
      uint64_t addend =
          first_row < ROWS_AT_ONCE && row < TAPS ? uint64_t(power) * tap(down, row) : 0;
      if (addend) add_to_sum(sums + (cell + row * stride) * Channels + word, addend);
    }
  }
}

template <int Channels>
__device__ __forceinline__ void flush_window(const uint32_t* words, const Window& window,
                                             const ls_level& level, uint64_t* sums) {
  int row_words = window.width * Channels;
  for (int row = threadIdx.x / WARP; row < window.height; row += SPLAT_THREADS / WARP) {
    int64_t first = int64_t(cell_at(level, window.left, window.top + row)) * Channels;
    for (int word = threadIdx.x % WARP; word < row_words; word += WARP) {
      uint32_t sum = words[window.start + row * row_words + word];
      if (sum) add_to_sum(sums + first + word, sum);
    }
  }
}

template <int Style>
__global__ void __launch_bounds__(SPLAT_THREADS)
    splat_kernel(const __grid_constant__ ls_draw_args draw) {
  constexpr int Channels = CHANNELS<Style>;
  __shared__ uint32_t words[WINDOW_WORDS];
  __shared__ Window windows[LS_MAX_LEVELS];
  __shared__ int bounds[BOUNDS], used;
  if (threadIdx.x < BOUNDS) bounds[threadIdx.x] = INT_MAX;
  __syncthreads();

  int index = blockIdx.x * SPLAT_THREADS + threadIdx.x, count = draw.cloud.count;
  Footprint print = footprint_of(draw, spot_of<Style>(draw, min(index, count - 1)));
  const ls_level fine_level = draw.pyramid.level[print.level],
                 coarse_level = draw.pyramid.level[print.level + 1];
  bool fine = index < count && shows(print.fine, fine_level);
  bool coarse = index < count && shows(print.coarse, coarse_level);

  int own[BOUNDS] = {INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX};
  if (fine) include(own, print.fine, print.level);
  if (coarse) include(own, print.coarse, print.level + 1);
  LS_UNROLL
  for (int i = 0; i < BOUNDS; i++) {
    int least = warp_min(own[i]);
    if (threadIdx.x % WARP == 0) atomicMin(bounds + i, least);
  }
  __syncthreads();
  if (bounds[FINEST] == INT_MAX) return;
  if (threadIdx.x == 0) used = lay_windows<Channels>(bounds, windows);
  __syncthreads();
  for (int word = threadIdx.x; word < used; word += SPLAT_THREADS) words[word] = 0;
  __syncthreads();

  if (fine && windows[print.level].start >= 0) {
    add_to_window<Channels, 0>(words, Window(windows[print.level]), print.fine, fine_level,
                               draw.sums);
    fine = false;
  }
  if (coarse && windows[print.level + 1].start >= 0) {
    add_to_window<Channels, 1>(words, Window(windows[print.level + 1]), print.coarse, coarse_level,
                               draw.sums);
    coarse = false;
  }
  add_by_warp<Channels>(fine, print.fine, fine_level, draw.sums);
  add_by_warp<Channels>(coarse, print.coarse, coarse_level, draw.sums);
  __syncthreads();

  for (int level = bounds[FINEST]; level <= -bounds[MINUS_COARSEST]; level++) {
    if (windows[level].start >= 0)
      flush_window<Channels>(words, Window(windows[level]), draw.pyramid.level[level], draw.sums);
  }
}

// A block draws one part of one star: it totals the weights, then adds them.
__global__ void __launch_bounds__(DISC_THREADS)
    disc_kernel(const __grid_constant__ ls_draw_args draw) {
  __shared__ int32_t total;
  Disc disc = disc_of(draw, blockIdx.x, blockIdx.y);
  int cells = disc.side * disc.side, own = 0;
  if (cells == 0) return;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  for (int cell = threadIdx.x; cell < cells; cell += DISC_THREADS)
    own += disc_weight(disc, cell % disc.side, cell / disc.side);
  if (own) atomicAdd(&total, own);
  __syncthreads();

  Vec3 power = disc_power_per_weight(disc, total);
  const ls_level& level = draw.pyramid.level[disc.level];
  for (int word = threadIdx.x; word < 3 * cells; word += DISC_THREADS) {
    int channel = word % 3, column = word / 3 % disc.side, row = word / 3 / disc.side;
    int x = disc.left + column, y = disc.top + row, weight = disc_weight(disc, column, row);
    if (weight && within_reach(x, level.width) && within_reach(y, level.height)) {
      float share = channel == 0 ? power.x : channel == 1 ? power.y : power.z;
      add_to_sum(draw.sums + int64_t(cell_at(level, x, y)) * 3 + channel,
                 disc_addend(share, weight));
    }
  }
}

} // namespace ls
