// ls_collapse on the CPU: how the steps of shared/composite/pyramid.h are shared among threads.
#pragma once
#include <algorithm>

#include "../../shared/composite/pyramid.h"
#include "../pool.h"
#include "../simd.h"

namespace ls {

#if defined(__x86_64__)
// The steps, for as many of a row's columns as fill whole vectors. GCC would move the even and odd
// cells across the halves of each vector, which takes longer than the arithmetic.
namespace avx2 {

// Swaps a vector's second and third quarters.
LS_FOR_AVX2 inline __m256 in_order(__m256 cells) {
  return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(cells), 0xd8));
}

// halve_row of eight columns, not in order.
LS_FOR_AVX2 inline __m256 halve_rows(const float* at) {
  __m256 a = _mm256_loadu_ps(at - 1), b = _mm256_loadu_ps(at + 7);
  __m256 c = _mm256_loadu_ps(at + 1), d = _mm256_loadu_ps(at + 9);
  return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(c, d, 0xdd) +
         3.0f * (_mm256_shuffle_ps(a, b, 0xdd) + _mm256_shuffle_ps(c, d, 0x88));
}

LS_FOR_AVX2 inline int collapse_row(const Downsample step, int row) {
  const int y = 2 * row - 1;
  int column = 0;
  for (; column + 8 <= step.width; column += 8) {
    __m256 halves[6];
    LS_UNROLL
    for (int i = 0; i < 6; i++) {
      const float* at = step.finer + ((2 * y - 1 + i) * step.finer_stride + 2 * column - 2);
      if (i >= 2) prefetch(at, 4 * step.finer_stride);
      halves[i] = halve_rows(at);
    }
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      const __m256* own = halves + 2 * i;
      int cell = (y + i) * step.stride + column - 1;
      prefetch(step.own + cell, 2 * step.stride), prefetch(step.glow + cell, 2 * step.stride);
      __m256 finer = in_order(own[0] + own[3] + 3.0f * (own[1] + own[2])) * (1.0f / 16.0f);
      __m256 sum = _mm256_loadu_ps(step.own + cell) + finer;
      _mm256_storeu_ps(step.glow + cell, i == 0 || y < step.rows ? sum : _mm256_setzero_ps());
    }
  }
  return column;
}

LS_FOR_AVX2 inline int collapse_row(const Upsample step, int row) {
  int column = 0;
  for (; column + 8 <= step.width; column += 8) {
    const float* below = step.coarser + (row * step.coarser_stride + column - 1);
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      const float *near = below - (1 - i) * step.coarser_stride,
                  *far = below - i * step.coarser_stride;
      __m256 mixed[3];
      LS_UNROLL
      for (int x = -1; x <= 1; x++)
        mixed[x + 1] = 3.0f * _mm256_loadu_ps(near + x) + _mm256_loadu_ps(far + x);
      __m256 left = (3.0f * mixed[1] + mixed[0]) * (1.0f / 64.0f),
             right = (3.0f * mixed[1] + mixed[2]) * (1.0f / 64.0f);
      __m256 low = _mm256_unpacklo_ps(left, right), high = _mm256_unpackhi_ps(left, right);
      const __m256 above[] = {_mm256_permute2f128_ps(low, high, 0x20),
                              _mm256_permute2f128_ps(low, high, 0x31)};
      const int cell = (2 * row - 1 + i) * step.stride + 2 * column - 2;
      prefetch(step.light + cell, 2 * step.stride);
      LS_UNROLL
      for (int half = 0; half < 2; half++) {
        const int at = cell + 8 * half;
        _mm256_storeu_ps(step.light + at, above[half] +
                                              step.keep * _mm256_loadu_ps(step.light + at) +
                                              step.bloom * _mm256_loadu_ps(step.glow + at));
      }
    }
  }
  return column;
}

} // namespace avx2
#endif

// One level's step, for each plane that needs it. They are all of one size.
template <class Step> struct Steps {
  Step of[2 * CHANNELS<LS_STYLE_PHOTO>] = {};
  int count = 0;

  Steps(const ls_layers& layers, int level) {
    for (int index = 0; index < count_planes(layers); index++) {
      const Plane plane = plane_of(layers, index);
      if (Step::is_needed(plane, level)) of[count++] = Step::to(plane, level);
    }
  }
};

struct Collapser {
  static constexpr int TOP_CELLS = 20000; // too few to share out a step at a time

  Pool& pool;
  Simd simd;

  template <class Step> void run_row(const Step& step, int y) const {
    int done = 0;
#if defined(__x86_64__)
    if (simd.avx2()) done = avx2::collapse_row(step, y);
#endif
    simd.loop(step, done, step.width, y);
  }

  template <class Step> void each_plane(const Steps<Step>& steps) {
    constexpr int ROWS = 4;
    int bands = ceil_div(steps.of[0].height, ROWS);
    pool.run(steps.count * bands, [&](int job, int) {
      const Step& step = steps.of[job % steps.count];
      int first = job / steps.count * ROWS;
      for (int y = first; y < std::min(step.height, first + ROWS); y++) run_row(step, y);
    });
  }

  // The levels that are too small to split among jobs.
  void collapse_top(const ls_layers& layers, int from) {
    pool.run(count_planes(layers), [&](int index, int) {
      auto run = [&](const auto& step) {
        for (int y = 0; y < step.height; y++) run_row(step, y);
      };
      const Plane plane = plane_of(layers, index);
      for (int l = from; l <= last_glow(plane); l++) run(Downsample::to(plane, l));
      for (int l = layers.pyramid.levels - 2; l >= from; l--) run(Upsample::to(plane, l));
    });
  }

  void collapse(const ls_layers& layers) {
    if (count_planes(layers) == 0) return;
    const ls_pyramid& pyramid = layers.pyramid;
    int small = 1, top = pyramid.levels - 2;
    while (small <= top && pyramid.cells - first_cell(pyramid.level[small]) > TOP_CELLS) small++;
    for (int l = 1; l < small; l++) each_plane(Steps<Downsample>(layers, l));
    if (small <= top) collapse_top(layers, small);
    for (int l = small - 1; l >= 1; l--) each_plane(Steps<Upsample>(layers, l));
  }
};

} // namespace ls
