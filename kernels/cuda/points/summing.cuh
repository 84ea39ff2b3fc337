// A block sums one tile, or its part of a crowded one.
//   1. It adds the stamps to a patch.
//   2. A thread takes four cells into registers, and adds the discs that cover them.
//   3. It stores the sums. The parts of a split tile add theirs up first, and the last one stores.
#pragma once
#include "patch.cuh"

namespace ls {

constexpr int CELLS_PER_THREAD = TILE / WARPS;

// A thread's cells lie in one column, a block's worth of rows apart.
template <int Channels> struct Cells {
  uint64_t sums[CELLS_PER_THREAD][Channels] = {};

  template <class Visit> __device__ __forceinline__ void each(Visit visit) {
    LS_UNROLL
    for (int i = 0; i < CELLS_PER_THREAD; i++) {
      LS_UNROLL
      for (int channel = 0; channel < Channels; channel++)
        visit(threadIdx.x % WARP, threadIdx.x / WARP + i * WARPS, channel, sums[i][channel]);
    }
  }

  __device__ void add_disc(const Disc disc, const ls_level& level, const TilePlace& place) {
    Box box = drawn_box(disc, level);
    int x = place.left + threadIdx.x % WARP;
    if (x < box.left || x > box.right) return;
    LS_UNROLL
    for (int i = 0; i < CELLS_PER_THREAD; i++) {
      int y = place.top + threadIdx.x / WARP + i * WARPS;
      if (y < box.top || y > box.bottom) continue;
      int32_t weight = disc_weight(disc, x - disc.left, y - disc.top);
      sums[i][0] += disc_addend(disc.power.x, weight);
      sums[i][1] += disc_addend(disc.power.y, weight);
      sums[i][2] += disc_addend(disc.power.z, weight);
    }
  }
};

// Each warp goes through all the discs, for its own rows.
template <int Channels>
__device__ __forceinline__ void add_discs(Cells<Channels>& cells, const SplatScratch& scratch,
                                          const ls_pyramid& pyramid, int tile, uint64_t own_bits) {
  const TilePlace place = scratch.grid.place_of(pyramid, tile);
  for (unsigned lanes = __ballot_sync(ALL_LANES, own_bits != 0); lanes; lanes &= lanes - 1) {
    int lane = __ffs(lanes) - 1;
    for (uint64_t bits = __shfl_sync(ALL_LANES, own_bits, lane); bits; bits &= bits - 1)
      cells.add_disc(scratch.discs[64 * lane + __ffsll(bits) - 1], pyramid.level[place.level],
                     place);
  }
}

// True for the last part to end, which then holds the whole tile's sums.
template <int Channels>
__device__ __forceinline__ bool merge_parts(Workspace<Channels>& space, Cells<Channels>& cells,
                                            const SplatScratch& scratch, TileBins& tile,
                                            uint32_t parts) {
  auto* split =
      reinterpret_cast<unsigned long long*>(scratch.splits) + tile.split * Channels * TILE * TILE;
  cells.each([&](int x, int y, int channel, uint64_t sum) {
    if (sum) atomicAdd(split + (channel * TILE + y) * TILE + x, sum);
  });
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) space.is_last = atomicAdd(&tile.parts_ended, 1) == parts - 1;
  __syncthreads();
  if (!space.is_last) return false;
  __threadfence();
  cells.each([&](int x, int y, int channel, uint64_t& sum) {
    sum = atomicExch(split + (channel * TILE + y) * TILE + x, 0);
  });
  return true;
}

// The long jobs come first, so that the short ones can even out the end.
template <int Channels>
__global__ void __launch_bounds__(THREADS, Channels == 3 ? 4 : 3)
    sum_kernel(LS_PARAMETER ls_target target, LS_PARAMETER SplatScratch scratch) {
  auto& space = *shared_memory<Workspace<Channels>>();
  if (threadIdx.x < 2 * WARP) space.per_bank[threadIdx.x / WARP][threadIdx.x % WARP] = 0;
  if (threadIdx.x == 0) space.carried = false;
  __syncthreads();
  wait_for_previous_kernel();
  const Totals totals = *scratch.totals;
  if (blockIdx.x >= totals.long_jobs + totals.short_jobs) return;
  const TileJob job =
      scratch.jobs[blockIdx.x < totals.long_jobs ? blockIdx.x
                                                 : gridDim.x - 1 - (blockIdx.x - totals.long_jobs)];
  bool owns_disc_bits = job.has_discs && threadIdx.x < WARP;
  if (owns_disc_bits)
    start_copy(space.disc_bits[threadIdx.x], scratch.disc_bits[job.tile * WARP + threadIdx.x]);
  if (!job.end[3] && !job.has_discs && adds_in_place(target)) return;

  Cells<Channels> cells;
  if (job.end[3]) {
    LS_UNROLL
    for (int i = 0; i < space.VECTORS_PER_THREAD; i++)
      reinterpret_cast<uint4*>(space.words)[i * THREADS + threadIdx.x] = {};
    uint32_t first = job.part;
    do add_batch(space, scratch, job, first, job.parts);
    while ((first += BATCH * job.parts) < job.end[3]);
    cells.each([&](int x, int y, int channel, uint64_t& sum) {
      sum = space.words[channel * PLANE + patch_index(x, y)];
    });
    if (space.carried) {
      cells.each([&](int x, int y, int channel, uint64_t& sum) {
        sum |= uint64_t(space.words[(Channels + channel) * PLANE + patch_index(x, y)]) << 32;
      });
    }
  }
  if (job.has_discs) {
    wait_for_copies();
    __syncthreads();
    bool own = threadIdx.x % WARP % job.parts == job.part;
    add_discs(cells, scratch, target.pyramid, job.tile,
              own ? space.disc_bits[threadIdx.x % WARP] : 0);
  }
  if (job.parts > 1 && !merge_parts(space, cells, scratch, scratch.tiles[job.tile], job.parts))
    return;
  if (owns_disc_bits) scratch.disc_bits[job.tile * WARP + threadIdx.x] = 0;

  if (threadIdx.x % WARP >= job.width) return;
  if (needs_sums(target)) {
    cells.each([&](int x, int y, int channel, uint64_t sum) {
      if (y < job.height) store_sum(target, channel, job.cell + y * job.stride + x, sum);
    });
  } else {
    float* light = target.light + (job.cell + threadIdx.x / WARP * job.stride + threadIdx.x % WARP);
    LS_UNROLL
    for (int i = 0; i < CELLS_PER_THREAD && threadIdx.x / WARP + i * WARPS < job.height; i++) {
      LS_UNROLL
      for (int channel = 0; channel < Channels; channel++)
        light[i * WARPS * job.stride + channel * target.pyramid.cells] =
            sum_to_float(cells.sums[i][channel]);
    }
  }
}

} // namespace ls
