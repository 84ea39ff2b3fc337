// A thread turns a point into its two stamps, and takes a ticket for each in the bin of its first
// cell. Or it turns half a star into a disc, and marks the tiles that it touches.
#pragma once
#include "files.cuh"
#include "packing.cuh"

namespace ls {

// The lanes that share a bin take their turns in it with one atomic add.
struct Claim {
  uint32_t bin, place, peers, first_turn = 0;

  __device__ Claim(const Files& files, const Stamp& stamp, int level, bool wanted) {
    int x = Grid::within(stamp.x), y = Grid::within(stamp.y);
    bool right = x > TILE - TAPS, down = y > TILE - TAPS;
    int kind = right ? (down ? CROSSES_BOTH : CROSSES_RIGHT) : (down ? CROSSES_DOWN : INSIDE);
    int tile = wanted ? files.grid.at(level, Grid::holding(stamp.x), Grid::holding(stamp.y)) : 0;
    bin = wanted ? tile * BINS + kind : UNFILED;
    place = y * TILE + x;
    peers = __match_any_sync(ALL_LANES, bin);
    if (wanted && threadIdx.x % WARP == __ffs(peers) - 1)
      first_turn = atomicAdd(&files.tiles[tile].counts[kind], __popc(peers));
  }

  __device__ Ticket ticket() const {
    uint32_t before = __popc(peers & ((1u << threadIdx.x % WARP) - 1));
    return {bin,
            (__shfl_sync(ALL_LANES, first_turn, __ffs(peers) - 1) + before) | place << PLACE_SHIFT};
  }
};

template <int Style>
__device__ __forceinline__ void keep_stamp(const Files& files, int index, const Stamp& stamp) {
  files.stamps[index] = packed(stamp);
  if (Style == LS_STYLE_PHOTO) files.coverages[index] = stamp.power[3];
}

// Copies the points of this thread's warp, four at a time where they lie so.
template <int Planes>
__device__ __forceinline__ void stage(float* copy, const float* planes, int count, int index) {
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
__device__ __forceinline__ Spot staged_spot(const ls_draw_args& draw, int index) {
  __shared__ alignas(float4) float planes[LS_PLANES * THREADS], routes[ROUTE_PLANES * THREADS],
      partners[3 * THREADS];
  const ls_swarm &body = draw.body, copy{{planes, THREADS}, routes, partners};
  stage<LS_PLANES>(planes, body.cloud.planes, body.cloud.count, index);
  stage<ROUTE_PLANES>(routes, body.routes, body.cloud.count, index);
  stage<3>(partners, body.partners, body.cloud.count, index);
  await_copies();
  __syncwarp();
  return spot_of<Style>(draw, {copy, int(threadIdx.x)});
}

template <int Style>
__device__ __forceinline__ void file_point(const ls_draw_args& draw, const Files& files,
                                           int index) {
  Footprint print = footprint_of<Style>(draw, staged_spot<Style>(draw, index));
  bool real = index < files.points;
  bool fine = real && shows(print.fine, draw.target.pyramid, print.level);
  bool coarse = real && shows(print.coarse, draw.target.pyramid, print.level + 1);
  const Claim claim(files, print.fine, print.level, fine);
  if (fine) keep_stamp<Style>(files, index, print.fine);
  Ticket second{UNFILED, 0};
  if (__any_sync(ALL_LANES, coarse)) {
    const Claim claim(files, print.coarse, print.level + 1, coarse);
    if (coarse) keep_stamp<Style>(files, files.points + index, print.coarse);
    second = claim.ticket();
  }
  Ticket first = claim.ticket();
  if (!real) return;
  files.tickets[index] = first;
  files.tickets[files.points + index] = second;
}

__device__ __forceinline__ void file_disc(const ls_draw_args& draw, const Files& files, int index) {
  Disc disc = disc_of(draw, index / 2, index % 2);
  files.discs[index] = disc;
  if (disc.side == 0) return;
  Box box = drawn_box(disc, draw.target.pyramid.level[disc.level]);
  for (int row = Grid::holding(box.top); row <= Grid::holding(box.bottom); row++) {
    for (int column = Grid::holding(box.left); column <= Grid::holding(box.right); column++) {
      int tile = files.grid.at(disc.level, column, row);
      atomicOr(reinterpret_cast<uint32_t*>(files.disc_bits + tile * WARP) + index / 32,
               1u << index % 32);
      atomicAdd(&files.tiles[tile].disc_load, 16 + 2 * disc.side);
    }
  }
}

// The discs come first, since each takes long and the points can fill in around them.
template <int Style>
__global__ void __launch_bounds__(THREADS, 4)
    file_kernel(const __grid_constant__ ls_draw_args draw, const __grid_constant__ Files files) {
  await_turn();
  if (blockIdx.x == 0 && threadIdx.x == 0) *files.totals = {};
  int disc_blocks = ceil_div(files.disc_count, THREADS), block = blockIdx.x;
  if (block < disc_blocks) {
    int index = block * THREADS + threadIdx.x;
    if (index < files.disc_count) file_disc(draw, files, index);
  } else if (files.points) {
    file_point<Style>(draw, files, (block - disc_blocks) * THREADS + threadIdx.x);
  }
}

} // namespace ls
