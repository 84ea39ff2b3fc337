// Splatting on the CPU, in two phases.
//   1. Each worker turns points into stamps and stars into discs, and adds them to its own bin for
//   every tile that they touch.
//   2. A job sums one tile in its worker's patch and stores it. A crowded tile is split into
//      jobs, which add up their patches, and the last to end stores the total.
#pragma once
#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "../pool.h"
#include "batch.h"

namespace ls {

class Splatter {
public:
  Splatter(Pool& pool, Simd simd) : pool(pool), simd(simd), workers(size_t(pool.workers())) {}

  template <int Style> void splat(const ls_draw_args& draw) {
    constexpr int POINTS_PER_JOB = 8 * BATCH, STARS_PER_JOB = 16;
    const Grid grid(draw.target.pyramid);
    int points = stamp_count(draw), stars = star_count(draw);
    int star_jobs = ceil_div(stars, STARS_PER_JOB);
    discs.resize(2 * size_t(stars));
    pool.run(int(workers.size()), [&](int job, int) { empty_bins(workers[size_t(job)], grid); });
    pool.run(star_jobs + ceil_div(points, POINTS_PER_JOB), [&](int job, int thread) {
      WorkerState& worker = workers[size_t(thread)];
      if (job < star_jobs) {
        for (int i = 2 * job * STARS_PER_JOB; i < 2 * std::min(stars, (job + 1) * STARS_PER_JOB);
             i++)
          bin_disc(draw, grid, worker, i);
        return;
      }
      int first = (job - star_jobs) * POINTS_PER_JOB,
          end = std::min(points, first + POINTS_PER_JOB);
      for (; first < end; first += BATCH)
        bin_batch<Style>(draw, grid, worker, first, std::min(BATCH, end - first));
    });
    std::deque<SplitTile> splits;
    std::vector<TileJob> jobs = plan_jobs(grid, splits);
    pool.run_in_order(int(jobs.size()), [&](int job, int worker) {
      sum_tile<CHANNELS<Style>>(draw.target, grid, jobs[size_t(job)],
                                workers[size_t(worker)].patch);
    });
  }

private:
  struct Bin {
    std::vector<BinnedStamp> fine, coarse;
    std::vector<int> discs;
  };

  struct WorkerState {
    Patch patch{}; // zero between jobs
    std::vector<Bin> bins;
  };

  struct SplitTile {
    std::mutex mutex;
    std::unique_ptr<Patch> total;
    int jobs_ended = 0;
  };

  struct TileJob {
    int tile, load, part, parts;
    SplitTile* split;
  };

  struct DiscWeights {
    Disc disc;
    int32_t* weights;
    int first;
    LS_SHARED void operator()(int column, int row) const {
      weights[column - first] = disc_weight(disc, column, row);
    }
  };

  static void empty_bins(WorkerState& worker, const Grid& grid) {
    // A bin frees what it no longer uses, or a moving cluster of points would grow them all.
    auto empty = [](auto& items) {
      if (items.capacity() > 8 * items.size() + 512) items = std::decay_t<decltype(items)>();
      items.clear();
    };
    // A small layer leaves the rest of the frame's bins as they are, to be used again.
    worker.bins.resize(std::max(worker.bins.size(), size_t(grid.count)));
    for (int tile = 0; tile < grid.count; tile++) {
      Bin& bin = worker.bins[size_t(tile)];
      empty(bin.fine);
      empty(bin.coarse);
      empty(bin.discs);
    }
  }

  // Rounds up to whole vectors, since a loop's scalar tail is slow.
  void disc_row_weights(const Disc& disc, int row, int first, int count, int32_t* weights) const {
    simd.loop(DiscWeights{disc, weights, first}, first, first + 8 * ceil_div(count, 8), row);
  }

