// CUDA's maths functions, conversions and atomics.
#pragma once
#include "vectors.h"

extern "C" void* memcpy(void*, const void*, size_t);
extern "C" void* memset(void*, int, size_t);

// The C library's own, and an overload for floats.
#define LS_OF_ONE(name)                                                                            \
  extern "C" float name##f(float);                                                                 \
  extern "C" double name(double);                                                                  \
  inline float name(float x) { return name##f(x); }                                                \
  template <class T> double name(T x) { return name(double(x)); }
#define LS_OF_TWO(name)                                                                            \
  extern "C" float name##f(float, float);                                                          \
  extern "C" double name(double, double);                                                          \
  inline float name(float x, float y) { return name##f(x, y); }                                    \
  template <class T, class U> double name(T x, U y) { return name(double(x), double(y)); }

// clang-format off
LS_OF_ONE(sqrt) LS_OF_ONE(cbrt) LS_OF_ONE(fabs) LS_OF_ONE(erf) LS_OF_ONE(erfc)
LS_OF_ONE(floor) LS_OF_ONE(ceil) LS_OF_ONE(trunc) LS_OF_ONE(round) LS_OF_ONE(rint)
LS_OF_ONE(nearbyint) LS_OF_ONE(exp) LS_OF_ONE(exp2) LS_OF_ONE(expm1)
LS_OF_ONE(log) LS_OF_ONE(log2) LS_OF_ONE(log10) LS_OF_ONE(log1p)
LS_OF_ONE(sin) LS_OF_ONE(cos) LS_OF_ONE(tan) LS_OF_ONE(asin) LS_OF_ONE(acos) LS_OF_ONE(atan)
LS_OF_ONE(sinh) LS_OF_ONE(cosh) LS_OF_ONE(tanh)
LS_OF_TWO(pow) LS_OF_TWO(atan2) LS_OF_TWO(hypot) LS_OF_TWO(fmod) LS_OF_TWO(remainder)
LS_OF_TWO(copysign) LS_OF_TWO(fdim)
#undef LS_OF_ONE
#undef LS_OF_TWO

extern "C" float fmaf(float, float, float);
// clang-format on
extern "C" double fma(double, double, double);
extern "C" float modff(float, float*);
extern "C" float frexpf(float, int*);
extern "C" float ldexpf(float, int);
extern "C" long lrintf(float);
extern "C" long lroundf(float);

namespace ls_host {

template <class To, class From> To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A GPU saturates, and takes NaN as 0.
template <class Whole> Whole saturated(float value) {
  constexpr Whole MOST = Whole(-1) < 0 ? 0x7fffffff : Whole(-1), LEAST = ~MOST;
  if (value != value) return 0;
  return value >= float(MOST) ? MOST : value <= float(LEAST) ? LEAST : Whole(value);
}

template <class T, class Change> T atomically(T* place, Change change) {
  T old, changed;
  __atomic_load(place, &old, __ATOMIC_RELAXED);
  do changed = change(old);
  while (
      !__atomic_compare_exchange(place, &old, &changed, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return old;
}

} // namespace ls_host

// A NaN loses, as on a GPU.
template <class T, class U> auto min(T a, U b) {
  decltype(a + b) x = a, y = b;
  return y < x || x != x ? y : x;
}
template <class T, class U> auto max(T a, U b) {
  decltype(a + b) x = a, y = b;
  return y > x || x != x ? y : x;
}
template <class T, class U> auto fmin(T a, U b) { return min(a, b); }
template <class T, class U> auto fmax(T a, U b) { return max(a, b); }
inline float fminf(float a, float b) { return min(a, b); }
inline float fmaxf(float a, float b) { return max(a, b); }
template <class T> T abs(T value) { return value <= 0 ? 0 - value : value; }
template <class T> bool isnan(T value) { return __builtin_isnan(value); }
template <class T> bool isinf(T value) { return __builtin_isinf(value); }
template <class T> bool isfinite(T value) { return __builtin_isfinite(value); }
template <class T> bool signbit(T value) { return __builtin_signbit(value); }

inline float rsqrtf(float x) { return 1.0f / sqrtf(x); }
inline double rsqrt(double x) { return 1.0 / sqrt(x); }
inline float rcbrtf(float x) { return 1.0f / cbrtf(x); }
inline float norm3df(float x, float y, float z) { return hypotf(hypotf(x, y), z); }
inline float rnorm3df(float x, float y, float z) { return 1.0f / norm3df(x, y, z); }
inline float exp10f(float x) { return powf(10.0f, x); }
inline float sinpif(float x) { return float(sin(double(x) * 3.141592653589793)); }
inline float cospif(float x) { return float(cos(double(x) * 3.141592653589793)); }
inline void sincosf(float x, float* sine, float* cosine) { *sine = sinf(x), *cosine = cosf(x); }
inline float __saturatef(float x) { return min(max(x, 0.0f), 1.0f); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1.0f / x; }
#define __fsqrt_rn sqrtf
#define __fmaf_rn fmaf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf

inline int __float_as_int(float x) { return ls_host::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return ls_host::same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return ls_host::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return ls_host::same_bits<float>(x); }
inline float __int2float_rn(int x) { return float(x); }
inline float __uint2float_rn(unsigned x) { return float(x); }

#define LS_ROUNDING(mode, round)                                                                   \
  inline int __float2int_##mode(float x) { return ls_host::saturated<int>(round(x)); }             \
  inline unsigned __float2uint_##mode(float x) { return ls_host::saturated<unsigned>(round(x)); }
LS_ROUNDING(rn, rintf)
LS_ROUNDING(rz, truncf)
LS_ROUNDING(rd, floorf)
LS_ROUNDING(ru, ceilf)
#undef LS_ROUNDING

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(unsigned(x)) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(1ull * a * b >> 32); }
template <class T> T __ldg(const T* place) { return *place; }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

#define LS_ATOMIC(name, result)                                                                    \
  template <class T, class U> T atomic##name(T* place, U given) {                                  \
    return ls_host::atomically(place,                                                              \
                               [value = T(given)]([[maybe_unused]] T old) { return T(result); });  \
  }
LS_ATOMIC(Add, old + value)
LS_ATOMIC(Sub, old - value)
LS_ATOMIC(Min, min(old, value))
LS_ATOMIC(Max, max(old, value))
LS_ATOMIC(And, (old & value))
LS_ATOMIC(Or, old | value)
LS_ATOMIC(Xor, old ^ value)
LS_ATOMIC(Exch, value)
LS_ATOMIC(Inc, old >= value ? 0 : old + 1)
#undef LS_ATOMIC

template <class T, class U, class V> T atomicCAS(T* place, U expected, V value) {
  return ls_host::atomically(place, [&](T old) { return old == T(expected) ? T(value) : old; });
}
