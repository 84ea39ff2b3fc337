// ls_bin on a GPU: one sort by depth, then a list for each bin in that order, with no second sort.
// The host never waits for a count.
//
// A block takes a range of the order, and the time that it needs follows its entries alone.
//   count_kernel    how many of each range fall in each list
//   offsets_kernel  where each list lies, and each range's part of it
//   list_kernel     the entries, and the bins in the order they are to be blended
#pragma once
#include "../launch.cuh"
#include "depth_sort.cuh"

namespace ls {

constexpr int LONGEST_RANGE = 1 << 16, MOST_RANGES = 1088;

struct ListRange {
  uint32_t start, count;
};

// A range of large Gaussians is shared among blocks, each with every 2^`shift`th row of bins.
struct Band {
  uint16_t range;
  uint8_t first_row, shift;
};

constexpr int MOST_BANDS = 256, WIDEST_SHIFT = 4;

struct Listing {
  ls_bins out;
  int most_ranges;
  const uint2* sorted;
  uint32_t* parts; // by range and list: first a count, then an offset
  ListRange* ranges;
  Census* census;
  Band* bands; // the extra ones, and then the first of each range

  __device__ BinGrid grid() const { return finest_grid(out, census->entries); }

  __device__ int range_length() const {
    return at_least(ceil_div(census->visible, most_ranges * THREADS), 1) * THREADS;
  }
  int band_load;
};

// Past the last of the extra blocks, a range stays whole.
__device__ __forceinline__ void plan_bands(const Listing& listing, uint32_t entries_at_a_time) {
  int shift = min(WARP - __clz(entries_at_a_time / listing.band_load), WIDEST_SHIFT);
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

// A thread takes one list through a segment of the chunks. The counter decides only where in memory
// a list lies.
__global__ void __launch_bounds__(LISTS_PER_BLOCK* SEGMENTS) offsets_kernel(const Listing listing) {
  __shared__ uint32_t before[LISTS_PER_BLOCK][SEGMENTS + 1];
  wait_for_previous_kernel();
  int lists = listing.grid().count(), chunks = ceil_div(listing.census->visible, listing.range_length());
  int column = threadIdx.x % LISTS_PER_BLOCK, segment = threadIdx.x / LISTS_PER_BLOCK;
  int list = blockIdx.x * LISTS_PER_BLOCK + column, length = ceil_div(chunks, SEGMENTS);
  int first = segment * length, end = list < lists ? min(first + length, chunks) : 0;
  uint32_t* parts = listing.parts + list;
  uint32_t counts[MOST_RANGES / SEGMENTS], sum = 0;
  LS_UNROLL
  for (int i = 0; i < MOST_RANGES / SEGMENTS; i++) sum += counts[i] = first + i < end ? parts[(first + i) * lists] : 0;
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
  LS_UNROLL
  for (int i = 0; i < MOST_RANGES / SEGMENTS; i++) {
    if (first + i < end) parts[(first + i) * lists] = next;
    next += counts[i];
  }
}

// Long lists go first, so that no block of the blend starts late and finishes alone.
__device__ __forceinline__ void order_bins(const Listing& listing, BinGrid grid) {
  __shared__ uint32_t next[WARP];
  const BinGrid all(listing.out, 0);
  auto each_bin = [&](auto visit) {
#pragma unroll 8
    for (int bin = threadIdx.x; bin < all.count(); bin += THREADS) {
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

// A block lists its range a Gaussian for each thread at a time. For each column of bins it makes a
// mask of those that touch it, and likewise for each row, so a list's members are the AND of two
// masks. The entries are then dealt out evenly, and each counts the members before it.
class ListWriter {
public:
  static size_t bytes(BinGrid grid) {
    return sizeof(uint4) * (MASK * (grid.columns + grid.rows) + 2 * vectors_of(grid));
  }

  __device__ ListWriter(const Listing& listing, BinGrid grid, Band band)
      : grid(grid), band(band), entries(listing.out.entries), starts(listing.parts + size_t(band.range) * grid.count()),
        masks(shared_memory<uint4>()), written(masks + MASK * (grid.columns + grid.rows)),
        claimed(written + vectors_of(grid)) {
    for (int i = threadIdx.x; i < vectors_of(grid); i += THREADS) claimed[i] = {};
  }

  // `own` is a box and an index.
  __device__ __forceinline__ void write(uint2 own, bool exists) {
    __shared__ uint32_t firsts[THREADS], warp_totals[WARPS];
    __shared__ uint2 gaussians[THREADS];
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const BinBox box{own.x >> grid.level & (255u >> grid.level) * 0x01010101u};
    const int top = box.top(0) + ((band.first_row - box.top(0)) & ((1 << band.shift) - 1));
    exists &= top <= box.bottom(0);
    const int rows = ((box.bottom(0) - top) >> band.shift) + 1;
    const uint32_t count = exists ? rows * (box.right(0) - box.left(0) + 1) : 0, in_warp = warp_exclusive_sum(count);
    __syncthreads();
    if (lane == WARP - 1) warp_totals[warp] = in_warp + count;
    for (int i = threadIdx.x; i < vectors_of(grid); i += THREADS) written[i] = claimed[i];
    for (int i = threadIdx.x; i < MASK * (grid.columns + grid.rows); i += THREADS) masks[i] = {};
    __syncthreads();
    firsts[threadIdx.x] = in_warp + warp_sum(lane < warp ? warp_totals[lane] : 0);
    const uint32_t total = warp_sum(lane < WARPS ? warp_totals[lane] : 0);
    gaussians[threadIdx.x] = {(box.bits & 0xffff) | top << 16, own.y};
    auto mark = [&](int first, int last, int step) {
#pragma unroll 1
      for (int line = first; exists && line <= last; line += step)
        atomicOr(reinterpret_cast<uint32_t*>(masks + MASK * line) + warp, 1u << lane);
    };
    mark(box.left(0), box.right(0), 1);
    mark(grid.columns + top, grid.columns + box.bottom(0), 1 << band.shift);
    __syncthreads();
#pragma unroll 2
    for (uint32_t entry = threadIdx.x; entry < total; entry += THREADS) {
      int owner = 0;
      LS_UNROLL
      for (int step = THREADS / 2; step; step /= 2) owner += firsts[owner + step] <= entry ? step : 0;
      write_entry(gaussians[owner], owner, entry - firsts[owner]);
    }
  }

private:
  static constexpr int MASK = WARPS / 4; // vectors

  static LS_SHARED int vectors_of(BinGrid grid) { return ceil_div(grid.count(), 8); }

  __device__ __forceinline__ void write_entry(uint2 gaussian, int owner, int place_in_box) {
    const BinBox box{gaussian.x};
    const int width = box.right(0) - box.left(0) + 1, down = quotient(place_in_box, width);
    const int column = box.left(0) + place_in_box - down * width, row = box.top(0) + (down << band.shift);
    const int list = row * grid.columns + column;
    const uint32_t start = starts[list];
    uint32_t place = reinterpret_cast<const uint16_t*>(written)[list];
    auto earlier = [&](int word) { return __funnelshift_lc(~0u, 0, max(owner - word * WARP, 0)); };
    LS_UNROLL
    for (int i = 0; i < MASK; i++) {
      const uint4 a = masks[MASK * column + i], b = masks[MASK * (grid.columns + row) + i];
      place += __popc(a.x & b.x & earlier(4 * i)) + __popc(a.y & b.y & earlier(4 * i + 1)) +
               __popc(a.z & b.z & earlier(4 * i + 2)) + __popc(a.w & b.w & earlier(4 * i + 3));
    }
    entries[start + place] = gaussian.y;
    atomicAdd(reinterpret_cast<uint32_t*>(claimed) + list / 2, 1u << list % 2 * 16);
  }

  const BinGrid grid;
  const Band band;
  uint32_t* entries;
  const uint32_t* starts;
  uint4* masks;             // of the columns, and then of the rows
  uint4 *written, *claimed; // 16 bits for each list: before these Gaussians, and with them
};

__global__ void __launch_bounds__(THREADS, 6) list_kernel(const Listing listing) {
  wait_for_previous_kernel();
  const BinGrid grid = listing.grid();
  if (blockIdx.x == 0) return order_bins(listing, grid);
  const int job = blockIdx.x - 1, length = listing.range_length();
  const Band band = listing.bands[job];
  if (job < MOST_BANDS && (job >= listing.census->bands || band.shift == 0)) return;
  const int range = job < MOST_BANDS ? band.range : job - MOST_BANDS;
  const int end = min((range + 1) * length, listing.census->visible);
  if (range * length >= end) return;
  ListWriter writer(listing, grid, band);
  auto read = [&](int first) { return listing.sorted[min(first + int(threadIdx.x), end - 1)]; };
  uint2 next = read(range * length);
  for (int first = range * length; first < end; first += THREADS) {
    const uint2 own = next;
    next = read(first + THREADS);
    writer.write(own, first + int(threadIdx.x) < end);
  }
}

class Binner {
public:
  void bin(const Queue& queue, const ls_bin_args& args) {
    const int count = args.projection.count, most_ranges = clamp(ceil_div(count, THREADS), 1, tune("RANGES", 792));
    const int blocks = at_least(ceil_div(count, KEYS_PER_BLOCK), 1);
    const BinGrid finest = finest_grid<uint32_t>(args.bins, nullptr);
    Census* both = censuses.take<Census>(2, queue);
    // The sort borrows the entries, which are not written until the last kernel.
    const DepthSort sort{args.projection,
                         both + cleared,
                         sorted.take<uint2>(count, queue),
                         reinterpret_cast<uint2*>(args.bins.entries),
                         progress.take<uint32_t>(2 * size_t(blocks) * RADIX, queue),
                         blocks, finest.level, args.bins.capacity};
    const Listing listing{args.bins, most_ranges, sort.sorted,
                          parts.take<uint32_t>(size_t(most_ranges) * finest.count(), queue),
                          ranges.take<ListRange>(finest.count(), queue), sort.census, bands.take<Band>(MOST_BANDS + MOST_RANGES, queue), tune("BAND", 2048)};
    cleared = 1 - cleared;
    queue.launch(census_kernel, blocks, SORT_THREADS, sort, both + cleared);
    for (int pass = 0; pass < DIGITS; pass++)
      queue.launch(sort_kernel, blocks, SORT_THREADS, sort, pass);
    queue.launch_with_shared(sizeof(int) * finest.rows * (finest.columns | 1), count_kernel, most_ranges, THREADS, listing);
    queue.launch(offsets_kernel, ceil_div(finest.count(), LISTS_PER_BLOCK),
                 LISTS_PER_BLOCK * SEGMENTS, listing);
    queue.launch_with_shared(ListWriter::bytes(finest), list_kernel, 1 + MOST_BANDS + most_ranges, THREADS, listing);
  }

private:
  Scratch sorted, progress, censuses, parts, ranges, bands;
  int cleared = 0; // which of the two censuses is zero
};

} // namespace ls
