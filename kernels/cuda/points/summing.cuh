// A block sums one tile, or its part of a crowded one.
//   1. It adds the stamps to a patch.
//   2. A thread takes four cells into registers, and adds the discs that cover them.
//   3. It stores the sums. The parts of a split tile add theirs up first, and the last one stores.
#pragma once
#include "patch.cuh"

namespace ls {

// Four cells of a row. A warp has four whole rows of them.
template <int Channels> struct Cells {
  static constexpr int COUNT = 4, PER_ROW = TILE / COUNT, PER_TILE = TILE * PER_ROW;
  int index, x, y; // in the tile
  uint64_t sums[Channels][COUNT] = {};

  __device__ explicit Cells(unsigned index)
      : index(index), x(index % PER_ROW * COUNT), y(index / PER_ROW) {}

  template <class Visit> __device__ __forceinline__ void each(Visit visit) {
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) {
      LS_UNROLL
      for (int i = 0; i < COUNT; i++) visit(channel, i, sums[channel][i]);
    }
  }

  template <class Space> __device__ __forceinline__ void read(const Space& space) {
    const int first = patch_index(x, y);
    each(
        [&](int channel, int i, uint64_t& sum) { sum = space.words[first + channel * PLANE + i]; });
    if (!space.carried) return;
    each([&](int channel, int i, uint64_t& sum) {
      sum |= uint64_t(space.words[first + (Channels + channel) * PLANE + i]) << 32;
    });
  }

  __device__ __forceinline__ void add_disc(const Disc disc, const ls_level& level,
                                           const TilePlace& place) {
    const Box box = drawn_box(disc, level);
    const int left = place.left + x, row = place.top + y;
    if (row < box.top || row > box.bottom || left > box.right || left + COUNT <= box.left) return;
    LS_UNROLL
    for (int i = 0; i < COUNT; i++) {
      int32_t weight = disc_weight(disc, left + i - disc.left, row - disc.top);
      weight = left + i >= box.left && left + i <= box.right ? weight : 0;
      sums[0][i] += disc_addend(disc.power.x, weight);
      sums[1][i] += disc_addend(disc.power.y, weight);
      sums[2][i] += disc_addend(disc.power.z, weight);
    }
  }

  // The lanes look through their own bits side by side, for the discs that meet the warp's rows.
  __device__ __forceinline__ void add_discs(const SplatScratch& scratch, const ls_level& level,
                                            const TilePlace& place, uint64_t bits) {
    constexpr int ROWS = WARP / PER_ROW;
    const int top = place.top + y / ROWS * ROWS;
    for (; __any_sync(ALL_LANES, bits != 0); bits &= bits - 1) {
      const int own = 64 * (threadIdx.x % WARP) + __ffsll(bits) - 1;
      const Disc* disc = scratch.discs + own;
      const bool meets = bits && disc->top < top + ROWS && disc->top + disc->side > top;
      for (uint32_t lanes = __ballot_sync(ALL_LANES, meets); lanes; lanes &= lanes - 1)
        add_disc(scratch.discs[__shfl_sync(ALL_LANES, own, __ffs(lanes) - 1)], level, place);
    }
  }

  template <class Visit>
  __device__ __forceinline__ void each_total(const SplatScratch& scratch, const TileJob& job,
                                             Visit visit) {
    auto* totals = reinterpret_cast<unsigned long long*>(scratch.splits) +
                   job.split * Channels * TILE * TILE + index;
    each([&](int channel, int i, uint64_t& sum) {
      visit(totals + (channel * COUNT + i) * PER_TILE, sum);
    });
  }

  __device__ __forceinline__ void store(const ls_target& target, const TileJob& job) {
    const ls_level& level = target.pyramid.level[job.level];
    if (job.left + x >= level.stride - LS_PAD || job.top + y >= level.height + LS_PAD) return;
    const int cell = job.cell + y * level.stride + x;
    if (needs_sums(target))
      return each(
          [&](int channel, int i, uint64_t sum) { store_sum(target, channel, cell + i, sum); });
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) {
      const uint64_t* own = sums[channel];
      *reinterpret_cast<float4*>(target.light + (channel * target.pyramid.cells + cell)) = float4{
          sum_to_float(own[0]), sum_to_float(own[1]), sum_to_float(own[2]), sum_to_float(own[3])};
    }
  }
};

template <class Space>
__device__ __forceinline__ void store_job(Space& space, const ls_target& target,
                                          const SplatScratch& scratch, const TileJob& job) {
  using Own = Cells<Space::CHANNELS>;
  auto each_four = [&](auto visit) {
#pragma unroll 1
    for (unsigned first = 0; first < Own::PER_TILE; first += Space::BLOCK) {
      if (Own::PER_TILE % Space::BLOCK == 0 || first + threadIdx.x < Own::PER_TILE)
        visit(Own(first + threadIdx.x));
    }
  };
  each_four([&](Own cells) {
    if (job.end[3]) cells.read(space);
    if (job.has_discs) {
      const TilePlace place{int(job.level), 0, 0, job.left, job.top, 0, 0};
      const int lane = threadIdx.x % WARP;
      const bool is_own = lane - quotient(lane, job.parts) * job.parts == job.part;
      cells.add_discs(scratch, target.pyramid.level[job.level], place,
                      is_own ? space.disc_bits[lane] : 0);
    }
    if (job.parts == 1) return cells.store(target, job);
    cells.each_total(scratch, job, [](auto* total, uint64_t sum) {
      if (sum) atomicAdd(total, sum);
    });
  });
  if (job.parts > 1) {
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
      space.is_last = atomicAdd(&scratch.tiles[job.tile].parts_ended, 1) == job.parts - 1u;
    __syncthreads();
    if (!space.is_last) return;
    __threadfence();
    each_four([&](Own cells) {
      cells.each_total(scratch, job,
                       [](auto* total, uint64_t& sum) { sum = atomicExch(total, 0); });
      cells.store(target, job);
    });
  }
  if (job.has_discs && threadIdx.x < WARP) scratch.disc_bits[job.tile * WARP + threadIdx.x] = 0;
}

// The long jobs come first, so that the short ones can even out the end.
template <class Space>
__global__ void __launch_bounds__(Space::BLOCK, Space::CHANNELS == 3 ? 4 : 3)
    sum_kernel(LS_PARAMETER ls_target target, LS_PARAMETER SplatScratch scratch) {
  auto& space = *shared_memory<Space>();
  if (threadIdx.x < 2 * WARP) space.per_bank[threadIdx.x / WARP][threadIdx.x % WARP] = 0;
  if (threadIdx.x == 0) space.carried = false;
  __syncthreads();
  wait_for_previous_kernel();
  // It is read along with the count, and not after it, to wait for memory only once.
  const TileJob job = scratch.jobs[blockIdx.x];
  if ((blockIdx.x >= scratch.totals->long_jobs + scratch.totals->short_jobs) |
      (!job.end[3] & !job.has_discs & adds_in_place(target)))
    return;
  if (job.has_discs && threadIdx.x < WARP)
    start_copy(space.disc_bits[threadIdx.x], scratch.disc_bits[job.tile * WARP + threadIdx.x]);
  if (job.end[3]) {
    uint32_t first = job.part;
    do add_batch(space, scratch, job, first, job.parts);
    while ((first += Space::BATCH * job.parts) < job.end[3]);
  } else if (job.has_discs) {
    wait_for_copies();
    __syncthreads();
  }
  store_job(space, target, scratch, job);
}

} // namespace ls
