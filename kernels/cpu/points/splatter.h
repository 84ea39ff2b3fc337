// Splatting on the CPU, in two phases.
//   1. Each worker turns points into stamps and stars into discs, and adds them to its own bin for
//   every tile that they touch.
//   2. A job sums one tile in its worker's patch and stores it: see tile_sums.h.
#pragma once
#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "../pool.h"
#include "tile_sums.h"

namespace ls {

class Splatter {
public:
  Splatter(Pool& pool, Simd simd) : pool(pool), simd(simd), workers(size_t(pool.workers())) {}

  template <int Style> void splat(const ls_draw_args& draw) {
    constexpr int POINTS_PER_JOB = 4 * BATCH;
    const Grid grid(draw.target.pyramid);
    int points = stamp_count(draw), stars = star_count(draw);
    // Each job takes its share of both, so that all take about as long.
    int bin_jobs = std::max(ceil_div(points, POINTS_PER_JOB), ceil_div(stars, 16));
    discs.resize(2 * size_t(stars));
    store.reclaim();
    for (WorkerState& worker : workers) worker.has_binned = false;
    pool.run(bin_jobs, [&](int job, int thread) {
      WorkerState& worker = workers[size_t(thread)];
      if (!std::exchange(worker.has_binned, true)) {
        worker.bins.clear(grid);
        std::fill_n(worker.stamps.words[StampBatch::POWER + 3], BATCH, 0);
      }
      for (int star = job; star < stars; star += bin_jobs) bin_star(draw, grid, worker.bins, star);
      int end = std::min(points, (job + 1) * POINTS_PER_JOB);
      for (int first = job * POINTS_PER_JOB; first < end; first += BATCH)
        bin_batch<Style>(draw, grid, worker, first, std::min(BATCH, end - first));
    });
    filled.clear();
    for (const WorkerState& worker : workers) {
      if (worker.has_binned) filled.push_back(&worker.bins);
    }
    std::deque<SplitTile> splits;
    std::vector<TileJob> jobs = plan_jobs(grid, splits);
    const std::vector<size_t> runs = plan_runs(jobs);
    pool.run_in_order(int(runs.size()) - 1, [&](int run, int worker) {
      for (size_t i = runs[size_t(run)]; i < runs[size_t(run) + 1]; i++) {
        const TilePlace place = grid.place_of(draw.target.pyramid, jobs[i].tile);
        TileSums<CHANNELS<Style>>{simd, draw.target, filled, discs.data(), jobs[i], place}.sum(
            workers[size_t(worker)].patches);
      }
    });
  }

private:
  struct WorkerState {
    Patches patches;
    Batch batch;
    StampBatch stamps;
    Bins bins;
    bool has_binned;
  };

  void bin_star(const ls_draw_args& draw, const Grid& grid, Bins& bins, int star) {
    const Splat splat = star_splat(draw, star);
    for (int part = 0; part < 2; part++) {
      discs[size_t(2 * star + part)] = disc_of(draw, splat, part);
      bin_disc(draw, grid, bins, 2 * star + part);
    }
  }

  void bin_disc(const ls_draw_args& draw, const Grid& grid, Bins& bins, int index) {
    Disc& disc = discs[size_t(index)];
    if (disc.side == 0) return;
    int32_t weights[TILE], total = 0;
    for (int row = 0; row < disc.side; row++) {
      for (int first = 0; first < disc.side; first += TILE) {
        int count = std::min(TILE, disc.side - first);
        disc_row_weights(simd, disc, row, first, count, weights);
        for (int i = 0; i < count; i++) total += weights[i];
      }
    }
    normalise(disc, total);
    Box box = drawn_box(disc, draw.target.pyramid.level[disc.level]);
    for (int row = Grid::holding(box.top); row <= Grid::holding(box.bottom); row++) {
      for (int column = Grid::holding(box.left); column <= Grid::holding(box.right); column++)
        bins.add_disc(grid.at(disc.level, column, row), index);
    }
  }

  template <int Style>
  void bin_batch(const ls_draw_args& draw, const Grid& grid, WorkerState& worker, int first,
                 int count) {
    const ls_point_buffers& all = draw.body;
    auto from_first = [&](auto* planes) { return planes ? planes + first : nullptr; };
    ls_point_buffers points{{from_first(all.cloud.planes), all.cloud.count},
                            from_first(all.routes),
                            from_first(all.partners)};
    BatchInputs padded;
    if (count < BATCH) {
      padded.copy(padded.planes, all.cloud.planes, all.cloud.count, first, count);
      padded.copy(padded.routes, all.routes, all.cloud.count, first, count);
      padded.copy(padded.partners, all.partners, all.cloud.count, first, count);
      points = padded.buffers();
    }
    BatchSteps{simd, draw, points, worker.batch}.apply_all<Style>();
    bin_stamps<Style, Bins::FINE>(draw, grid, worker, count);
    if (worker.stamps.has_coarse) bin_stamps<Style, Bins::COARSE>(draw, grid, worker, count);
  }

  template <int Style, Bins::Kind Kind>
  void bin_stamps(const ls_draw_args& draw, const Grid& grid, WorkerState& worker, int count) {
    simd.call(MakeStamps<Style, Kind == Bins::COARSE>{&draw, &grid, worker.bins.upcoming()},
              &worker.batch, &worker.stamps);
    (simd.avx2() ? avx2::transpose : portable::transpose)(worker.stamps);
    worker.bins.add_stamps(Kind, worker.stamps, count, grid, store);
  }

  // The longest jobs come first, and the rest keep their order, which is that of memory.
  std::vector<TileJob> plan_jobs(const Grid& grid, std::deque<SplitTile>& splits) const {
    std::vector<int> loads(size_t(grid.count));
    int total = 0;
    for (const Bins* bins : filled) {
      for (size_t tile = 0; tile < loads.size(); tile++)
        loads[tile] += bins->loads[tile], total += bins->loads[tile];
    }
    // Adding up the parts of a tile costs too, so only one that would hold up the rest is split.
    const int most = std::max(total / (2 * pool.workers() - 1), 256);
    std::vector<TileJob> jobs;
    for (int tile = 0; tile < grid.count; tile++) {
      int load = loads[size_t(tile)];
      int parts = std::max(ceil_div(load, most), 1);
      SplitTile* split = parts > 1 ? &splits.emplace_back() : nullptr;
      for (int part = 0; part < parts; part++) jobs.push_back({tile, load, part, parts, split});
    }
    std::stable_partition(jobs.begin(), jobs.end(),
                          [&](const TileJob& job) { return job.load > std::max(most / 4, 128); });
    return jobs;
  }

  // Where each run of jobs starts, and the last one ends. Tiles side by side share cache lines, so
  // a worker takes several.
  static std::vector<size_t> plan_runs(const std::vector<TileJob>& jobs) {
    constexpr int LOAD_OF_STORING = 16, LOAD_PER_RUN = 192;
    std::vector<size_t> starts{0};
    int load = 0;
    for (size_t end = 1; end <= jobs.size(); end++) {
      load += jobs[end - 1].load + LOAD_OF_STORING;
      if (load >= LOAD_PER_RUN || end == jobs.size()) starts.push_back(end), load = 0;
    }
    return starts;
  }

  Pool& pool;
  Simd simd;
  std::vector<WorkerState> workers;
  ChunkStore store;
  std::vector<const Bins*> filled; // those of the workers that took part
  std::vector<Disc> discs;         // two per star
};

} // namespace ls
