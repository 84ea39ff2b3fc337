// The kernels for the steps of shared/composite/pyramid.h.
#pragma once
#include "../../shared/composite/pyramid.h"
#include "../block.cuh"

namespace ls {

template <class Step>
__global__ void __launch_bounds__(THREADS) step_kernel(LS_PARAMETER Steps<Step> steps) {
  const Step step = steps.of[blockIdx.z];
  int x = blockIdx.x * WARP + threadIdx.x, y = blockIdx.y * WARPS + threadIdx.y;
  wait_for_previous_kernel();
  if (x < step.width && y < step.height) step(x, y);
}

constexpr int TOP_THREADS = WARP * WARP;

// A block collapses one plane's small levels in shared memory. Its loops run once or twice, so
// unrolling them would only add code to fetch.
__global__ void __launch_bounds__(TOP_THREADS) top_kernel(LS_PARAMETER ls_layers args, int from) {
  const Plane plane = plane_of(args, blockIdx.x);
  int first = first_cell(args.pyramid.level[from]), cells = args.pyramid.cells - first;
  int thread = threadIdx.y * WARP + threadIdx.x;
  float* memory = shared_memory<float>();
  const Plane copy(plane, memory, memory + cells, first);
  auto* light = reinterpret_cast<float4*>(plane.lights + first);
  auto* copied = reinterpret_cast<float4*>(memory);
#pragma unroll 1
  for (int i = thread; i < cells / 4; i += TOP_THREADS) copied[cells / 4 + i] = {};
  wait_for_previous_kernel();
#pragma unroll 1
  for (int i = thread; i < cells / 4; i += TOP_THREADS) start_copy(copied[i], light[i]);
  // Downsampling does not read the copy at first, and need not wait for it.
  if (from > plane.layer.widest_bloom) wait_for_copies();
  __syncthreads();
  auto run = [](const auto step) {
#pragma unroll 1
    for (int y = threadIdx.y; y < step.height; y += WARP) {
#pragma unroll 1
      for (int x = threadIdx.x; x < step.width; x += WARP) step(x, y);
    }
    wait_for_copies();
    __syncthreads();
  };
  collapse_top(plane, copy, from, run);
#pragma unroll 1
  for (int i = thread; i < (first_cell(args.pyramid.level[from + 1]) - first) / 4; i += TOP_THREADS)
    light[i] = copied[i];
}

} // namespace ls
