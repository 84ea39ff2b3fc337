// Each hot loop is compiled for the baseline CPU and for wider vectors, and chosen at run time.
// All run the same operations on each element, so they give the same bits.
#pragma once
#include "../lightstudio.h"
#include "../shared/batch.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define LS_FOR_AVX2 __attribute__((target("avx2")))
#define LS_FOR_AVX512 __attribute__((target("avx2,avx512f,avx512vl,avx512bw,avx512dq")))
#endif

#if defined(__clang__)
#define LS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LS_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace ls {

// A build for one machine has only its own vectors, which halves the time to compile. The baseline
// loops are then left unoptimised, and only keep the library working on any other CPU.
#if defined(LS_ONLY_VECTORS) && defined(__x86_64__) && !defined(__clang__)
#define LS_FOR_BASELINE __attribute__((optimize("Og", "fp-contract=off")))
constexpr bool is_built(int vectors) { return vectors == LS_ONLY_VECTORS; }
#else
#define LS_FOR_BASELINE
constexpr bool is_built(int) { return true; }
#endif

inline bool cpu_has([[maybe_unused]] int vectors) {
#if defined(__x86_64__)
  if (vectors == LS_AVX2) return __builtin_cpu_supports("avx2");
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq");
#else
  return false;
#endif
}

inline int widest_vectors(int most) {
  while (most > LS_PORTABLE && !(is_built(most) && cpu_has(most))) most--;
  return most;
}

// Taking `work` by value tells the compiler that no store can change it.
#define LS_LOOP(name, target)                                                                      \
  template <class Work, class... Row>                                                              \
  target __attribute__((flatten, noinline)) void name(const Work work, int first, int end,         \
                                                      Row... row) {                                \
    LS_INDEPENDENT                                                                                 \
    for (int index = first; index < end; index++) work(index, row...);                             \
  }

// For input too large to copy: `out` overlaps nothing that `work` reads by another way.
#define LS_LOOP_RESTRICT(name, target)                                                             \
  template <class Work, class In, class Out>                                                       \
  target __attribute__((flatten, noinline)) void name(                                             \
      const Work work, int count, const In* __restrict in, Out* __restrict out) {                  \
    LS_INDEPENDENT                                                                                 \
    for (int index = 0; index < count; index++) work(index, in, out);                              \
  }

// The same, for work that has loops of its own.
#define LS_CALL(name, target)                                                                      \
  template <class Work, class In, class Out>                                                       \
  target __attribute__((flatten, noinline)) void name(const Work work, const In* __restrict in,    \
                                                      Out* __restrict out) {                       \
    work(in, out);                                                                                 \
  }

// For work that has loops of its own, over `N` items of a row.
#define LS_BATCHES(name, target)                                                                   \
  template <int N, class Work>                                                                     \
  target __attribute__((flatten, noinline)) void name(const Work work, int width, int row) {       \
    for (int first = 0; first < width; first += N)                                                 \
      work.template run<N>(first, width - first, row);                                             \
  }

LS_BATCHES(portable_batches, LS_FOR_BASELINE)
LS_CALL(portable_call, LS_FOR_BASELINE)
LS_LOOP(portable_loop, LS_FOR_BASELINE)
LS_LOOP_RESTRICT(portable_loop_restrict, LS_FOR_BASELINE)
#if defined(__x86_64__)
LS_BATCHES(avx2_batches, LS_FOR_AVX2)
LS_BATCHES(avx512_batches, LS_FOR_AVX512)
LS_CALL(avx2_call, LS_FOR_AVX2)
LS_CALL(avx512_call, LS_FOR_AVX512)
LS_LOOP(avx2_loop, LS_FOR_AVX2)
LS_LOOP_RESTRICT(avx2_loop_restrict, LS_FOR_AVX2)
LS_LOOP_RESTRICT(avx512_loop_restrict, LS_FOR_AVX512)
#endif

// A loop takes as many items at a time as its narrowest type fills a vector with. Touching one or
// two bytes for each therefore makes it interleave four or two vectors of floats, whose chains of
// arithmetic then overlap.
template <int N> struct Interleaver {
  uint8_t bytes[N] = {};
  uint16_t pairs[N] = {};

  template <int Vectors> __attribute__((always_inline)) void touch(int i) {
    if constexpr (Vectors == 4) bytes[i] ^= 1;
    if constexpr (Vectors == 2) pairs[i] ^= 1;
  }
};

struct Simd {
  int vectors;

  bool avx2() const { return vectors >= LS_AVX2; }

  const char* name() const {
    if (avx2()) return vectors == LS_AVX512 ? "AVX-512" : "AVX2";
    return is_built(LS_PORTABLE) ? "portable" : "unoptimised";
  }

  // These mostly wait for memory, and gain too little from AVX-512 to be built a third time.
  template <class Work, class... Row>
  void loop(const Work& work, int first, int end, Row... row) const {
#if defined(__x86_64__)
    if (avx2()) return avx2_loop(work, first, end, row...);
#endif
    portable_loop(work, first, end, row...);
  }

  template <class Work> void batches(const Work& work, int width, int row) const {
    constexpr int N = 32;
#if defined(__x86_64__)
    if constexpr (is_built(LS_AVX512))
      if (vectors == LS_AVX512) return avx512_batches<N>(work, width, row);
    if constexpr (is_built(LS_AVX2))
      if (vectors == LS_AVX2) return avx2_batches<N>(work, width, row);
#endif
    portable_batches<N>(work, width, row);
  }

  template <class Work, class In, class Out>
  void loop_restrict(const Work& work, int count, const In* in, Out* out) const {
#if defined(__x86_64__)
    if constexpr (is_built(LS_AVX512))
      if (vectors == LS_AVX512) return avx512_loop_restrict(work, count, in, out);
    if constexpr (is_built(LS_AVX2))
      if (vectors == LS_AVX2) return avx2_loop_restrict(work, count, in, out);
#endif
    portable_loop_restrict(work, count, in, out);
  }

  template <class Work, class In, class Out>
  void call(const Work& work, const In* in, Out* out) const {
#if defined(__x86_64__)
    if constexpr (is_built(LS_AVX512))
      if (vectors == LS_AVX512) return avx512_call(work, in, out);
    if constexpr (is_built(LS_AVX2))
      if (vectors == LS_AVX2) return avx2_call(work, in, out);
#endif
    portable_call(work, in, out);
  }

  // For work that AVX-512 slows, as when roots and divisions set the pace. `for_avx2` may be the
  // same work, or a twin that is written by hand.
  template <class Work, class ForAvx2, class In, class Out>
  void call_narrow(const Work& work, [[maybe_unused]] const ForAvx2& for_avx2, const In* in,
                   Out* out) const {
#if defined(__x86_64__)
    if (avx2()) return avx2_call(for_avx2, in, out);
#endif
    portable_call(work, in, out);
  }
};

} // namespace ls
