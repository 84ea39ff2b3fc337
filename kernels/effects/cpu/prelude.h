// Comes before an effect's source, and lets the host's compiler read it. A block's threads run one
// after another, so they cannot wait for each other.
#pragma once

// Clang's `flatten` goes only one call deep.
#ifdef __clang__
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#endif
#include "images.h"
#include "maths.h"
#include "runner.h"
#include "vectors.h"
#ifdef __clang__
#pragma clang attribute pop
#endif

#define __global__ inline __attribute__((always_inline))
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

constexpr int warpSize = 32;

extern "C" int printf(const char*, ...);

// lightstudio/effects/host.py looks for these words.
#define LS_PRAGMA(text) _Pragma(#text)
#define LS_SHARES LS_PRAGMA(GCC error "only a GPU has shared memory")
#define LS_WAITS LS_PRAGMA(GCC error "only a GPU has barriers")
#define LS_WARPS LS_PRAGMA(GCC error "only a GPU has warp functions")
#define LS_ASSEMBLES LS_PRAGMA(GCC error "only a GPU has PTX assembly")

#define __shared__ LS_SHARES
#define __syncthreads LS_WAITS
#define __syncthreads_and LS_WAITS
#define __syncthreads_or LS_WAITS
#define __syncthreads_count LS_WAITS
#define __syncwarp LS_WAITS
#define __shfl_sync LS_WARPS
#define __shfl_up_sync LS_WARPS
#define __shfl_down_sync LS_WARPS
#define __shfl_xor_sync LS_WARPS
#define __ballot_sync LS_WARPS
#define __any_sync LS_WARPS
#define __all_sync LS_WARPS
#define __activemask LS_WARPS
#define asm LS_ASSEMBLES
#define __asm__ LS_ASSEMBLES
