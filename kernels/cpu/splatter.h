// Splatting on the CPU, in two phases.
//   1. Each worker turns batches of points into stamps, and files them in its own bin per tile.
//   2. A job sums one tile's stamps into a private patch that stays in cache, then adds the patch
//      to the pyramid a row at a time, under that row's lock. A crowded tile is several jobs.
#pragma once
#include <algorithm>
#include <array>

#include "../shared/disc.h"
#include "batch.h"
#include "pool.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ls {

constexpr int TILE = 64;
constexpr int PATCH = TILE + TAPS - 1;

struct alignas(64) Patch {
  uint64_t cells[PATCH][PATCH][4];
};

// Filed stamps hold their place within the tile.
inline void add_stamps_portable(Patch& patch, const Stamp* stamp, const Stamp* end) {
  for (; stamp < end; stamp++) {
    uint32_t across[TAPS * 4];
    LS_UNROLL
    for (int i = 0; i < TAPS * 4; i++) across[i] = stamp->power[i % 4] * tap(stamp->across, i / 4);
    for (int row = 0; row < TAPS; row++) {
      uint64_t* words = &patch.cells[0][0][0] + 4 * ((stamp->y + row) * PATCH + stamp->x);
      uint32_t down = tap(stamp->down, row);
      for (int i = 0; i < TAPS * 4; i++) words[i] += uint64_t(across[i]) * down;
    }
  }
}

#if defined(__x86_64__)
LS_AVX2 inline void add_stamps_avx2(Patch& patch, const Stamp* stamp, const Stamp* end) {
  for (; stamp < end; stamp++) {
    __m256i power =
        _mm256_cvtepu32_epi64(_mm_loadu_si128(reinterpret_cast<const __m128i*>(stamp->power)));
    __m256i across[TAPS];
    LS_UNROLL
    for (int i = 0; i < TAPS; i++)
      across[i] = _mm256_mul_epu32(power, _mm256_set1_epi32(int(tap(stamp->across, i))));
    __m256i* corner = reinterpret_cast<__m256i*>(patch.cells[stamp->y][stamp->x]);
    uint32_t rows = stamp->down;
    LS_UNROLL
    for (int row = 0; row < TAPS; row++) {
      __m256i down = _mm256_set1_epi32(int(tap(rows, row)));
      __m256i* cells = corner + row * PATCH;
      LS_UNROLL
      for (int i = 0; i < TAPS; i++)
        cells[i] = _mm256_add_epi64(cells[i], _mm256_mul_epu32(across[i], down));
    }
  }
}
#else
constexpr auto add_stamps_avx2 = add_stamps_portable;
#endif

class Splatter {
public:
  Splatter(Pool& pool, Lanes lanes) : pool(pool), lanes(lanes), desks(size_t(pool.workers())) {}

  template <int Style> void splat(const ls_draw_args& draw) {
    lay_tiles(draw.pyramid);
    constexpr int POINTS_PER_JOB = 16 * BATCH;
    pool.run(ceil_div(draw.cloud.count, POINTS_PER_JOB), [&](int job, int worker) {
      int end = std::min(draw.cloud.count, (job + 1) * POINTS_PER_JOB);
      for (int first = job * POINTS_PER_JOB; first < end; first += BATCH) {
        file_batch<Style>(draw, desks[size_t(worker)], first, std::min(BATCH, end - first));
      }
    });
    std::vector<TileJob> jobs = plan_jobs(draw.pyramid);
    pool.run(int(jobs.size()), [&](int job, int worker) {
      sum_tile<CHANNELS<Style>>(draw, jobs[size_t(job)], desks[size_t(worker)].patch);
    });
  }

  void discs(const ls_draw_args& draw) {
    pool.run(draw.cloud.count, [&](int star, int worker) {
      for (int part = 0; part < 2; part++)
        add_disc(draw, disc_of(draw, star, part), desks[size_t(worker)].weights);
    });
  }

private:
  struct Desk {
    Patch patch{}; // zero between jobs
    std::vector<std::vector<Stamp>> bins;
    std::vector<int32_t> weights;
  };

  struct Tiles {
    int first, across, down;
  };

  struct TileJob {
    int level, column, row;
    size_t bin, part, parts;
  };

  struct WeighDisc {
    Disc disc;
    int32_t* weights;
    LS_SHARED void operator()(int column, int row) const {
      weights[row * disc.side + column] = disc_weight(disc, column, row);
    }
  };

  void lay_tiles(const ls_pyramid& pyramid) {
    int count = 0;
    for (int l = 0; l < pyramid.levels; l++) {
      const ls_level& level = pyramid.level[l];
      tiles[l] = {count, ceil_div(level.width + 2 * LS_PAD, TILE),
                  ceil_div(level.height + 2 * LS_PAD, TILE)};
      count += tiles[l].across * tiles[l].down;
    }
    for (Desk& desk : desks) {
      desk.bins.resize(size_t(count));
      for (std::vector<Stamp>& bin : desk.bins) {
        // A bin gives back what it no longer uses, or a moving crowd would grow them all.
        if (bin.capacity() > 8 * bin.size() + 2048) bin = std::vector<Stamp>();
        bin.clear();
      }
    }
  }

