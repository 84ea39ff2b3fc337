// Where each range of the depth order will write its part of each bin's list.
//   count_kernel    how many of each range fall in each list
//   offsets_kernel  where each list lies, and each range's part of it
#pragma once
#include "depth_sort.cuh"

namespace ls {

constexpr int USUAL_RANGES = 792;      // the blocks that a large card runs at once
constexpr int LONGEST_RANGE = 1 << 16; // since a list's members in it are counted in 16 bits
constexpr int MOST_RANGES = 1088;      // which holds the largest capture, with room to spare

struct ListSpan {
  uint32_t start, count;
};

// A range of large Gaussians is shared among blocks, each with every 2^`shift`th row of bins.
struct Band {
  uint16_t range;
  uint8_t first_row, shift;
};

constexpr int MOST_BANDS = 256, WIDEST_SHIFT = 4;
constexpr int BAND_LOAD = 2048; // the most entries that it should have for each round of Gaussians

struct Listing {
  ls_bins out;
  int most_ranges;
  const uint2* sorted;
  uint32_t* parts; // by range and list: first a count, then an offset
  ListSpan* spans;
  Census* census;
  Band* bands; // the extra ones, and then the first of each range

  __device__ BinGrid grid() const { return finest_grid(out, census->entries); }

  __device__ int range_length() const {
    return at_least(ceil_div(census->visible, most_ranges * THREADS), 1) * THREADS;
  }
};

// Past the last of the extra blocks, a range stays whole.
__device__ __forceinline__ void plan_bands(const Listing& listing, uint32_t entries_at_a_time) {
  int shift = min(WARP - __clz(entries_at_a_time / BAND_LOAD), WIDEST_SHIFT);
  const int extra = (1 << shift) - 1, first = extra ? atomicAdd(&listing.census->bands, extra) : 0;
  const bool fits = first + extra <= MOST_BANDS;
  const uint16_t range = blockIdx.x;
  for (int i = 0; i < extra && first + i < MOST_BANDS; i++)
    listing.bands[first + i] = {range, uint8_t(i + 1), uint8_t(fits ? shift : 0)};
  listing.bands[MOST_BANDS + range] = {range, 0, uint8_t(fits ? shift : 0)};
}

// A box adds to the four corners of a table, whose running sums are then the counts.
__global__ void __launch_bounds__(THREADS) count_kernel(const Listing listing) {
  wait_for_previous_kernel();
  const int length = listing.range_length(), first = blockIdx.x * length;
  const int end = min(first + length, listing.census->visible);
  if (first >= end) return;
  const BinGrid grid = listing.grid();
  const int pitch = grid.columns | 1;
  int* table = shared_memory<int>();
  __shared__ uint32_t entries;
  if (threadIdx.x == 0) entries = 0;
  uint32_t own_entries = 0;
  for (int i = threadIdx.x; i < grid.rows * pitch; i += THREADS) table[i] = 0;
  __syncthreads();
#pragma unroll 4
  for (int position = first + threadIdx.x; position < end; position += THREADS) {
    const BinBox box{listing.sorted[position].x};
    const int left = box.left(grid.level), right = box.right(grid.level) + 1;
    auto mark_row = [&](int row, int sign) {
      if (row == grid.rows) return;
      atomicAdd(table + row * pitch + left, sign);
      if (right < grid.columns) atomicAdd(table + row * pitch + right, -sign);
    };
    mark_row(box.top(grid.level), 1);
    mark_row(box.bottom(grid.level) + 1, -1);
    own_entries += box.entries(grid.level);
  }
  own_entries = warp_sum(own_entries);
  if (threadIdx.x % WARP == 0) atomicAdd(&entries, own_entries);
  __syncthreads();
  if (threadIdx.x == THREADS - 1) plan_bands(listing, entries / (length / THREADS));
  if (int row = threadIdx.x; row < grid.rows) {
#pragma unroll 8
    for (int column = 0, sum = 0; column < grid.columns; column++)
      table[row * pitch + column] = sum += table[row * pitch + column];
  }
  __syncthreads();
  if (int column = threadIdx.x; column < grid.columns) {
    uint32_t* counts = listing.parts + size_t(blockIdx.x) * grid.count() + column;
#pragma unroll 8
    for (int row = 0, sum = 0; row < grid.rows; row++)
      counts[row * grid.columns] = sum += table[row * pitch + column];
  }
}

static_assert(LS_MAX_SIDE / BIN_SIDE <= THREADS, "a thread sums a whole row or column");

constexpr int LISTS_PER_BLOCK = 8, SEGMENTS = 64;

// A thread takes one list through a segment of the ranges. The counter decides only where in memory
// a list lies.
__global__ void __launch_bounds__(LISTS_PER_BLOCK* SEGMENTS) offsets_kernel(const Listing listing) {
  __shared__ uint32_t before[LISTS_PER_BLOCK][SEGMENTS + 1];
  wait_for_previous_kernel();
  int lists = listing.grid().count(),
      ranges = ceil_div(listing.census->visible, listing.range_length());
  int column = threadIdx.x % LISTS_PER_BLOCK, segment = threadIdx.x / LISTS_PER_BLOCK;
  int list = blockIdx.x * LISTS_PER_BLOCK + column, length = ceil_div(ranges, SEGMENTS);
  int first = segment * length, end = list < lists ? min(first + length, ranges) : 0;
  uint32_t* parts = listing.parts + list;
  uint32_t counts[MOST_RANGES / SEGMENTS], sum = 0;
  LS_UNROLL
  for (int i = 0; i < MOST_RANGES / SEGMENTS; i++)
    sum += counts[i] = first + i < end ? parts[(first + i) * lists] : 0;
  before[column][segment] = sum;
  __syncthreads();
  int lane = threadIdx.x % WARP;
  if (int own = threadIdx.x / WARP; own < LISTS_PER_BLOCK) {
    static_assert(SEGMENTS == 2 * WARP);
    uint32_t* two = before[own] + 2 * lane;
    uint32_t both = two[0] + two[1], total = warp_sum(both), start = 0;
    uint32_t earlier = warp_exclusive_sum(both);
    if (lane == 0 && total) start = atomicAdd(&listing.census->allocated, total);
    start = __shfl_sync(ALL_LANES, start, 0);
    if (int its = blockIdx.x * LISTS_PER_BLOCK + own; lane == 0 && its < lists)
      listing.spans[its] = {start, total};
    two[1] = start + earlier + two[0];
    two[0] = start + earlier;
  }
  __syncthreads();
  uint32_t next = before[column][segment];
  LS_UNROLL
  for (int i = 0; i < MOST_RANGES / SEGMENTS; i++) {
    if (first + i < end) parts[(first + i) * lists] = next;
    next += counts[i];
  }
}

} // namespace ls
