// The CPU library: how each stage's work is shared among threads.
#include "../shared/trace/sample.h"
#include "composite/finish.h"
#include "gaussians/bin.h"
#include "gaussians/blend.h"
#include "gaussians/project.h"
#include "guard.h"
#include "points/splatter.h"
#include "sort.h"
#include "train/blend_backward.h"
#include "train/loss.h"

struct ls_context {
  static constexpr int TOP_CELLS = 60000; // they take less time than waking the pool

  explicit ls_context(const ls_options& options)
      : pool(options.threads), simd{std::min(options.vectors, ls::widest_vectors())},
        splatter(pool, simd) {}

  void activate() {}
  void collapse(const ls_layers& layers) { ls::collapse(*this, layers); }
  const char* code_path() const {
    return simd.vectors == LS_AVX512 ? "AVX-512" : simd.avx2() ? "AVX2" : "portable";
  }

  template <class Work> void each(int count, const Work& work) {
    pool.run(ls::ceil_div(count, ITEMS_PER_JOB), [&](int job, int) {
      simd.loop(work, job * ITEMS_PER_JOB, std::min(count, (job + 1) * ITEMS_PER_JOB));
    });
  }

  template <class Work> void each(int width, int height, const Work& work) {
    int rows = ls::ceil_div(ITEMS_PER_JOB, std::max(width, 1));
    pool.run(ls::ceil_div(height, rows), [&](int job, int) {
      for (int y = job * rows; y < std::min(height, (job + 1) * rows); y++)
        simd.loop(work, 0, width, y);
    });
  }

  template <class Work> void each_batch(int width, int height, const Work& work) {
    constexpr int ROWS = 4;
    pool.run(ls::ceil_div(height, ROWS), [&](int job, int) {
      for (int y = job * ROWS; y < std::min(height, (job + 1) * ROWS); y++)
        simd.batches(work, width, y);
    });
  }

  template <int First, int Second, bool Plain> void finish(const ls_finish_args& args) {
    constexpr int ROWS = 4;
    int height = args.layers.pyramid.level[0].height;
    pool.run(ls::ceil_div(height, ROWS), [&](int job, int) {
      int first = job * ROWS, end = std::min(height, first + ROWS);
      for (int y = first; y < end; y++) ls::finish_row<First, Second, Plain>(simd, args, y);
      if (!args.bytes) return;
      ls::with_packer(ls::packing_of(args), [&](auto packer) {
        for (int y = first / packer.SIDE; y < end / packer.SIDE; y++)
          simd.loop(packer, 0, packer.args.width / packer.SIDE, y);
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
        simd.loop(step, 0, step.width, y);
    });
  }

  void collapse_top(const ls_layers& layers, int from) {
    pool.run(ls::count_planes(layers), [&](int index, int) {
      auto run = [&](const auto& step) {
        for (int y = 0; y < step.height; y++) simd.loop(step, 0, step.width, y);
      };
      const ls::Plane plane = ls::plane_of(layers, index);
      ls::collapse_top(plane, plane, from, run);
    });
  }

  void sample(const ls_sample_args& args) {
    int jobs_per_tile = ls::ceil_div(args.most_ranks, ITEMS_PER_JOB);
    std::atomic<uint32_t> found{0};
    pool.run(args.tiling.tile_count * jobs_per_tile, [&](int job, int) {
      int tile = job / jobs_per_tile, first = job % jobs_per_tile * ITEMS_PER_JOB;
      int end = std::min(first + ITEMS_PER_JOB, ls::tile_of(args.tiling, tile).ranks);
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

  template <int Degree, bool Deformed, class Args> void project(const Args& args) {
    ls::project_gaussians<Degree, Deformed>(pool, simd, args);
  }

  void bin(const ls_bin_args& args) { binner.bin(pool, args); }

  template <class Writer, class Args> void blend(const Args& args) {
    ls::blend_bins<Writer>(pool, simd, args);
  }

  void importance(const ls_importance_args& args) { ls::sum_importance(pool, simd, args); }

  void loss(const ls_loss_args& args) { ls::loss_by_tiles(pool, simd, args); }
  void blend_backward(const ls_blend_backward_args& args) { ls::unblend_bins(pool, simd, args); }

private:
  static constexpr int ITEMS_PER_JOB = 4096;
  ls::Pool pool;
  ls::Simd simd;
  ls::Splatter splatter;
  ls::Binner binner;
};

#include "../shared/exports.h"
