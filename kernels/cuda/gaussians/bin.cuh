// ls_bin on a GPU: one sort by depth, then a list for each bin in that order, with no second sort.
// The host never waits for a count.
//
// A block takes a chunk of the order. For each column of bins it makes a mask of the Gaussians that
// touch it, and likewise for each row. A list's members are then the AND of two masks, which costs
// the same for Gaussians of any size.
//   count_kernel    how many of each chunk fall in each list
//   offsets_kernel  where each list lies, and each chunk's part of it
//   list_kernel     the entries, and the bins in the order they are to be blended
#pragma once
#include "../launch.cuh"
#include "depth_sort.cuh"

namespace ls {

constexpr int CHUNK = 1024, CHUNK_WORDS = CHUNK / WARP;

struct ListRange {
  uint32_t start, count;
};

struct Listing {
  ls_bins out;
  const uint2* sorted;
  uint32_t* parts; // by chunk and list: first a count, then an offset
  ListRange* ranges;
  Census* census;

  __device__ BinGrid grid() const { return finest_grid(out, census->entries); }
  __device__ int visible() const { return census->visible(); }
};

// In shared memory: four words at a time, of all columns and then all rows.
struct Masks {
  BinGrid grid;
  int lines;

  static size_t bytes(BinGrid grid) {
    return sizeof(uint32_t) * CHUNK_WORDS * (grid.columns + grid.rows);
  }

  __device__ Masks(BinGrid grid, BinBox box, bool valid)
      : grid(grid), lines(grid.columns + grid.rows) {
    int word = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    uint32_t* own = shared_memory<uint32_t>() + word / 4 * 4 * lines + word % 4;
    auto mark = [&](int offset, int count, int first, int last) {
      for (int base = 0; base < count; base += WARP) {
        auto from = [&](int line) { return __funnelshift_lc(0, ~0u, max(line - base, 0)); };
        uint32_t mask = transposed(valid ? from(first) & ~from(last + 1) : 0);
        if (base + lane < count) own[4 * (offset + base + lane)] = mask;
      }
    };
    mark(0, grid.columns, box.left(grid.level), box.right(grid.level));
    mark(grid.columns, grid.rows, box.top(grid.level), box.bottom(grid.level));
    __syncthreads();
  }

  __device__ uint32_t word_of(int line, int word) const {
    return shared_memory<uint32_t>()[(word / 4 * lines + line) * 4 + word % 4];
  }

