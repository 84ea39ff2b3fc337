// Instructions that only later generations of cards have, and what the earlier ones do instead.
#pragma once
#include "../shared/exact.h"

#if __CUDA_ARCH__ >= 800
#include <cuda_pipeline_primitives.h>
#endif

// A kernel's argument that is read where it lies, and not copied for each thread.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define LS_PARAMETER const
#else
#define LS_PARAMETER const __grid_constant__
#endif

namespace ls {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

// Every kernel starts with this. From Hopper on, programmatic dependent launch starts a kernel
// while the previous one still runs, which closes the gaps between a frame's many short kernels.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// From main memory to shared, while the thread goes on.
template <class T> __device__ __forceinline__ void start_copy(T& to, const T& from) {
#if __CUDA_ARCH__ >= 800
  __pipeline_memcpy_async(&to, &from, sizeof(T));
#else
  to = from;
#endif
}

// Waits for this thread's own copies alone.
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  __pipeline_commit();
  __pipeline_wait_prior(0);
#endif
}

__device__ __forceinline__ uint32_t warp_sum(uint32_t own) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, own);
#else
  LS_UNROLL
  for (int step = 1; step < WARP; step *= 2) own += __shfl_xor_sync(ALL_LANES, own, step);
  return own;
#endif
}

// A bit for each lane that has the same value as this one.
__device__ __forceinline__ uint32_t lanes_with(uint32_t value) {
#if __CUDA_ARCH__ >= 700
  return __match_any_sync(ALL_LANES, value);
#else
  uint32_t own = 0;
  for (uint32_t left = ALL_LANES; left;) {
    bool is_same = value == __shfl_sync(ALL_LANES, value, __ffs(left) - 1);
    uint32_t same = __ballot_sync(ALL_LANES, is_same);
    if (is_same) own = same;
    left &= ~same;
  }
  return own;
#endif
}

// Adds the products of two words' bytes to `sum`.
__device__ __forceinline__ uint32_t dot_of_bytes(uint32_t a, uint32_t b, uint32_t sum) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(a, b, sum);
#else
  LS_UNROLL
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
  return sum;
#endif
}

} // namespace ls
