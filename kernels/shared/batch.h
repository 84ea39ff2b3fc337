// For work that takes N items of a row at a time, one step after another, so that a CPU can
// vectorise each step that reads no scattered memory. On a GPU, N is 1.
#pragma once
#include <type_traits>

#include "exact.h"

namespace ls {

// For a large lambda, which GCC may leave out of line, where it is not vectorised.
#ifdef __CUDACC__
#define LS_INLINE
#else
#define LS_INLINE __attribute__((always_inline))
#endif

template <int N, class Step> LS_SHARED void each_lane(const Step& step) {
  for (int lane = 0; lane < N; lane++) step(lane);
}

// The same as a loop's header, for lanes that share no memory where the compiler cannot tell.
#ifdef __CUDACC__
#define LS_EACH_LANE(i) for (int i = 0; i < N; i++)
#elif defined(__clang__)
#define LS_EACH_LANE(i) _Pragma("clang loop vectorize(assume_safety)") for (int i = 0; i < N; i++)
#else
#define LS_EACH_LANE(i) _Pragma("GCC ivdep") for (int i = 0; i < N; i++)
#endif

// For a short loop of that kind, which a CPU's compiler would unroll before it could vectorise it.
#ifdef __CUDACC__
#define LS_VECTORISE LS_UNROLL_ON_GPU
#elif defined(__clang__)
#define LS_VECTORISE _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define LS_VECTORISE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

// On a CPU, prefetches a later item, which need not exist.
template <class T>
LS_SHARED void prefetch([[maybe_unused]] const T* item, [[maybe_unused]] int items) {
#ifndef __CUDACC__
  __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(item) + uintptr_t(items) * sizeof(T)));
#endif
}

// The same for `N` items.
template <int N, class T> LS_SHARED void prefetch_run(const T* first, int ahead) {
  LS_UNROLL
  for (int i = 0; i < N; i += 64 / int(sizeof(T))) prefetch(first, ahead + i);
}

// N cells of a row, which repeats its ends.
template <int N, class T> LS_SHARED void read_run(const T* row, int width, int first, T* cells) {
  if (first >= 0 && first + N <= width) {
    each_lane<N>([&](int i) { cells[i] = row[first + i]; });
  } else {
    each_lane<N>([&](int i) { cells[i] = row[clamp(first + i, 0, width - 1)]; });
  }
}

// The same without a copy, unless it reaches an end. A copy in 16-byte pieces would also stall the
// wider loads that follow.
template <int N, class T> LS_SHARED const T* run_at(const T* row, int width, int first, T* spare) {
#ifndef __CUDA_ARCH__
  if (first >= 0 && first + N <= width) return row + first;
#endif
  read_run<N>(row, width, first, spare);
  return spare;
}

// The first `count` of N cells.
template <int N, class T> LS_SHARED void write_run(T* to, int count, const T* cells) {
  if (count >= N) {
    each_lane<N>([&](int i) { to[i] = cells[i]; });
  } else {
    for (int i = 0; i < count; i++) to[i] = cells[i];
  }
}

// `flag` is 0 or 1. From this many conditionals, GCC would make branches that it cannot vectorise.
template <class T> LS_SHARED T pick(int32_t flag, T yes, T no) {
#ifdef __CUDA_ARCH__
  return flag ? yes : no;
#else
  if constexpr (std::is_same_v<T, float>) {
    return from_bits(pick(flag, bits_of(yes), bits_of(no)));
  } else {
    return no ^ ((yes ^ no) & T(-flag));
  }
#endif
}

} // namespace ls
