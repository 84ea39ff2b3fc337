// A thread turns a point into its two stamps, and reserves a slot for each in the bin of its first
// cell. Or it turns half a star into a disc, and marks the tiles that it touches.
#pragma once
#include "packing.cuh"
#include "scratch.cuh"

namespace ls {

// The lanes that share a bin reserve their slots in it with one atomic add.
struct Reservation {
  uint32_t bin, place, peers, first_index = 0;

  __device__ Reservation(const SplatScratch& scratch, const Stamp& stamp, int level, bool wanted) {
    int x = Grid::within(stamp.x), y = Grid::within(stamp.y);
    bool right = x > TILE - TAPS, down = y > TILE - TAPS;
    int kind = right ? (down ? CROSSES_BOTH : CROSSES_RIGHT) : (down ? CROSSES_DOWN : INSIDE);
    int tile = wanted ? scratch.grid.at(level, Grid::holding(stamp.x), Grid::holding(stamp.y)) : 0;
    bin = wanted ? tile * CROSSINGS + kind : UNBINNED;
    place = y * TILE + x;
    peers = lanes_with(bin);
    if (wanted && threadIdx.x % WARP == __ffs(peers) - 1)
      first_index = atomicAdd(&scratch.tiles[tile].counts[kind], __popc(peers));
  }

  __device__ Slot slot() const {
    uint32_t before = __popc(peers & lanes_before());
    return {bin, (__shfl_sync(ALL_LANES, first_index, __ffs(peers) - 1) + before) |
                     place << PLACE_SHIFT};
  }
};

template <int Style>
__device__ __forceinline__ void store_stamp(const SplatScratch& scratch, int index,
                                            const Stamp& stamp) {
  scratch.stamps[index] = packed(stamp);
  if (Style == LS_STYLE_PHOTO) scratch.coverages[index] = stamp.power[3];
}

// Copies the points of this thread's warp, four at a time if they are aligned.
template <int Planes>
__device__ __forceinline__ void prefetch_planes(float* copy, const float* planes, int count,
                                                int index) {
  if (!planes) return;
  if (count % 4) {
    for (int plane = 0; plane < Planes; plane++)
      start_copy(copy[plane * THREADS + threadIdx.x],
                 planes[plane * count + min(index, count - 1)]);
    return;
  }
  int lane = threadIdx.x % WARP, along = lane % 8 * 4 - lane;
  auto* to = reinterpret_cast<float4*>(copy + lane / 8 * THREADS + threadIdx.x + along);
  auto* from =
      reinterpret_cast<const float4*>(planes + (lane / 8 * count + min(index + along, count - 4)));
  LS_UNROLL
  for (int plane = 0; plane < Planes; plane += 4) {
    if (plane + lane / 8 < Planes) start_copy(to[plane * THREADS / 4], from[plane / 4 * count]);
  }
}

// Each step reads planes of its own, and would wait for main memory in turn. So a warp first
// copies all of its points' at once.
template <int Style>
__device__ __forceinline__ Splat prefetched_splat(const ls_draw_args& draw, int index) {
  __shared__ alignas(float4) float planes[LS_PLANES * THREADS], routes[LS_ROUTE_PLANES * THREADS],
      partners[3 * THREADS];
  const ls_point_buffers &body = draw.body, copy{{planes, THREADS}, routes, partners};
  prefetch_planes<LS_PLANES>(planes, body.cloud.planes, body.cloud.count, index);
  prefetch_planes<LS_ROUTE_PLANES>(routes, body.routes, body.cloud.count, index);
  prefetch_planes<3>(partners, body.partners, body.cloud.count, index);
  wait_for_copies();
  __syncwarp();
  return splat_of<Style>(draw, {copy, int(threadIdx.x)});
}

template <int Style>
__device__ __forceinline__ void bin_point(const ls_draw_args& draw, const SplatScratch& scratch,
                                          int index) {
  const Splat splat = prefetched_splat<Style>(draw, index);
  const ls_pyramid& pyramid = draw.target.pyramid;
  const LevelChoice choice = level_of(splat, pyramid.levels);
  const bool valid = index < scratch.points;
  Stamp fine{};
  LS_UNROLL
  for (int channel = 0; channel < CHANNELS<Style>; channel++)
    fine.power[channel] = whole_power(channel_of(splat, channel), draw.share);
  auto bin = [&](const Stamp& stamp, int level, int slot) {
    const bool wanted = valid &
                        ((stamp.power[0] | stamp.power[1] | stamp.power[2] | stamp.power[3]) != 0) &
                        reaches(stamp.x, pyramid.level[level].width) &
                        reaches(stamp.y, pyramid.level[level].height);
    const Reservation reservation(scratch, stamp, level, wanted);
    if (wanted) store_stamp<Style>(scratch, slot, stamp);
    return reservation;
  };
  Slot second{UNBINNED, 0};
  if (__any_sync(ALL_LANES, choice.coarse_share > 0.0f)) {
    Stamp coarse{};
    LS_UNROLL
    for (int channel = 0; channel < CHANNELS<Style>; channel++) {
      coarse.power[channel] = coarse_power(fine.power[channel], choice.coarse_share);
      fine.power[channel] -= coarse.power[channel];
    }
    position_stamp<false>(coarse, splat, choice.level + 1, NARROWEST);
    second = bin(coarse, choice.level + 1, scratch.points + index).slot();
  }
  position_stamp<true>(fine, splat, choice.level, choice.variance);
  const Reservation reservation = bin(fine, choice.level, index);
  Slot first = reservation.slot();
  if (!valid) return;
  scratch.slots[index] = first;
  scratch.slots[scratch.points + index] = second;
}

__device__ __forceinline__ void bin_disc(const ls_draw_args& draw, const SplatScratch& scratch,
                                         int index) {
  Disc disc = disc_of(draw, index / 2, index % 2);
  scratch.discs[index] = disc;
  if (disc.side == 0) return;
  Box box = drawn_box(disc, draw.target.pyramid.level[disc.level]);
  for (int row = Grid::holding(box.top); row <= Grid::holding(box.bottom); row++) {
    for (int column = Grid::holding(box.left); column <= Grid::holding(box.right); column++) {
      int tile = scratch.grid.at(disc.level, column, row);
      atomicOr(reinterpret_cast<uint32_t*>(scratch.disc_bits + tile * WARP) + index / 32,
               1u << index % 32);
      atomicAdd(&scratch.tiles[tile].disc_load, 16 + 2 * disc.side);
    }
  }
}

// The discs come first, since each takes long and the points can fill in around them.
template <int Style>
__global__ void __launch_bounds__(THREADS, 4)
    bin_stamps_kernel(LS_PARAMETER ls_draw_args draw, LS_PARAMETER SplatScratch scratch) {
  wait_for_previous_kernel();
  if (blockIdx.x == 0 && threadIdx.x == 0) *scratch.totals = {};
  int disc_blocks = ceil_div(scratch.disc_count, THREADS), block = blockIdx.x;
  if (block < disc_blocks) {
    int index = block * THREADS + threadIdx.x;
    if (index < scratch.disc_count) bin_disc(draw, scratch, index);
  } else if (scratch.points) {
    bin_point<Style>(draw, scratch, (block - disc_blocks) * THREADS + threadIdx.x);
  }
}

} // namespace ls
