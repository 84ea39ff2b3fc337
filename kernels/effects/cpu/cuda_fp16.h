// Halves. Arithmetic goes through floats, which rounds as a GPU's single operations do.
#pragma once
#include <lightstudio/half.h>

struct __half {
  unsigned short bits;

  __half() = default;
  __half(float value) : bits(ls::to_half(value)) {}
  operator float() const { return ls::from_half(bits); }
};

struct alignas(4) __half2 {
  __half x, y;
};

typedef __half half;
typedef __half2 half2;

inline float __half2float(half value) { return value; }
inline half __float2half(float value) { return value; }
inline half __float2half_rn(float value) { return value; }
inline half __ushort_as_half(unsigned short bits) { return ls_host::same_bits<half>(bits); }
inline unsigned short __half_as_ushort(half value) { return value.bits; }
inline half2 make_half2(half x, half y) { return {x, y}; }
inline half2 __halves2half2(half x, half y) { return {x, y}; }
inline half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline half2 __float2half2_rn(float value) { return {value, value}; }
inline half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline float2 __half22float2(half2 pair) { return {pair.x, pair.y}; }
inline half __low2half(half2 pair) { return pair.x; }
inline half __high2half(half2 pair) { return pair.y; }
inline float __low2float(half2 pair) { return pair.x; }
inline float __high2float(half2 pair) { return pair.y; }

#define LS_ARITHMETIC(name, sign)                                                                  \
  inline half operator sign(half a, half b) { return float(a) sign float(b); }                     \
  inline half2 operator sign(half2 a, half2 b) { return {a.x sign b.x, a.y sign b.y}; }            \
  inline half& operator sign## = (half & a, half b) { return a = a sign b; }                       \
  inline half __h##name(half a, half b) { return a sign b; }                                       \
  inline half2 __h##name##2(half2 a, half2 b) { return a sign b; }
LS_ARITHMETIC(add, +)
LS_ARITHMETIC(sub, -)
LS_ARITHMETIC(mul, *)
LS_ARITHMETIC(div, /)
#undef LS_ARITHMETIC
