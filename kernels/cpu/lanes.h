// Each hot loop is compiled twice, for the baseline CPU and for AVX2, and chosen at run time.
// Both run the same operations on each element, so they give the same bits.
#pragma once

#if defined(__x86_64__)
#define LS_AVX2 __attribute__((target("avx2")))
#else
#define LS_AVX2
#endif

#if defined(__clang__)
#define LS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LS_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace ls {

inline bool cpu_has_avx2() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

// Taking `work` by value tells the compiler that no store can change it.
template <class Work, class... Row>
__attribute__((flatten)) void portable_loop(const Work work, int first, int end, Row... row) {
  LS_INDEPENDENT
  for (int index = first; index < end; index++) work(index, row...);
}

template <class Work, class... Row>
LS_AVX2 __attribute__((flatten)) void avx2_loop(const Work work, int first, int end, Row... row) {
  LS_INDEPENDENT
  for (int index = first; index < end; index++) work(index, row...);
}

// For input too large to copy: `out` overlaps nothing that `work` reads by another way.
template <class Work, class In, class Out>
__attribute__((flatten, noinline)) void
portable_loop_apart(const Work work, int count, const In* __restrict in, Out* __restrict out) {
  LS_INDEPENDENT
  for (int index = 0; index < count; index++) work(index, in, out);
}

template <class Work, class In, class Out>
LS_AVX2 __attribute__((flatten, noinline)) void
avx2_loop_apart(const Work work, int count, const In* __restrict in, Out* __restrict out) {
  LS_INDEPENDENT
  for (int index = 0; index < count; index++) work(index, in, out);
}

struct Lanes {
  bool avx2;

  template <class Work, class... Row>
  void loop(const Work& work, int first, int end, Row... row) const {
    if (avx2) {
      avx2_loop(work, first, end, row...);
    } else {
      portable_loop(work, first, end, row...);
    }
  }

  template <class Work, class In, class Out>
  void loop_apart(const Work& work, int count, const In* in, Out* out) const {
    (avx2 ? avx2_loop_apart<Work, In, Out> : portable_loop_apart<Work, In, Out>)(work, count, in,
                                                                                 out);
  }
};

} // namespace ls
