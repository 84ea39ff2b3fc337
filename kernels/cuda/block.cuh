// Helpers for device code: a block's shape, its shared memory, and sums along a warp.
#pragma once
#include "generations.cuh"

namespace ls {

constexpr int THREADS = 256, WARPS = THREADS / WARP;

// What every card from Turing on gives a block, if the kernel asks for it.
constexpr int MAX_SHARED = 64 * 1024;

template <class T> __device__ __forceinline__ T* shared_memory() {
  extern __shared__ uint4 memory[];
  return reinterpret_cast<T*>(memory);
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
