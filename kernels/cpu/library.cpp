// The CPU library: how each stage's work is shared among threads.
#include "../shared/sample.h"
#include "capture/blender.h"
#include "finisher.h"
#include "guard.h"
#include "sorter.h"
#include "splatter.h"

struct ls_context {
  static constexpr int TOP_CELLS = 60000; // they take less time than waking the pool

  explicit ls_context(const ls_options& options)
      : pool(options.threads), lanes{std::min(options.vectors, ls::widest_vectors())},
        splatter(pool, lanes), blender(pool, lanes) {}

  void activate() {}
  void join() {}
  const char* code_path() const {
    return lanes.vectors == LS_AVX512 ? "AVX-512" : lanes.avx2() ? "AVX2" : "portable";
  }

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

  template <int First, int Second, bool Plain> void finish(const ls_finish_args& args) {
    constexpr int ROWS = 4;
    int height = args.layers.pyramid.level[0].height;
    pool.run(ls::ceil_div(height, ROWS), [&](int job, int) {
      int first = job * ROWS, end = std::min(height, first + ROWS);
      for (int y = first; y < end; y++) ls::finish_row<First, Second, Plain>(lanes, args, y);
      if (!args.bytes) return;
      ls::with_packer(ls::packing_of(args), [&](auto packer) {
        for (int y = first / packer.SIDE; y < end / packer.SIDE; y++)
          lanes.loop(packer, 0, packer.args.width / packer.SIDE, y);
      });
    });
  }

  template <class Step> void each_plane(const ls::Steps<Step>& steps) {
    constexpr int ROWS = 8;
    int bands = ls::ceil_div(steps.of[0].height, ROWS);
    pool.run(steps.count * bands, [&](int job, int) {
      const Step& step = steps.of[job / bands];
      int first = job % bands * ROWS;
      for (int y = first; y < std::min(step.height, first + ROWS); y++)
        lanes.loop(step, 0, step.width, y);
    });
  }

  void round_the_top(const ls_layers& layers, int from) {
    pool.run(ls::count_planes(layers), [&](int index, int) {
      auto run = [&](const auto& step) {
        for (int y = 0; y < step.height; y++) lanes.loop(step, 0, step.width, y);
      };
      const ls::Plane plane = ls::plane_of(layers, index);
      ls::round_the_top(plane, plane, from, run);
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

  void sort(const ls_sort_args& args) { ls::sort_keys(pool, args); }

  template <int Style> void splat(const ls_draw_args& draw) { splatter.splat<Style>(draw); }
  void blend(const ls_blend_args& args) { blender.blend(args); }

private:
  static constexpr int ITEMS_PER_JOB = 4096;
  ls::Pool pool;
  ls::Lanes lanes;
  ls::Splatter splatter;
  ls::Blender blender;
};

#include "../shared/exports.h"
