// Sorts the visible Gaussians by depth, and ties by index: a radix sort with one launch a digit, in
// which a block learns its offsets by looking back at the blocks before it (Adinets and Merrill's
// Onesweep). Unlike a library's, it finds on the device how many digits the depths need.
#pragma once
#include "../../shared/gaussians/bins.h"
#include "../block.cuh"

namespace ls {

constexpr int DIGIT_BITS = 9, RADIX = 1 << DIGIT_BITS, DIGITS = 4;
constexpr int SORT_THREADS = RADIX, SORT_WARPS = SORT_THREADS / WARP;

// For each thread. With the most, a small capture would leave much of a large card idle.
constexpr int FEWEST_KEYS = 3, MOST_KEYS = 8;
constexpr int SMALL_SORT = 264 * SORT_THREADS * FEWEST_KEYS; // what such a card runs at once

// What is known before the sort. It is zero before census_kernel.
struct Census {
  unsigned long long entries[BIN_LEVELS]; // the total length of the lists
  int visible, bands;
  uint32_t farthest, nearest_inverted;
  uint32_t allocated; // entries, so far
  uint32_t histograms[DIGITS][RADIX];
};

struct DepthSort {
  ls_projection projection;
  Census* census;
  uint2 *sorted, *spare; // a depth and an index, and in the end a box and an index
  uint32_t* progress;    // by parity of the pass, block and digit: a count, and one of the flags
  int blocks;
  int finest;        // the first level that has few enough lists
  uint32_t capacity; // for entries

  static constexpr uint32_t OWN = 1u << 30, RUNNING_TOTAL = 1u << 31;

