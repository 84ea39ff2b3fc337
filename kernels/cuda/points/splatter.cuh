// A splat's launches, and the scratch that they work in.
#pragma once
#include "../launch.cuh"
#include "binning.cuh"
#include "ordering.cuh"
#include "summing.cuh"

namespace ls {

class Splatter {
public:
  template <int Style> void splat(const Queue& queue, const ls_draw_args& draw) {
    SplatScratch scratch = scratch_for(queue, draw, CHANNELS<Style>);
    queue.launch(
        bin_stamps_kernel<Style>,
        at_least(ceil_div(scratch.disc_count, THREADS) + ceil_div(scratch.points, THREADS), 1),
        THREADS, draw, scratch);
    queue.launch(plan_kernel, scratch.tile_blocks() + star_count(draw), THREADS,
                 draw.target.pyramid, scratch);
    queue.launch(order_kernel,
                 scratch.tile_blocks() + ceil_div(2 * scratch.points, THREADS * SLOTS_PER_THREAD),
                 THREADS, draw.target.pyramid, scratch);
    if constexpr (Style == LS_STYLE_LIGHT) {
      sum<LightWorkspace>(queue, draw.target, scratch);
    } else if (queue.has_large_shared) {
      sum<PhotoWorkspace>(queue, draw.target, scratch);
    } else {
      sum<SmallPhotoWorkspace>(queue, draw.target, scratch);
    }
  }

private:
  template <class Space>
  static void sum(const Queue& queue, const ls_target& target, const SplatScratch& scratch) {
    queue.launch_with_shared(sizeof(Space), sum_kernel<Space>, scratch.max_jobs(), Space::BLOCK,
                             target, scratch);
  }

  SplatScratch scratch_for(const Queue& queue, const ls_draw_args& draw, int channels) {
    Grid grid(draw.target.pyramid);
    int points = stamp_count(draw), disc_count = 2 * star_count(draw);
    // Enough for any likely frame. Past it, crowded tiles are split less finely.
    int max_extra_jobs = (2 * points + 256 * disc_count) / LOAD_PER_JOB;
    int max_split_tiles = at_most(grid.count, MAX_SPLIT_TILES);
    return {grid,
            points,
            disc_count,
            max_extra_jobs,
            tiles.take<TileBins>(grid.count, queue),
            jobs.take<TileJob>(grid.count + max_extra_jobs, queue),
            stamps.take<uint4>(2 * points, queue),
            coverages.take<uint32_t>(channels == 4 ? 2 * points : 0, queue),
            slots.take<Slot>(2 * points, queue),
            order.take<uint32_t>(2 * points, queue),
            discs.take<Disc>(disc_count, queue),
            disc_bits.take<uint64_t>(grid.count * WARP, queue),
            totals.take<Totals>(1, queue),
            splits.take<uint64_t>(max_split_tiles * channels * TILE * TILE, queue)};
  }

  Scratch tiles, jobs, stamps, coverages, slots, order, discs, disc_bits, totals, splits;
};

} // namespace ls
