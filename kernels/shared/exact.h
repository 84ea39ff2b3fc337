// Arithmetic that gives the same bits on every device: + - * / sqrt and integers, and nothing from
// a maths library. Functions avoid branches so that the CPU's loops vectorise.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define LS_SHARED __host__ __device__ __forceinline__
#else
#define LS_SHARED inline __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__) || (defined(__clang__) && !defined(__CUDACC__))
#define LS_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define LS_UNROLL
#else
#define LS_UNROLL _Pragma("GCC unroll 32")
#endif

// For a loop that indexes arrays which a GPU has to keep in registers.
#ifdef __CUDA_ARCH__
#define LS_UNROLL_ON_GPU LS_UNROLL
#else
#define LS_UNROLL_ON_GPU
#endif

namespace ls {

// A GPU gains by branching round work that would change nothing. A CPU's loop would not vectorise.
#ifdef __CUDA_ARCH__
constexpr bool ON_GPU = true;
#else
constexpr bool ON_GPU = false;
#endif

// Both give the bound when the value is NaN.
template <class T> LS_SHARED T at_least(T value, T bound) { return value > bound ? value : bound; }
template <class T> LS_SHARED T at_most(T value, T bound) { return value < bound ? value : bound; }

template <class T> LS_SHARED T clamp(T value, T low, T high) {
  return at_most(at_least(value, low), high);
}

// Where a * b is exact, as with a power of two, fusing it with the addition changes no bit.
LS_SHARED float exactly_times_plus(float a, float b, float c) {
#ifdef __CUDA_ARCH__
  return fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

// These two are for a value from 2^-100 to 2^100. On a GPU they are the instructions that nvcc
// itself rounds such a value with, on every generation, less its branch for the others.
LS_SHARED float bounded_sqrt(float value) {
#ifdef __CUDA_ARCH__
  float inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(value));
  float root = value * inverse;
  return fmaf(fmaf(-root, root, value), 0.5f * inverse, root);
#else
  return sqrtf(value);
#endif
}

LS_SHARED float bounded_inverse(float value) {
#ifdef __CUDA_ARCH__
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(value));
  return fmaf(inverse, -fmaf(value, inverse, -1.0f), inverse);
#else
  return 1.0f / value;
#endif
}

LS_SHARED float saturate(float value) {
#ifdef __CUDA_ARCH__
  return __saturatef(value);
#else
  return clamp(value, 0.0f, 1.0f);
#endif
}

LS_SHARED float mix(float from, float to, float share) { return from + (to - from) * share; }
LS_SHARED float square(float value) { return value * value; }
LS_SHARED int ceil_div(int count, int step) { return (count + step - 1) / step; }

LS_SHARED float smoothstep(float from, float to, float value) {
  float t = saturate((value - from) / (to - from));
  return t * t * exactly_times_plus(-2.0f, t, 3.0f);
}

// Only for a value that is known to fit.
LS_SHARED int32_t bounded_floor(float bounded) {
#ifdef __CUDA_ARCH__
  return __float2int_rd(bounded);
#else
  // The baseline x86 has no instruction for it.
  int32_t whole = int32_t(bounded);
  return whole - (float(whole) > bounded ? 1 : 0);
#endif
}

// Any other float becomes an integer through one of these three, which are defined for any input.
LS_SHARED int32_t floor_int(float value) { return bounded_floor(clamp(value, -1.0e9f, 1.0e9f)); }

LS_SHARED int32_t round_within(float value, float most) {
  return int32_t(clamp(value, 0.0f, most) + 0.5f);
}

LS_SHARED uint64_t wide_within(float value, float most) {
  return uint64_t(int64_t(clamp(value, 0.0f, most)));
}

LS_SHARED uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

LS_SHARED float from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

LS_SHARED float two_to(int32_t power) { return from_bits(uint32_t(power + 127) << 23); }

// Within 4 parts in a million.
LS_SHARED float exp2_near(float power) {
  float bounded = clamp(power, -60.0f, 60.0f);
  int32_t whole = bounded_floor(bounded);
  float f = bounded - float(whole);
  return two_to(whole) *
         (1.0000036f + f * (0.6929696f + f * (0.24162124f + f * (0.05171778f + f * 0.01368399f))));
}

// Within 0.000002, and exactly 0 for 1. Values below 2^-60, and NaN, count as that.
LS_SHARED float log2_near(float value) {
  float bounded = clamp(value, 0x1p-60f, 0x1p60f);
  int32_t whole = (int32_t(bits_of(bounded)) - 0x3f3504f3) >> 23;
  float near_one = bounded * two_to(-whole), t = (near_one - 1.0f) / (near_one + 1.0f), t2 = t * t;
  return float(whole) + t * (2.88539f + t2 * (0.9614706f + t2 * 0.59897f));
}

// sin(2 pi turns), within 0.00001.
LS_SHARED float wave(float turns) {
  float t = exactly_times_plus(2.0f, turns - float(floor_int(turns)), -1.0f);
  float triangle = exactly_times_plus(-2.0f, fabsf(fabsf(t) - 0.5f), 1.0f);
  float x = t < 0.0f ? triangle : -triangle, x2 = x * x;
  return x * (1.570791f + x2 * (-0.6458927f + x2 * (0.07943394f + x2 * -0.004332863f)));
}

LS_SHARED uint32_t scramble(uint32_t word) {
  word = (word ^ (word >> 16)) * 0x7feb352du;
  word = (word ^ (word >> 15)) * 0x846ca68bu;
  return word ^ (word >> 16);
}

// The random word number `stream` of point `index`.
LS_SHARED uint32_t random_word(uint32_t seed, uint32_t index, uint32_t stream) {
  return scramble(index * 0x9e3779b1u + scramble(seed + stream * 0x632be5abu));
}

// Above 0 and below 1.
LS_SHARED float uniform(uint32_t word) {
  return from_bits(0x3f800000u + (word >> 9)) - (1.0f - 0x1p-24f);
}

// The sum of four bytes: a bell curve with mean 0, deviation 1 and tails that end at 3.45.
LS_SHARED float bell(uint32_t word) {
  uint32_t pairs = (word & 0x00ff00ffu) + ((word >> 8) & 0x00ff00ffu);
  return float(int32_t((pairs & 0xffffu) + (pairs >> 16)) - 510) * (1.0f / 147.8f);
}

struct Vec3 {
  float x, y, z;
};

LS_SHARED Vec3 vec3(const float* values) { return {values[0], values[1], values[2]}; }
LS_SHARED Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
LS_SHARED Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
LS_SHARED Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
LS_SHARED Vec3 operator*(Vec3 a, float scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
LS_SHARED float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
LS_SHARED float largest(Vec3 a) { return at_least(at_least(a.x, a.y), a.z); }
LS_SHARED Vec3 grey(float level) { return {level, level, level}; }
LS_SHARED Vec3 normalised(Vec3 a) { return a * (1.0f / sqrtf(dot(a, a) + 1.0e-20f)); }

// From -0.5 to 0.5 on each axis.
LS_SHARED Vec3 in_cube(uint32_t word) {
  return {uniform(word) - 0.5f, uniform(word << 11) - 0.5f, uniform(word << 22) - 0.5f};
}

// Bell-shaped on each axis, with a deviation of 0.41.
LS_SHARED Vec3 in_cloud(uint32_t word) { return in_cube(word) + in_cube(scramble(word)); }

LS_SHARED Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

} // namespace ls
