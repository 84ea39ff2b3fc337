// A splat's launches, and the scratch that they work in.
#pragma once
#include "filing.cuh"
#include "launch.cuh"
#include "ordering.cuh"
#include "summing.cuh"

namespace ls {

class Splatter {
public:
  template <int Style> void splat(const Queue& queue, const ls_draw_args& draw) {
    Files files = files_for(queue, draw, CHANNELS<Style>);
    queue.launch(file_kernel<Style>,
                 at_least(ceil_div(files.disc_count, THREADS) + ceil_div(files.points, THREADS), 1),
                 THREADS, draw, files);
    queue.launch(plan_kernel, files.tile_blocks() + draw.stars.cloud.count, THREADS,
                 draw.target.pyramid, files);
    queue.launch(order_kernel,
                 files.tile_blocks() + ceil_div(2 * files.points, THREADS * TICKETS_PER_THREAD),
                 THREADS, draw.target.pyramid, files);
    queue.launch_sharing(sizeof(Workspace<CHANNELS<Style>>), sum_kernel<CHANNELS<Style>>,
                         files.most_jobs(), THREADS, draw.target, files);
  }

private:
  Files files_for(const Queue& queue, const ls_draw_args& draw, int channels) {
    Grid grid(draw.target.pyramid);
    int points = draw.body.cloud.count, disc_count = 2 * draw.stars.cloud.count;
    // Enough for any likely frame. Past it, crowded tiles are split less finely.
    int most_extra_jobs = (2 * points + 256 * disc_count) / LOAD_PER_JOB;
    int most_crowds = at_most(grid.count, MOST_CROWDS);
    return {grid,
            points,
            disc_count,
            most_extra_jobs,
            tiles.take<TileFile>(grid.count, queue),
            briefs.take<Brief>(grid.count + most_extra_jobs, queue),
            stamps.take<uint4>(2 * points, queue),
            coverages.take<uint32_t>(channels == 4 ? 2 * points : 0, queue),
            tickets.take<Ticket>(2 * points, queue),
            order.take<uint32_t>(2 * points, queue),
            discs.take<Disc>(disc_count, queue),
            disc_bits.take<uint64_t>(grid.count * WARP, queue),
            totals.take<Totals>(1, queue),
            crowds.take<uint64_t>(most_crowds * channels * TILE * TILE, queue)};
  }

  Scratch tiles, briefs, stamps, coverages, tickets, order, discs, disc_bits, totals, crowds;
};

} // namespace ls
