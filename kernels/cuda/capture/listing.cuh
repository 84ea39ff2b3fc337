// From the depth order to a list for each bin, in that same order and without a second sort.
//
// A block takes a chunk of the order. For each column of bins it makes a mask of the Gaussians that
// touch it, and likewise for each row. A bin's members are then the AND of two masks, which costs
// the same for Gaussians of any size.
//   count_kernel  how many of each chunk fall in each bin
//   space_kernel  where each bin's list lies, and each chunk's part of it
//   list_kernel   the entries, and the cells in the order they are to be blended
#pragma once
#include "projecting.cuh"

namespace ls {

constexpr int CHUNK = 1024, CHUNK_WORDS = CHUNK / WARP;

struct CellList {
  uint32_t start, count;
};

struct alignas(16) CellTask {
  CellList list;
  int column, row;
};

struct Listing {
  ls_level frame;
  int gaussians;
  const uint32_t *order, *boxes;
  uint32_t* ordered_boxes;
  uint32_t* parts; // by chunk and bin: first a count, then a place
  uint32_t* entries;
  CellList* lists;
  CellTask* tasks;
  Census* census;

  __device__ Bins bins() const { return finest_bins(frame, census->entries, list_room(gaussians)); }
  __device__ int seen() const { return int(census->entries[BIN_LEVELS - 1]); }
};

// Each lane gives a row of a square of bits, and gets a column.
__device__ __forceinline__ uint32_t transposed(uint32_t bits) {
  uint32_t low = 0x0000ffffu;
  LS_UNROLL
  for (int step = WARP / 2; step; step /= 2, low ^= low << step) {
    uint32_t other = __shfl_xor_sync(ALL_LANES, bits, step);
    bits = threadIdx.x & step ? (bits & ~low) | (other >> step & low)
                              : (bits & low) | (other << step & ~low);
  }
  return bits;
}

// In shared memory: four words at a time, of all columns and then all rows.
struct Masks {
  Bins bins;
  int lines;

  static size_t bytes(Bins bins) {
    return sizeof(uint32_t) * CHUNK_WORDS * (bins.columns + bins.rows);
  }

  __device__ Masks(Bins bins, CellBox box, bool real)
      : bins(bins), lines(bins.columns + bins.rows) {
    int word = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    uint32_t* own = shared_memory<uint32_t>() + word / 4 * 4 * lines + word % 4;
    auto mark = [&](int offset, int count, int first, int last) {
      for (int base = 0; base < count; base += WARP) {
        auto from = [&](int line) { return __funnelshift_lc(0, ~0u, max(line - base, 0)); };
        uint32_t mask = transposed(real ? from(first) & ~from(last + 1) : 0);
        if (base + lane < count) own[4 * (offset + base + lane)] = mask;
      }
    };
    mark(0, bins.columns, box.left(bins.level), box.right(bins.level));
    mark(bins.columns, bins.rows, box.top(bins.level), box.bottom(bins.level));
    __syncthreads();
  }

