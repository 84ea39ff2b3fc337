// The CPU library: how each stage's work is shared among threads.
#include "../shared/sample.h"
#include "splatter.h"

struct ls_context {
  static constexpr bool SPARES_STORES = false; // a branch would stop the loop from vectorising

  explicit ls_context(const ls_options& options)
      : pool(options.threads), lanes{!options.portable && ls::cpu_has_avx2()},
        splatter(pool, lanes) {}

  void activate() {}
  const char* code_path() const { return lanes.avx2 ? "AVX2" : "portable"; }

  template <class Work> void each(int count, const Work& work) {
    pool.run(ls::ceil_div(count, ITEMS_PER_JOB), [&](int job, int) {
      lanes.loop(work, job * ITEMS_PER_JOB, std::min(count, (job + 1) * ITEMS_PER_JOB));
    });
  }

  template <class Work> void each(int width, int height, const Work& work) {
    int rows = ls::ceil_div(ITEMS_PER_JOB, std::max(width, 1));
    pool.run(ls::ceil_div(height, rows), [&](int job, int) {
      for (int y = job * rows; y < std::min(height, (job + 1) * rows); y++)
        lanes.loop(work, 0, width, y);
    });
  }

  void sample(const ls_sample_args& args) {
    int jobs_per_tile = ls::ceil_div(args.most_ranks, ITEMS_PER_JOB);
    std::atomic<uint32_t> found{0};
    pool.run(args.tiling.tile_count * jobs_per_tile, [&](int job, int) {
      int tile = job / jobs_per_tile, first = job % jobs_per_tile * ITEMS_PER_JOB;
      int end = std::min(first + ITEMS_PER_JOB, args.tiling.tiles[tile].ranks);
      uint64_t keys[ITEMS_PER_JOB];
      uint32_t count = 0;
      for (int rank = first; rank < end; rank++) {
        keys[count] = ls::key_of(args, tile, rank);
        count += keys[count] != ls::NOT_CHOSEN;
      }
      uint32_t start = found.fetch_add(count);
      if (start + count <= uint32_t(args.capacity)) std::copy_n(keys, count, args.keys + start);
    });
    *args.found = found;
  }

  // Sorts a run per worker, then merges them in pairs.
  void sort(const ls_sort_args& args) {
    int runs = pool.workers();
    auto start = [&](int run) { return int64_t(args.count) * std::min(run, runs) / runs; };
    pool.run(runs,
             [&](int run, int) { std::sort(args.keys + start(run), args.keys + start(run + 1)); });
    for (int span = 1; span < runs; span *= 2) {
      pool.run(ls::ceil_div(runs, 2 * span), [&](int pair, int) {
        int64_t first = start(2 * pair * span), middle = start((2 * pair + 1) * span),
                end = start((2 * pair + 2) * span);
        std::merge(args.keys + first, args.keys + middle, args.keys + middle, args.keys + end,
                   args.spare + first);
        std::copy(args.spare + first, args.spare + end, args.keys + first);
      });
    }
  }

  template <int Style> void splat(const ls_draw_args& draw) { splatter.splat<Style>(draw); }
  void discs(const ls_draw_args& draw) { splatter.discs(draw); }

private:
  static constexpr int ITEMS_PER_JOB = 4096;
  ls::Pool pool;
  ls::Lanes lanes;
  ls::Splatter splatter;
};

#include "../shared/exports.h"