  template <class Visit> __device__ void each_word(int list, Visit visit) const {
    const uint4* column = shared_memory<uint4>() + list % grid.columns;
    const uint4* row = shared_memory<uint4>() + grid.columns + list / grid.columns;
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
  wait_for_previous_kernel();
  int position = blockIdx.x * CHUNK + threadIdx.x;
  int visible = listing.visible();
  if (blockIdx.x * CHUNK >= visible) return;
  const BinBox box{position < visible ? listing.sorted[position].x : 0};
  const Masks masks(listing.grid(), box, position < visible);
  for (int list = threadIdx.x; list < masks.grid.count(); list += CHUNK) {
    uint32_t count = 0;
    masks.each_word(list, [&](int, uint32_t members) { count += __popc(members); });
    listing.parts[size_t(blockIdx.x) * masks.grid.count() + list] = count;
  }
}

constexpr int LISTS_PER_BLOCK = 8, SEGMENTS = 64;

// A thread takes one list through a segment of the chunks. The counter decides only where in memory
// a list lies.
__global__ void __launch_bounds__(LISTS_PER_BLOCK* SEGMENTS) offsets_kernel(const Listing listing) {
  __shared__ uint32_t before[LISTS_PER_BLOCK][SEGMENTS + 1];
  wait_for_previous_kernel();
  int lists = listing.grid().count(), chunks = ceil_div(listing.visible(), CHUNK);
  int column = threadIdx.x % LISTS_PER_BLOCK, segment = threadIdx.x / LISTS_PER_BLOCK;
  int list = blockIdx.x * LISTS_PER_BLOCK + column, length = ceil_div(chunks, SEGMENTS);
  int first = segment * length, end = list < lists ? min(first + length, chunks) : 0;
  uint32_t* parts = listing.parts + list;
  uint32_t sum = 0;
#pragma unroll 8
  for (int chunk = first; chunk < end; chunk++) sum += parts[size_t(chunk) * lists];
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
      listing.ranges[its] = {start, total};
    two[1] = start + earlier + two[0];
    two[0] = start + earlier;
  }
  __syncthreads();
  uint32_t next = before[column][segment];
#pragma unroll 8
  for (int chunk = first; chunk < end; chunk++) {
    uint32_t count = parts[size_t(chunk) * lists];
    parts[size_t(chunk) * lists] = next;
    next += count;
  }
}

// Long lists go first, so that no block of the blend starts late and finishes alone.
__device__ __forceinline__ void order_bins(const Listing& listing, BinGrid grid) {
  __shared__ uint32_t next[WARP];
  const BinGrid all(listing.out, 0);
  auto each_bin = [&](auto visit) {
    for (int bin = threadIdx.x; bin < all.count(); bin += CHUNK) {
      int column = bin % all.columns, row = bin / all.columns;
      ListRange range = listing.ranges[grid.list_of(column, row)];
      // Half octaves, from 2^20 entries down.
      int rank = clamp(2 * (127 + 20) - int(bits_of(float(range.count)) >> 22), 0, WARP - 1);
      visit(atomicAdd(next + rank, 1), ls_bin_list{range.start, range.count, column, row});
    }
    __syncthreads();
  };
  if (threadIdx.x < WARP) next[threadIdx.x] = 0;
  __syncthreads();
  each_bin([](uint32_t, ls_bin_list) {});
  if (threadIdx.x < WARP) next[threadIdx.x] = warp_exclusive_sum(next[threadIdx.x]);
  __syncthreads();
  each_bin([&](uint32_t slot, ls_bin_list list) { bin_lists(listing.out)[slot] = list; });
}

__global__ void __launch_bounds__(CHUNK) list_kernel(const Listing listing) {
  __shared__ uint32_t indices[CHUNK];
  wait_for_previous_kernel();
  const BinGrid grid = listing.grid();
  if (blockIdx.x == 0) return order_bins(listing, grid);
  int chunk = blockIdx.x - 1, position = chunk * CHUNK + threadIdx.x, visible = listing.visible();
  if (chunk * CHUNK >= visible) return;
  const uint2 own = position < visible ? listing.sorted[position] : uint2{};
  indices[threadIdx.x] = own.y;
  const Masks masks(grid, {own.x}, position < visible);
  for (int list = threadIdx.x; list < grid.count(); list += CHUNK) {
    uint32_t* entry = listing.out.entries + listing.parts[size_t(chunk) * grid.count() + list];
    // Most words are empty. One loop over the members of the rest keeps the lanes in step.
    uint32_t words = 0, members = 0;
    masks.each_word(list, [&](int word, uint32_t any) { words |= any ? 1u << word : 0; });
    const int column = list % grid.columns, row = grid.columns + list / grid.columns;
    for (int word = 0; words | members; members &= members - 1) {
      if (!members) {
        word = __ffs(words) - 1, words &= words - 1;
        members = masks.word_of(column, word) & masks.word_of(row, word);
      }
      *entry++ = indices[word * WARP + __ffs(members) - 1];
    }
  }
}

class Binner {
public:
  void bin(const Queue& queue, const ls_bin_args& args) {
    const int count = args.projection.count, chunks = ceil_div(count, CHUNK);
    const int blocks = at_least(ceil_div(count, KEYS_PER_BLOCK), 1);
    const BinGrid finest = finest_grid<uint32_t>(args.bins, nullptr);
    Census* both = censuses.take<Census>(2, queue);
    // The sort borrows the entries, which are not written until the last kernel.
    const DepthSort sort{args.projection,
                         both + cleared,
                         sorted.take<uint2>(count, queue),
                         reinterpret_cast<uint2*>(args.bins.entries),
                         progress.take<uint32_t>(2 * size_t(blocks) * RADIX, queue),
                         blocks};
    const Listing listing{args.bins, sort.sorted,
                          parts.take<uint32_t>(size_t(chunks) * finest.count(), queue),
                          ranges.take<ListRange>(finest.count(), queue), sort.census};
    cleared = 1 - cleared;
    queue.launch(census_kernel, blocks, SORT_THREADS, sort, both + cleared);
    for (int pass = 0; pass < DIGITS; pass++)
      queue.launch(sort_kernel, blocks, SORT_THREADS, sort, pass);
    queue.launch_with_shared(Masks::bytes(finest), count_kernel, chunks, CHUNK, listing);
    queue.launch(offsets_kernel, ceil_div(finest.count(), LISTS_PER_BLOCK),
                 LISTS_PER_BLOCK * SEGMENTS, listing);
    queue.launch_with_shared(Masks::bytes(finest), list_kernel, 1 + chunks, CHUNK, listing);
  }

private:
  Scratch sorted, progress, censuses, parts, ranges;
  int cleared = 0; // which of the two censuses is zero
};

} // namespace ls