  template <int Style> void file_batch(const ls_draw_args& draw, Desk& desk, int first, int count) {
    Batch batch;
    batch.fill<Style>(lanes, draw, first, count);
    auto file = [&](Stamp stamp, int level) {
      if (!shows(stamp, draw.pyramid.level[level])) return;
      unsigned x = unsigned(stamp.x + LS_PAD), y = unsigned(stamp.y + LS_PAD);
      stamp.x = int32_t(x % TILE);
      stamp.y = int32_t(y % TILE);
      desk.bins[size_t(tiles[level].first + int(y / TILE) * tiles[level].across) + x / TILE]
          .push_back(stamp);
    };
    for (int i = 0; i < count; i++) file(batch.fine.get(i), batch.level[i]);
    for (int i = 0; i < count; i++) file(batch.coarse.get(i), batch.level[i] + 1);
  }

  // Coarse levels come first: their jobs are the longest.
  std::vector<TileJob> plan_jobs(const ls_pyramid& pyramid) const {
    constexpr size_t STAMPS_PER_JOB = 8192;
    std::vector<TileJob> jobs;
    for (int l = pyramid.levels - 1; l >= 0; l--) {
      for (int tile = 0; tile < tiles[l].across * tiles[l].down; tile++) {
        size_t bin = size_t(tiles[l].first + tile), stamps = 0;
        for (const Desk& desk : desks) stamps += desk.bins[bin].size();
        size_t parts = (stamps + STAMPS_PER_JOB - 1) / STAMPS_PER_JOB;
        for (size_t part = 0; part < parts; part++) {
          jobs.push_back({l, tile % tiles[l].across, tile / tiles[l].across, bin, part, parts});
        }
      }
    }
    return jobs;
  }

  template <int Channels>
  void sum_tile(const ls_draw_args& draw, const TileJob& job, Patch& patch) {
    for (const Desk& desk : desks) {
      const std::vector<Stamp>& bin = desk.bins[job.bin];
      (lanes.avx2 ? add_stamps_avx2
                  : add_stamps_portable)(patch, bin.data() + bin.size() * job.part / job.parts,
                                         bin.data() + bin.size() * (job.part + 1) / job.parts);
    }
    const ls_level& level = draw.pyramid.level[job.level];
    int left = job.column * TILE - LS_PAD, top = job.row * TILE - LS_PAD;
    int columns = std::min(PATCH, level.width + LS_PAD - left);
    for (int row = 0; row < std::min(PATCH, level.height + LS_PAD - top); row++) {
      uint64_t* sums = draw.sums + int64_t(cell_at(level, left, top + row)) * Channels;
      {
        std::lock_guard lock(row_lock(job.level, top + row));
        for (int column = 0; column < columns; column++) {
          for (int channel = 0; channel < Channels; channel++) {
            sums[column * Channels + channel] += patch.cells[row][column][channel];
          }
        }
      }
      memset(patch.cells[row], 0, sizeof patch.cells[row]);
    }
  }

  void add_disc(const ls_draw_args& draw, const Disc& disc, std::vector<int32_t>& weights) {
    weights.resize(size_t(disc.side * disc.side));
    for (int row = 0; row < disc.side; row++)
      lanes.loop(WeighDisc{disc, weights.data()}, 0, disc.side, row);
    int32_t total = 0;
    for (int32_t weight : weights) total += weight;
    Vec3 power = disc_power_per_weight(disc, total);
    const ls_level& level = draw.pyramid.level[disc.level];
    for (int row = 0; row < disc.side; row++) {
      if (!within_reach(disc.top + row, level.height)) continue;
      std::lock_guard lock(row_lock(disc.level, disc.top + row));
      for (int column = 0; column < disc.side; column++) {
        int32_t weight = weights[size_t(row * disc.side + column)];
        if (weight == 0 || !within_reach(disc.left + column, level.width)) continue;
        uint64_t* sums =
            draw.sums + int64_t(cell_at(level, disc.left + column, disc.top + row)) * 3;
        sums[0] += disc_addend(power.x, weight);
        sums[1] += disc_addend(power.y, weight);
        sums[2] += disc_addend(power.z, weight);
      }
    }
  }

  std::mutex& row_lock(int level, int y) {
    return locks[size_t(y + LS_PAD + 97 * level) % locks.size()].mutex;
  }

  struct alignas(64) Lock {
    std::mutex mutex;
  };

  Pool& pool;
  Lanes lanes;
  std::vector<Desk> desks;
  Tiles tiles[LS_MAX_LEVELS]{};
  std::array<Lock, 1024> locks;
};

} // namespace ls
