// CUDA's vector types, with its sizes.
#pragma once

typedef decltype(sizeof 0) size_t;

#define LS_VECTORS(name, T)                                                                        \
  struct name##1 { T x; };                                                                         \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                               \
  struct name##3 { T x, y, z; };                                                                   \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                    \
  inline name##1 make_##name##1(T x) { return {x}; }                                               \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                       \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                               \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

LS_VECTORS(char, signed char)
LS_VECTORS(uchar, unsigned char)
LS_VECTORS(short, short)
LS_VECTORS(ushort, unsigned short)
LS_VECTORS(int, int)
LS_VECTORS(uint, unsigned)
LS_VECTORS(longlong, long long)
LS_VECTORS(ulonglong, unsigned long long)
LS_VECTORS(float, float)
LS_VECTORS(double, double)
#undef LS_VECTORS

struct dim3 : uint3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : uint3{x, y, z} {}
  dim3(uint3 sides) : uint3(sides) {}
};