  void bin_disc(const ls_draw_args& draw, const Grid& grid, WorkerState& worker, int index) {
    Disc& disc = discs[size_t(index)] = disc_of(draw, index / 2, index % 2);
    if (disc.side == 0) return;
    int32_t weights[TILE], total = 0;
    for (int row = 0; row < disc.side; row++) {
      for (int first = 0; first < disc.side; first += TILE) {
        int count = std::min(TILE, disc.side - first);
        disc_row_weights(disc, row, first, count, weights);
        for (int i = 0; i < count; i++) total += weights[i];
      }
    }
    normalise(disc, total);
    Box box = drawn_box(disc, draw.target.pyramid.level[disc.level]);
    for (int row = Grid::holding(box.top); row <= Grid::holding(box.bottom); row++) {
      for (int column = Grid::holding(box.left); column <= Grid::holding(box.right); column++)
        worker.bins[size_t(grid.at(disc.level, column, row))].discs.push_back(index);
    }
  }

  template <int Style>
  void bin_batch(const ls_draw_args& draw, const Grid& grid, WorkerState& worker, int first,
                 int count) {
    Batch batch;
    batch.fill<Style>(simd, draw, first, count);
    simd.loop_restrict(StampBatch<Style, false>{}, count, &draw, &batch);
    bin_stamps<&Bin::fine>(grid, worker.bins.data(), batch.stamps, count);
    if (std::accumulate(batch.coarse_share, batch.coarse_share + count, 0u, std::bit_or()) == 0)
      return;
    simd.loop_restrict(StampBatch<Style, true>{}, count, &draw, &batch);
    bin_stamps<&Bin::coarse>(grid, worker.bins.data(), batch.stamps, count);
  }

  template <auto Kind>
  static void bin_stamps(const Grid& grid, Bin* bins, const Batch::Stamps& stamps, int count) {
    for (int i = 0; i < count; i++) {
      uint32_t address = stamps.address[i];
      if (!(address & SHOWS)) continue;
      int level = address >> 16 & 255;
      Bin* bin = bins + grid.at(level, address & 255, address >> 8 & 255);
      prefetch(&(bin->*Kind).emplace_back(stamps.get(i)), 16);
      if (!(address & (CROSSES_RIGHT | CROSSES_DOWN))) continue;
      auto again = [&](int right, int down) {
        auto& binned = bin[right + down * grid.across[level]].*Kind;
        binned.push_back(stamps.get(i));
        binned.back().corner -= uint32_t(TILE * (right + down * Patch::PITCH));
      };
      if (address & CROSSES_RIGHT) again(1, 0);
      if (address & CROSSES_DOWN) again(0, 1);
      if ((address & CROSSES_RIGHT) && (address & CROSSES_DOWN)) again(1, 1);
    }
  }

  // The longest jobs come first, and the rest keep their order, which is that of memory.
  std::vector<TileJob> plan_jobs(const Grid& grid, std::deque<SplitTile>& splits) const {
    constexpr int LOAD_PER_JOB = 16384, LOAD_OF_A_DISC = 64;
    std::vector<int> loads(size_t(grid.count));
    for (const WorkerState& worker : workers) {
      for (size_t tile = 0; tile < loads.size(); tile++) {
        const Bin& bin = worker.bins[tile];
        loads[tile] += int(bin.fine.size() + bin.coarse.size() + LOAD_OF_A_DISC * bin.discs.size());
      }
    }
    std::vector<TileJob> jobs;
    for (int tile = 0; tile < grid.count; tile++) {
      int load = loads[size_t(tile)];
      int parts = clamp(ceil_div(load, LOAD_PER_JOB), 1, 4 * pool.workers() - 3);
      SplitTile* split = parts > 1 ? &splits.emplace_back() : nullptr;
      if (split) split->total = std::make_unique<Patch>();
      for (int part = 0; part < parts; part++) jobs.push_back({tile, load, part, parts, split});
    }
    std::stable_partition(jobs.begin(), jobs.end(),
                          [](const TileJob& job) { return job.load > LOAD_PER_JOB / 4; });
    return jobs;
  }