  __device__ uint32_t* progress_of(int pass, int block) const {
    return progress + (pass % 2 * blocks + block) * RADIX + threadIdx.x;
  }
};

__device__ __forceinline__ uint32_t digit_of(uint32_t key, int pass) {
  return key >> (pass * DIGIT_BITS) & (RADIX - 1);
}

// Adds a block's entries at one level to the census.
template <int Keys>
__device__ __forceinline__ void count_entries(const DepthSort& sort, int level) {
  __shared__ uint32_t of_warps[SORT_WARPS];
  uint32_t total = 0;
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    int index = blockIdx.x * Keys * SORT_THREADS + i * SORT_THREADS + threadIdx.x;
    total += BinBox{index < sort.projection.count ? sort.projection.boxes[index] : BinBox::EMPTY}
                 .entries(level);
  }
  total = warp_sum(total);
  __syncthreads();
  if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = total;
  __syncthreads();
  total = warp_sum(threadIdx.x < SORT_WARPS ? of_warps[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(sort.census->entries + level, total);
}

// Clearing the next call's census here saves a launch.
template <int Keys>
__global__ void __launch_bounds__(SORT_THREADS)
    census_kernel(LS_PARAMETER DepthSort sort, Census* next) {
  __shared__ uint32_t histograms[DIGITS][RADIX], visible, farthest, nearest_inverted;
  const int thread = threadIdx.x;
  for (auto& histogram : histograms) histogram[thread] = 0;
  if (thread == 0) visible = farthest = nearest_inverted = 0;
  __syncthreads();
  wait_for_previous_kernel();
  uint32_t depths[Keys], count = 0, most = 0, least = CULLED;
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    int index = blockIdx.x * Keys * SORT_THREADS + i * SORT_THREADS + thread;
    depths[i] = index < sort.projection.count ? sort.projection.depths[index] : CULLED;
  }
  count_entries<Keys>(sort, sort.finest);
  for (unsigned i = thread; blockIdx.x == 0 && i < sizeof(Census) / 4; i += SORT_THREADS)
    reinterpret_cast<uint32_t*>(next)[i] = 0;
  *sort.progress_of(0, blockIdx.x) = 0;
  LS_UNROLL
  for (uint32_t depth : depths) {
    if (depth == CULLED) continue;
    count++, most = max(most, depth), least = min(least, depth);
    LS_UNROLL
    for (int pass = 0; pass < DIGITS; pass++)
      atomicAdd(&histograms[pass][digit_of(depth, pass)], 1);
  }
  count = warp_sum(count), most = warp_max(most), least = warp_max(~least);
  if (thread % WARP == 0)
    atomicAdd(&visible, count), atomicMax(&farthest, most), atomicMax(&nearest_inverted, least);
  __syncthreads();
  Census& census = *sort.census;
  LS_UNROLL
  for (int pass = 0; pass < DIGITS; pass++) {
    if (uint32_t keys = histograms[pass][thread]) atomicAdd(&census.histograms[pass][thread], keys);
  }
  if (thread) return;
  atomicAdd(&census.visible, int(visible));
  atomicMax(&census.farthest, farthest);
  atomicMax(&census.nearest_inverted, nearest_inverted);
}

// How many keys of this thread's digit the earlier blocks have. Blocks start in order, so those
// that it waits for are running.
__device__ __forceinline__ uint32_t look_back(const DepthSort& sort, int pass) {
  constexpr int AT_ONCE = 8;
  uint32_t total = 0;
  for (int block = int(blockIdx.x) - 1;;) {
    uint32_t words[AT_ONCE];
    LS_UNROLL
    for (int i = 0; i < AT_ONCE; i++) {
      const volatile uint32_t* word = sort.progress_of(pass, block - i);
      words[i] = block - i < 0 ? sort.RUNNING_TOTAL : *word;
    }
    LS_UNROLL
    for (uint32_t word : words) {
      if (word == 0) break;
      total += word & (sort.OWN - 1);
      if (word & sort.RUNNING_TOTAL) return total;
      block--;
    }
  }
}

template <int Keys>
__global__ void __launch_bounds__(SORT_THREADS, 2)
    sort_kernel(LS_PARAMETER DepthSort sort, int pass) {
  struct Ranking {
    uint16_t counts[SORT_WARPS][RADIX];    // then offsets in `staged`
    uint32_t lanes[SORT_WARPS][RADIX / 2]; // that have one of two digits
  };
  __shared__ union {
    Ranking ranking;
    uint2 staged[Keys * SORT_THREADS];
  } shared;
  __shared__ uint32_t shifts[RADIX], warp_totals[2][SORT_WARPS];
  const int thread = threadIdx.x, warp = thread / WARP, lane = thread % WARP;
  LS_UNROLL
  for (int i = 0; i < int(sizeof(Ranking) / sizeof(uint2)); i += SORT_THREADS)
    reinterpret_cast<uint2*>(&shared)[i + thread] = {};
  __syncthreads();
  wait_for_previous_kernel();

  // Depths within 16 octaves need no fourth digit, if the third is counted from the nearest's.
  const Census& census = *sort.census;
  const uint32_t nearest = ~census.nearest_inverted >> 2 * DIGIT_BITS;
  const int passes = (census.farthest >> 2 * DIGIT_BITS) - nearest < RADIX ? 3 : DIGITS;
  const uint32_t turn = pass == 2 && passes == 3 ? nearest : 0;
  auto digit = [&](uint32_t key) { return digit_of(key - (turn << 2 * DIGIT_BITS), pass); };
  // Few views need the coarser levels, so they are counted only now.
  if (pass == 0 && census.entries[sort.finest] > sort.capacity) {
#pragma unroll 1
    for (int level = sort.finest + 1; level < BIN_LEVELS - 1; level++)
      count_entries<Keys>(sort, level);
  }
  const int count = pass ? census.visible : sort.projection.count;
  if (pass >= passes || int(blockIdx.x) * Keys * SORT_THREADS >= count) return;
  const bool to_sorted = (passes - pass) % 2;
  const uint2* from = to_sorted ? sort.spare : sort.sorted;
  *sort.progress_of(pass + 1, blockIdx.x) = 0;
  const uint32_t in_all = census.histograms[pass][(thread + turn) % RADIX];

  uint2 items[Keys];
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    uint32_t index = blockIdx.x * Keys * SORT_THREADS + (warp * Keys + i) * WARP + lane;
    items[i] = int(index) >= count ? uint2{CULLED, 0}
               : pass              ? from[index]
                                   : uint2{sort.projection.depths[index], index};
  }
  uint32_t places[Keys];
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    const bool is_visible = items[i].x != CULLED;
    const uint32_t is_odd = digit(items[i].x) % 2;
    uint32_t& lanes = shared.ranking.lanes[warp][digit(items[i].x) / 2];
    if (is_visible) atomicOr(&lanes, 1u << lane);
    const uint32_t odd = __ballot_sync(ALL_LANES, is_odd);
    __syncwarp();
    const uint32_t peers = lanes & (is_odd ? odd : ~odd);
    uint16_t& so_far = shared.ranking.counts[warp][digit(items[i].x)];
    places[i] = so_far + __popc(peers & lanes_before());
    __syncwarp();
    if (peers >> lane == 1) so_far = places[i] + 1;
    lanes = 0;
    __syncwarp();
  }
  __syncthreads();

  // From here a thread also stands for a digit.
  uint32_t in_block = 0;
  LS_UNROLL
  for (const auto& counts : shared.ranking.counts) in_block += counts[thread];
  volatile uint32_t* progress = sort.progress_of(pass, blockIdx.x);
  *progress = in_block | sort.OWN;
  uint32_t first_in_block = warp_exclusive_sum(in_block), first_in_all = warp_exclusive_sum(in_all);
  if (lane == WARP - 1) {
    warp_totals[0][warp] = first_in_block + in_block;
    warp_totals[1][warp] = first_in_all + in_all;
  }
  __syncthreads();
  first_in_block += warp_sum(lane < warp ? warp_totals[0][lane] : 0);
  first_in_all += warp_sum(lane < warp ? warp_totals[1][lane] : 0);
  const int staged = warp_sum(lane < SORT_WARPS ? warp_totals[0][lane] : 0);
  uint32_t next = first_in_block;
  LS_UNROLL
  for (auto& counts : shared.ranking.counts) {
    uint32_t own = counts[thread];
    counts[thread] = next;
    next += own;
  }
  __syncthreads();
  LS_UNROLL
  for (int i = 0; i < Keys; i++) places[i] += shared.ranking.counts[warp][digit(items[i].x)];
  __syncthreads();
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    if (items[i].x != CULLED) shared.staged[places[i]] = items[i];
  }
  const uint32_t before = look_back(sort, pass);
  *progress = (before + in_block) | sort.RUNNING_TOTAL;
  shifts[thread] = first_in_all + before - first_in_block;
  __syncthreads();

  uint2* to = to_sorted ? sort.sorted : sort.spare;
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    if (int place = i * SORT_THREADS + thread; place < staged) {
      items[i] = shared.staged[place];
      places[i] = place + shifts[digit(items[i].x)];
      if (pass == passes - 1) items[i].x = sort.projection.boxes[items[i].y];
    }
  }
  LS_UNROLL
  for (int i = 0; i < Keys; i++) {
    if (i * SORT_THREADS + thread < staged) to[places[i]] = items[i];
  }
}

} // namespace ls
