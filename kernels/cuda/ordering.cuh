// Between filing and summing, in two kernels.
//   plan   A thread gives a tile's bins their places in the order, and splits a crowded tile.
//          Or a block totals the weights of a star.
//   order  A thread puts some tickets in their places, or writes a tile's briefs.
#pragma once
#include "files.cuh"

namespace ls {

// Half a block totals each of a star's two discs.
__device__ __forceinline__ void total_discs(Disc* filed) {
  constexpr int ACROSS = 16, HALF = THREADS / 2;
  __shared__ uint32_t totals[2][HALF / WARP];
  int part = threadIdx.x / HALF, thread = threadIdx.x % HALF, own = 0;
  Disc disc = filed[part];
#pragma unroll 1
  for (int row = thread / ACROSS; row < disc.side; row += HALF / ACROSS) {
#pragma unroll 1
    for (int column = thread % ACROSS; column < disc.side; column += ACROSS)
      own += disc_weight(disc, column, row);
  }
  own = warp_total(own);
  if (thread % WARP == 0) totals[part][thread / WARP] = own;
  __syncthreads();
  if (thread) return;
  for (int warp = 1; warp < HALF / WARP; warp++) own += totals[part][warp];
  normalise(disc, own);
  filed[part].power = disc.power;
}

__device__ __forceinline__ void plan_tile(const ls_pyramid& pyramid, const Files& files, int tile) {
  bool real = tile < files.grid.count;
  TileFile* own = files.tiles + (real ? tile : 0);
  uint32_t counts[BINS], entries = 0, disc_load = own->disc_load;
  for (int bin = 0; bin < BINS; bin++) entries += counts[bin] = real ? own->counts[bin] : 0;
  uint32_t edge = sum_before(entries), start = 0;
  if (threadIdx.x % WARP == WARP - 1) start = atomicAdd(&files.totals->entries, edge + entries);

  // What the neighbours spill over can be all that a tile has.
  TilePlace place = files.grid.place_of(pyramid, real ? tile : 0);
  const TileFile* above = own - (place.row ? files.grid.across[place.level] : 0);
  uint32_t load = entries + disc_load;
  if (place.column) load += own[-1].counts[CROSSES_RIGHT] + own[-1].counts[CROSSES_BOTH];
  if (place.row) load += above->counts[CROSSES_BOTH] + above->counts[CROSSES_DOWN];
  if (place.column && place.row) load += above[-1].counts[CROSSES_BOTH];
  int extra = real && load ? (load - 1) / LOAD_PER_JOB : 0, crowd = 0, first = 0;
  if (extra) crowd = atomicAdd(&files.totals->crowds, 1);
  if (crowd >= MOST_CROWDS) extra = 0;
  if (extra) first = atomicAdd(&files.totals->extra_jobs, extra);
  extra = clamp(files.most_extra_jobs - first, 0, extra);

  edge += __shfl_sync(ALL_LANES, start, WARP - 1);
  if (!real) return;
  own->edges[0] = edge;
  for (int bin = 0; bin < BINS; bin++) own->edges[bin + 1] = edge += counts[bin];
  own->first_job = load > LONG_JOB
                       ? atomicAdd(&files.totals->long_jobs, extra + 1)
                       : files.most_jobs() - 1 - atomicAdd(&files.totals->short_jobs, 1);
  own->parts = extra + 1;
  own->crowd = crowd;
  own->parts_ended = 0;
}

__global__ void __launch_bounds__(THREADS)
    plan_kernel(const __grid_constant__ ls_pyramid pyramid, const __grid_constant__ Files files) {
  int star = int(blockIdx.x) - files.tile_blocks();
  await_turn();
  if (star < 0) {
    plan_tile(pyramid, files, blockIdx.x * THREADS + threadIdx.x);
  } else {
    total_discs(files.discs + 2 * star);
  }
}

__device__ __forceinline__ void write_brief(const ls_pyramid& pyramid, const Files& files,
                                            int tile) {
  const int first[] = {INSIDE, CROSSES_RIGHT, CROSSES_BOTH, CROSSES_BOTH};
  const int last[] = {CROSSES_DOWN, CROSSES_BOTH, CROSSES_DOWN, CROSSES_BOTH};
  TilePlace place = files.grid.place_of(pyramid, tile);
  TileFile& own = files.tiles[tile];
  Brief brief;
  uint32_t total = 0;
  LS_UNROLL
  for (int run = 0; run < 4; run++) {
    bool exists = place.column >= run % 2 && place.row >= run / 2;
    const TileFile& from =
        (&own)[exists ? -(run % 2 + run / 2 * files.grid.across[place.level]) : 0];
    brief.offset[run] = from.edges[first[run]] - total;
    brief.end[run] = total += exists ? from.edges[last[run] + 1] - from.edges[first[run]] : 0;
  }
  brief.cell = cell_at(pyramid.level[place.level], place.left, place.top);
  brief.stride = pyramid.level[place.level].stride;
  brief.width = place.width;
  brief.height = place.height;
  brief.parts = own.parts;
  brief.has_discs = own.disc_load != 0;
  brief.tile = tile;
  for (brief.part = 0; brief.part < brief.parts; brief.part++)
    files.briefs[own.first_job + brief.part] = brief;
  for (int bin = 0; bin < BINS; bin++) own.counts[bin] = 0;
  own.disc_load = 0;
}

// Each takes two trips to memory, so a thread has many under way at once.
constexpr int TICKETS_PER_THREAD = 4;

__device__ __forceinline__ void place_tickets(const Files& files, int block) {
  int first = block * THREADS * TICKETS_PER_THREAD + threadIdx.x;
  Ticket tickets[TICKETS_PER_THREAD];
  uint32_t edges[TICKETS_PER_THREAD];
  LS_UNROLL
  for (int i = 0; i < TICKETS_PER_THREAD; i++)
    tickets[i] = first + i * THREADS < 2 * files.points ? files.tickets[first + i * THREADS]
                                                        : Ticket{UNFILED, 0};
  LS_UNROLL
  for (int i = 0; i < TICKETS_PER_THREAD; i++) {
    uint32_t bin = tickets[i].bin;
    edges[i] = bin == UNFILED ? 0 : files.tiles[bin / BINS].edges[bin % BINS];
  }
  LS_UNROLL
  for (int i = 0; i < TICKETS_PER_THREAD; i++) {
    uint32_t word = tickets[i].turn_and_place;
    int index = first + i * THREADS,
        stamp = index < files.points ? index : (index - files.points) | 1 << COARSE_BIT;
    if (tickets[i].bin != UNFILED)
      files.order[edges[i] + (word & STAMP_MASK)] = stamp | (word & ~STAMP_MASK);
  }
}

__global__ void __launch_bounds__(THREADS)
    order_kernel(const __grid_constant__ ls_pyramid pyramid, const __grid_constant__ Files files) {
  int tile = blockIdx.x * THREADS + threadIdx.x;
  await_turn();
  if (blockIdx.x >= files.tile_blocks()) {
    place_tickets(files, blockIdx.x - files.tile_blocks());
  } else if (tile < files.grid.count) {
    write_brief(pyramid, files, tile);
  }
}

} // namespace ls
