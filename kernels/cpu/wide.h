// Four AVX2 vectors that take each operation together. A compiler would finish one vector's chain
// before it began the next, and the CPU cannot look far enough ahead to overlap long chains.
#pragma once
#include "simd.h"

#if defined(__x86_64__)
namespace ls::avx2 {

#define LS_WIDE LS_FOR_AVX2 inline __attribute__((always_inline))

template <class T> struct Wide {
  static constexpr int SIZE = 32;
  typedef T Vector __attribute__((vector_size(32)));
  Vector of[4];
};

using Floats = Wide<float>;
using Words = Wide<int32_t>;

// Keeps the instruction that makes a vector in its place among the others.
template <class Vector> LS_WIDE Vector in_turn(Vector vector) {
  asm volatile("" : "+x"(vector));
  return vector;
}

#define LS_RETURN_EACH(Result, expression)                                                         \
  Result result;                                                                                   \
  _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) result.of[i] =                               \
      in_turn(typename Result::Vector(expression));                                                \
  return result

#define LS_OPERATOR(sign)                                                                          \
  template <class T> LS_WIDE Wide<T> operator sign(const Wide<T>& a, const Wide<T>& b) {           \
    LS_RETURN_EACH(Wide<T>, a.of[i] sign b.of[i]);                                                 \
  }                                                                                                \
  template <class T> LS_WIDE Wide<T> operator sign(const Wide<T>& a, T b) {                        \
    LS_RETURN_EACH(Wide<T>, a.of[i] sign b);                                                       \
  }                                                                                                \
  template <class T> LS_WIDE Wide<T> operator sign(T a, const Wide<T>& b) {                        \
    LS_RETURN_EACH(Wide<T>, a sign b.of[i]);                                                       \
  }
LS_OPERATOR(+)
LS_OPERATOR(-)
LS_OPERATOR(*)
#undef LS_OPERATOR

// Both take an address that is aligned to 32 bytes.
template <class T> LS_WIDE Wide<T> load(const T* from) {
  Wide<T> wide;
  _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) wide.of[i] =
      typename Wide<T>::Vector(reinterpret_cast<const __m256i*>(from)[i]);
  return wide;
}

template <class T> LS_WIDE void store(T* to, const Wide<T>& wide) {
  _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) reinterpret_cast<__m256i*>(to)[i] =
      __m256i(wide.of[i]);
}

// As in shared/exact.h, these give the bound when the value is NaN.
LS_WIDE Floats at_least(const Floats& value, const Floats& bound) {
  LS_RETURN_EACH(Floats, _mm256_max_ps(value.of[i], bound.of[i]));
}

LS_WIDE Floats at_least(const Floats& value, float bound) {
  LS_RETURN_EACH(Floats, _mm256_max_ps(value.of[i], _mm256_set1_ps(bound)));
}

LS_WIDE Floats at_most(const Floats& value, float bound) {
  LS_RETURN_EACH(Floats, _mm256_min_ps(value.of[i], _mm256_set1_ps(bound)));
}

LS_WIDE Floats clamp(const Floats& value, float low, float high) {
  return at_most(at_least(value, low), high);
}

LS_WIDE Words truncated(const Floats& value) {
  LS_RETURN_EACH(Words, _mm256_cvttps_epi32(value.of[i]));
}

// value < bound ? yes : no
LS_WIDE Floats if_below(const Floats& value, float bound, const Floats& yes, const Floats& no) {
  LS_RETURN_EACH(Floats,
                 _mm256_blendv_ps(no.of[i], yes.of[i],
                                  _mm256_cmp_ps(value.of[i], _mm256_set1_ps(bound), _CMP_LT_OQ)));
}

} // namespace ls::avx2
#endif
