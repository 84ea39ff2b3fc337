// Helpers for device code: a block's shape, its shared memory, and sums along a warp.
#pragma once
#include "generations.cuh"

namespace ls {

constexpr int THREADS = 256, WARPS = THREADS / WARP;

// What every card gives a block, and what those from Volta on do if the kernel asks for it.
constexpr int SMALL_SHARED = 48 * 1024, LARGE_SHARED = 64 * 1024;

template <class T> __device__ __forceinline__ T* shared_memory() {
  extern __shared__ uint4 memory[];
  return reinterpret_cast<T*>(memory);
}

__device__ __forceinline__ uint32_t lanes_before() { return (1u << threadIdx.x % WARP) - 1; }

template <class T> __device__ __forceinline__ T from_lane(T own, int lane) {
  uint32_t words[sizeof(T) / sizeof(uint32_t)];
  memcpy(words, &own, sizeof own);
  LS_UNROLL
  for (uint32_t& word : words) word = __shfl_sync(ALL_LANES, word, lane);
  memcpy(&own, words, sizeof own);
  return own;
}

// 128 bytes, into the second-level cache.
__device__ __forceinline__ void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// For numbers below 2^16, where it is exact, and far quicker than a division of integers.
__device__ __forceinline__ int quotient(int top, int bottom) {
  return int(__fdividef(float(top) + 0.5f, float(bottom)));
}

// Each lane gives a row of a square of bits, and gets a column.
__device__ __forceinline__ uint32_t transposed(uint32_t bits) {
  auto from = [&](int step) { return __shfl_xor_sync(ALL_LANES, bits, step); };
  bits = __byte_perm(bits, from(16), threadIdx.x & 16 ? 0x3276 : 0x5410);
  bits = __byte_perm(bits, from(8), threadIdx.x & 8 ? 0x3715 : 0x6240);
  LS_UNROLL
  for (uint32_t step = 4, low = 0x0f0f0f0f; step; step /= 2, low ^= low << step) {
    const bool is_upper = threadIdx.x & step;
    const uint32_t other = from(step), kept = is_upper ? ~low : low;
    bits = (bits & kept) | (__funnelshift_l(other, other, is_upper ? -step : step) & ~kept);
  }
  return bits;
}

// The sum over the lanes before this one.
__device__ __forceinline__ uint32_t warp_exclusive_sum(uint32_t own) {
  uint32_t sum = own;
  LS_UNROLL
  for (int step = 1; step < WARP; step *= 2) {
    uint32_t earlier = __shfl_up_sync(ALL_LANES, sum, step);
    if (threadIdx.x % WARP >= step) sum += earlier;
  }
  return sum - own;
}

} // namespace ls
