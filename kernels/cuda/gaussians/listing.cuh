// Writes the lists' entries, and puts the bins in the order in which they are to be blended.
#pragma once
#include "counting.cuh"

namespace ls {

// Long lists go first, so that no block of the blend starts late and finishes alone.
__device__ __forceinline__ void order_bins(const Listing& listing, BinGrid grid) {
  __shared__ uint32_t next[WARP];
  const BinGrid all(listing.out, 0);
  auto each_bin = [&](auto visit) {
#pragma unroll 8
    for (int bin = threadIdx.x; bin < all.count(); bin += THREADS) {
      int column = bin % all.columns, row = bin / all.columns;
      ListSpan span = listing.spans[grid.list_of(column, row)];
      // Half octaves, from 2^20 entries down.
      int rank = clamp(2 * (127 + 20) - int(bits_of(float(span.count)) >> 22), 0, WARP - 1);
      visit(atomicAdd(next + rank, 1), ls_bin_list{span.start, span.count, column, row});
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
      : grid(grid), band(band), entries(listing.out.entries),
        starts(listing.parts + size_t(band.range) * grid.count()), masks(shared_memory<uint4>()),
        written(masks + MASK * (grid.columns + grid.rows)), claimed(written + vectors_of(grid)) {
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
    const uint32_t count = exists ? rows * (box.right(0) - box.left(0) + 1) : 0,
                   in_warp = warp_exclusive_sum(count);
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
      for (int step = THREADS / 2; step; step /= 2)
        owner += firsts[owner + step] <= entry ? step : 0;
      write_entry(gaussians[owner], owner, entry - firsts[owner]);
    }
  }

private:
  static constexpr int MASK = WARPS / 4; // vectors

  static LS_SHARED int vectors_of(BinGrid grid) { return ceil_div(grid.count(), 8); }

  __device__ __forceinline__ void write_entry(uint2 gaussian, int owner, int place_in_box) {
    const BinBox box{gaussian.x};
    const int width = box.right(0) - box.left(0) + 1, down = quotient(place_in_box, width);
    const int column = box.left(0) + place_in_box - down * width,
              row = box.top(0) + (down << band.shift);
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

} // namespace ls
