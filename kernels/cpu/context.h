// The CPU as a device: how each stage's work is shared among threads. The members that are only
// declared here are defined in units/, beside the stages that use them.
#pragma once
#include <algorithm>
#include <memory>

#include "../shared/exact.h"
#include "pool.h"
#include "simd.h"

namespace ls {
class Binner;
class Splatter;
struct HdrPass;
struct Route;
} // namespace ls

struct ls_context {
  explicit ls_context(const ls_options& options)
      : pool(options.threads), simd{ls::widest_vectors(options.vectors)} {}

  void activate() {}
  const char* code_path() const { return simd.name(); }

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

  void sample(const ls_sample_args& args);
  void sort(const ls_sort_args& args);

  void each(int count, const ls::Route& route);
  template <int Style> void splat(const ls_draw_args& draw);

  void each_batch(int pairs, int height, const ls::HdrPass& pass);
  void collapse(const ls_layers& layers);
  template <int First, int Second, bool Plain> void finish(const ls_finish_args& args);

  template <int Degree, bool Deformed, class Args> void project(const Args& args);
  void bin(const ls_bin_args& args);
  template <class Writer, class Args> void blend(const Args& args);
  void importance(const ls_importance_args& args);

  void loss(const ls_loss_args& args);
  void blend_backward(const ls_blend_backward_args& args);

private:
  static constexpr int ITEMS_PER_JOB = 4096;
  ls::Pool pool;
  ls::Simd simd;
  // Made at first use. Unlike a unique_ptr, these can be destroyed where their types are unknown.
  std::shared_ptr<ls::Splatter> splatter;
  std::shared_ptr<ls::Binner> binner;
};