  template <int Channels>
  void sum_tile(const ls_target& target, const Grid& grid, const TileJob& job, Patch& patch) const {
    if (job.load == 0 && adds_in_place(target)) return;
    TilePlace place = grid.place_of(target.pyramid, job.tile);
    const ls_level& level = target.pyramid.level[place.level];
    auto share_of = [&](const auto& items) {
      size_t part = size_t(job.part), parts = size_t(job.parts);
      return std::pair(items.data() + items.size() * part / parts,
                       items.data() + items.size() * (part + 1) / parts);
    };
    for (const WorkerState& worker : workers) {
      const Bin& bin = worker.bins[size_t(job.tile)];
      auto [fine, fine_end] = share_of(bin.fine);
      (simd.avx2() ? avx2::add_stamps<0> : portable::add_stamps<0>)(patch, fine, fine_end);
      auto [coarse, coarse_end] = share_of(bin.coarse);
      (simd.avx2() ? avx2::add_stamps<1> : portable::add_stamps<1>)(patch, coarse, coarse_end);
      for (auto [disc, end] = share_of(bin.discs); disc < end; disc++)
        add_disc(patch, discs[size_t(*disc)], level, place);
    }
    if (!job.split) return store_tile<Channels>(target, place, patch, job.load == 0);

    std::lock_guard lock(job.split->mutex);
    uint64_t *own = &patch.cells[0][0], *total = &job.split->total->cells[0][0];
    for (size_t i = 0; i < sizeof patch.cells / sizeof *own; i++)
      total[i] += std::exchange(own[i], 0);
    if (++job.split->jobs_ended == job.parts)
      store_tile<Channels>(target, place, *job.split->total, false);
  }

  void add_disc(Patch& patch, const Disc& disc, const ls_level& level,
                const TilePlace& place) const {
    Box box = drawn_box(disc, level);
    int left = std::max(box.left, place.left);
    int count = std::min(box.right + 1, place.left + TILE) - left;
    int32_t weights[TILE];
    for (int y = std::max(box.top, place.top); y < std::min(box.bottom + 1, place.top + TILE);
         y++) {
      disc_row_weights(disc, y - disc.top, left - disc.left, count, weights);
      (simd.avx2() ? avx2::add_disc_row : portable::add_disc_row)(
          patch, Patch::index(left - place.left, y - place.top), disc.power, weights, count);
    }
  }

  // A tile's rows are too short for the hardware prefetcher, and each would stall on its first
  // store.
  template <int Channels, class T>
  static LS_SHARED void prefetch_row(const T* planes, int plane, int cell) {
    for (int channel = 0; planes && channel < Channels; channel++) {
      LS_UNROLL
      for (int x = 0; x <= TILE; x += 64 / int(sizeof(T)))
        prefetch(planes, channel * plane + cell + x);
    }
  }

  template <int Channels>
  void store_tile(const ls_target& target, const TilePlace& place, Patch& patch, bool dark) const {
    int plane = target.pyramid.cells;
    const ls_level& level = target.pyramid.level[place.level];
    constexpr int AHEAD = 4;
    for (int y = -AHEAD; y < place.height; y++) {
      int cell = cell_at(level, place.left, place.top + y);
      if (y + AHEAD < place.height) {
        prefetch_row<Channels>(target.light, plane, cell + AHEAD * level.stride);
        prefetch_row<Channels>(target.sums, plane, cell + AHEAD * level.stride);
      }
      if (y < 0) continue;
      int first = Patch::index(0, y);
      if (needs_sums(target)) {
        for (int channel = 0; channel < Channels; channel++) {
          for (int x = 0; x < place.width; x++)
            store_sum(target, channel, cell + x, std::exchange(patch.cells[first + x][channel], 0));
        }
      } else if (dark) {
        for (int channel = 0; channel < Channels; channel++)
          std::fill_n(target.light + channel * plane + cell, place.width, 0.0f);
      } else {
        (simd.avx2() ? avx2::drain_light<Channels>
                     : portable::drain_light<Channels>)(patch, first, place.width,
                                                        target.light + cell, plane);
      }
    }
  }

  Pool& pool;
  Simd simd;
  std::vector<WorkerState> workers;
  std::vector<Disc> discs; // two per star
};

} // namespace ls