  template <class Visit> __device__ void each_word(int bin, Visit visit) const {
    const uint4* column = shared_memory<uint4>() + bin % bins.columns;
    const uint4* row = shared_memory<uint4>() + bins.columns + bin / bins.columns;
    LS_UNROLL
    for (int word = 0; word < CHUNK_WORDS; word += 4) {
      uint4 a = column[word / 4 * lines], b = row[word / 4 * lines];
      visit(word, a.x & b.x);
      visit(word + 1, a.y & b.y);
      visit(word + 2, a.z & b.z);
      visit(word + 3, a.w & b.w);
    }
  }
};

__global__ void __launch_bounds__(CHUNK) count_kernel(const Listing listing) {
  await_turn();
  int place = blockIdx.x * CHUNK + threadIdx.x;
  CellBox box{place < listing.gaussians ? listing.boxes[listing.order[place]] : 0};
  int seen = listing.seen();
  if (blockIdx.x * CHUNK >= seen) return;
  if (place < seen) listing.ordered_boxes[place] = box.bits;
  const Masks masks(listing.bins(), box, place < seen);
  for (int bin = threadIdx.x; bin < masks.bins.count(); bin += CHUNK) {
    uint32_t count = 0;
    masks.each_word(bin, [&](int, uint32_t members) { count += __popc(members); });
    listing.parts[size_t(blockIdx.x) * masks.bins.count() + bin] = count;
  }
}

constexpr int SPACED_BINS = 8, SEGMENTS = 64;

// A thread takes one bin through a segment of the chunks. The counter decides only where in memory
// a list lies.
__global__ void __launch_bounds__(SPACED_BINS* SEGMENTS) space_kernel(const Listing listing) {
  __shared__ uint32_t before[SPACED_BINS][SEGMENTS + 1];
  await_turn();
  int bins = listing.bins().count(), chunks = ceil_div(listing.seen(), CHUNK);
  int column = threadIdx.x % SPACED_BINS, segment = threadIdx.x / SPACED_BINS;
  int bin = blockIdx.x * SPACED_BINS + column, length = ceil_div(chunks, SEGMENTS);
  int first = segment * length, end = bin < bins ? min(first + length, chunks) : 0;
  uint32_t* parts = listing.parts + bin;
  uint32_t sum = 0;
#pragma unroll 8
  for (int chunk = first; chunk < end; chunk++) sum += parts[size_t(chunk) * bins];
  before[column][segment] = sum;
  __syncthreads();
  int lane = threadIdx.x % WARP;
  if (int own = threadIdx.x / WARP; own < SPACED_BINS) {
    static_assert(SEGMENTS == 2 * WARP);
    uint32_t* two = before[own] + 2 * lane;
    uint32_t both = two[0] + two[1], total = warp_total(both), start = 0;
    uint32_t earlier = sum_before(both);
    if (lane == 0 && total) start = atomicAdd(&listing.census->listed, total);
    start = __shfl_sync(ALL_LANES, start, 0);
    if (int its = blockIdx.x * SPACED_BINS + own; lane == 0 && its < bins)
      listing.lists[its] = {start, total};
    two[1] = start + earlier + two[0];
    two[0] = start + earlier;
  }
  __syncthreads();
  uint32_t next = before[column][segment];
#pragma unroll 8
  for (int chunk = first; chunk < end; chunk++) {
    uint32_t count = parts[size_t(chunk) * bins];
    parts[size_t(chunk) * bins] = next;
    next += count;
  }
}

// Long lists go first, so that no block starts late and finishes alone.
__device__ __forceinline__ void plan_tasks(const Listing& listing, Bins bins) {
  __shared__ uint32_t next[WARP];
  const Bins cells(listing.frame, 0);
  auto each_cell = [&](auto visit) {
    for (int cell = threadIdx.x; cell < cells.count(); cell += CHUNK) {
      int column = cell % cells.columns, row = cell / cells.columns;
      CellList list = listing.lists[bins.holding(column, row)];
      // Half octaves, from 2^20 entries down.
      int rank = clamp(2 * (127 + 20) - int(bits_of(float(list.count)) >> 22), 0, WARP - 1);
      visit(atomicAdd(next + rank, 1), CellTask{list, column, row});
    }
    __syncthreads();
  };
  if (threadIdx.x < WARP) next[threadIdx.x] = 0;
  __syncthreads();
  each_cell([](uint32_t, CellTask) {});
  if (threadIdx.x < WARP) next[threadIdx.x] = sum_before(next[threadIdx.x]);
  __syncthreads();
  each_cell([&](uint32_t turn, CellTask task) { listing.tasks[turn] = task; });
}

__global__ void __launch_bounds__(CHUNK) list_kernel(const Listing listing) {
  __shared__ uint32_t indices[CHUNK];
  await_turn();
  const Bins bins = listing.bins();
  if (blockIdx.x == 0) return plan_tasks(listing, bins);
  int chunk = blockIdx.x - 1, place = chunk * CHUNK + threadIdx.x, seen = listing.seen();
  if (chunk * CHUNK >= seen) return;
  indices[threadIdx.x] = place < seen ? listing.order[place] : 0;
  const Masks masks(bins, {place < seen ? listing.ordered_boxes[place] : 0}, place < seen);
  for (int bin = threadIdx.x; bin < bins.count(); bin += CHUNK) {
    uint32_t* entry = listing.entries + listing.parts[size_t(chunk) * bins.count() + bin];
    masks.each_word(bin, [&](int word, uint32_t members) {
      for (; members; members &= members - 1) *entry++ = indices[word * WARP + __ffs(members) - 1];
    });
  }
}

} // namespace ls
