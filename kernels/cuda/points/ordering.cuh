// The two kernels between binning and summing.
//   plan   A thread gives a tile's bins their offsets in the order, and splits a crowded tile.
//          Or a block totals the weights of a star.
//   order  A thread scatters some stamps' indices into the order, or writes a tile's jobs.
#pragma once
#include "scratch.cuh"

namespace ls {

// Half a block totals each of a star's two discs.
__device__ __forceinline__ void normalise_discs(Disc* discs) {
  constexpr int ACROSS = 16, HALF = THREADS / 2;
  __shared__ uint32_t totals[2][HALF / WARP];
  int part = threadIdx.x / HALF, thread = threadIdx.x % HALF, own = 0;
  Disc disc = discs[part];
#pragma unroll 1
  for (int row = thread / ACROSS; row < disc.side; row += HALF / ACROSS) {
#pragma unroll 1
    for (int column = thread % ACROSS; column < disc.side; column += ACROSS)
      own += disc_weight(disc, column, row);
  }
  own = warp_sum(own);
  if (thread % WARP == 0) totals[part][thread / WARP] = own;
  __syncthreads();
  if (thread) return;
  for (int warp = 1; warp < HALF / WARP; warp++) own += totals[part][warp];
  normalise(disc, own);
  discs[part].power = disc.power;
}

__device__ __forceinline__ void plan_tile(const ls_pyramid& pyramid, const SplatScratch& scratch,
                                          int tile) {
  bool valid = tile < scratch.grid.count;
  TileBins* own = scratch.tiles + (valid ? tile : 0);
  uint32_t counts[CROSSINGS], entries = 0, disc_load = own->disc_load;
  for (int bin = 0; bin < CROSSINGS; bin++) entries += counts[bin] = valid ? own->counts[bin] : 0;
  uint32_t edge = warp_exclusive_sum(entries), start = 0;
  if (threadIdx.x % WARP == WARP - 1) start = atomicAdd(&scratch.totals->entries, edge + entries);

  // A tile's load includes the stamps that cross into it from its neighbours.
  TilePlace place = scratch.grid.place_of(pyramid, valid ? tile : 0);
  const TileBins* above = own - (place.row ? scratch.grid.across[place.level] : 0);
  uint32_t load = entries + disc_load;
  if (place.column) load += own[-1].counts[CROSSES_RIGHT] + own[-1].counts[CROSSES_BOTH];
  if (place.row) load += above->counts[CROSSES_BOTH] + above->counts[CROSSES_DOWN];
  if (place.column && place.row) load += above[-1].counts[CROSSES_BOTH];
  int extra = valid && load ? (load - 1) / LOAD_PER_JOB : 0, split = 0, first = 0;
  if (extra) split = atomicAdd(&scratch.totals->splits, 1);
  if (split >= MAX_SPLIT_TILES) extra = 0;
  if (extra) first = atomicAdd(&scratch.totals->extra_jobs, extra);
  extra = clamp(scratch.max_extra_jobs - first, 0, extra);

  edge += __shfl_sync(ALL_LANES, start, WARP - 1);
  if (!valid) return;
  own->edges[0] = edge;
  for (int bin = 0; bin < CROSSINGS; bin++) own->edges[bin + 1] = edge += counts[bin];
  own->first_job = load > LONG_JOB ? atomicAdd(&scratch.totals->long_jobs, extra + 1)
                                   : ~atomicAdd(&scratch.totals->short_jobs, 1);
  own->parts = extra + 1;
  own->split = split;
  own->parts_ended = 0;
}

__global__ void __launch_bounds__(THREADS)
    plan_kernel(LS_PARAMETER ls_pyramid pyramid, LS_PARAMETER SplatScratch scratch) {
  int star = int(blockIdx.x) - scratch.tile_blocks();
  wait_for_previous_kernel();
  if (star < 0) {
    plan_tile(pyramid, scratch, blockIdx.x * THREADS + threadIdx.x);
  } else {
    normalise_discs(scratch.discs + 2 * star);
  }
}

__device__ __forceinline__ void write_jobs(const ls_pyramid& pyramid, const SplatScratch& scratch,
                                           int tile) {
  const bool valid = tile < scratch.grid.count;
  tile = valid ? tile : 0;
  const int first[] = {INSIDE, CROSSES_RIGHT, CROSSES_BOTH, CROSSES_BOTH};
  const int last[] = {CROSSES_DOWN, CROSSES_BOTH, CROSSES_DOWN, CROSSES_BOTH};
  TilePlace place = scratch.grid.place_of(pyramid, tile);
  TileBins& own = scratch.tiles[tile];
  TileJob job{};
  const int first_job =
      own.first_job < 0 ? scratch.totals->long_jobs + ~own.first_job : own.first_job;
  uint32_t total = 0;
  LS_UNROLL
  for (int run = 0; run < 4; run++) {
    bool exists = place.column >= run % 2 && place.row >= run / 2;
    const TileBins& from =
        (&own)[exists ? -(run % 2 + run / 2 * scratch.grid.across[place.level]) : 0];
    job.offset[run] = from.edges[first[run]] - total;
    job.end[run] = total += exists ? from.edges[last[run] + 1] - from.edges[first[run]] : 0;
  }
  job.cell = cell_at(pyramid.level[place.level], place.left, place.top);
  job.split = own.split;
  job.parts = own.parts;
  job.has_discs = own.disc_load != 0;
  job.tile = tile;
  job.left = place.left, job.top = place.top, job.level = place.level;
  if (valid) scratch.jobs[first_job] = job;
  // A crowded tile has many parts, so the whole warp writes those.
  for (uint32_t lanes = __ballot_sync(ALL_LANES, valid && job.parts > 1); lanes;
       lanes &= lanes - 1) {
    const int its_first = __shfl_sync(ALL_LANES, first_job, __ffs(lanes) - 1);
    TileJob copy = from_lane(job, __ffs(lanes) - 1);
    for (copy.part = threadIdx.x % WARP + 1; copy.part < copy.parts; copy.part += WARP)
      scratch.jobs[its_first + copy.part] = copy;
  }
  if (!valid) return;
  for (int bin = 0; bin < CROSSINGS; bin++) own.counts[bin] = 0;
  own.disc_load = 0;
}

// Each slot needs two dependent loads, so a thread takes several to hide the latency.
constexpr int SLOTS_PER_THREAD = 4;

__device__ __forceinline__ void scatter_slots(const SplatScratch& scratch, int block) {
  int first = block * THREADS * SLOTS_PER_THREAD + threadIdx.x;
  Slot slots[SLOTS_PER_THREAD];
  uint32_t edges[SLOTS_PER_THREAD];
  LS_UNROLL
  for (int i = 0; i < SLOTS_PER_THREAD; i++)
    slots[i] = first + i * THREADS < 2 * scratch.points ? scratch.slots[first + i * THREADS]
                                                        : Slot{UNBINNED, 0};
  LS_UNROLL
  for (int i = 0; i < SLOTS_PER_THREAD; i++) {
    uint32_t bin = slots[i].bin;
    edges[i] = bin == UNBINNED ? 0 : scratch.tiles[bin / CROSSINGS].edges[bin % CROSSINGS];
  }
  LS_UNROLL
  for (int i = 0; i < SLOTS_PER_THREAD; i++) {
    uint32_t word = slots[i].index_and_place;
    int index = first + i * THREADS,
        stamp = index < scratch.points ? index : (index - scratch.points) | 1 << COARSE_BIT;
    if (slots[i].bin != UNBINNED)
      scratch.order[edges[i] + (word & STAMP_MASK)] = stamp | (word & ~STAMP_MASK);
  }
}

__global__ void __launch_bounds__(THREADS)
    order_kernel(LS_PARAMETER ls_pyramid pyramid, LS_PARAMETER SplatScratch scratch) {
  int tile = blockIdx.x * THREADS + threadIdx.x;
  wait_for_previous_kernel();
  if (blockIdx.x >= scratch.tile_blocks()) {
    scatter_slots(scratch, blockIdx.x - scratch.tile_blocks());
  } else {
    write_jobs(pyramid, scratch, tile);
  }
}

} // namespace ls
