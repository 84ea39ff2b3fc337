// ls_loss on a GPU. A block is a tile's team.
#pragma once
#include "../../shared/train/loss.h"
#include "../block.cuh"

namespace ls {

using GpuLossTile = LossTile<32, 16>;

struct WholeBlock {
  template <class Work>
  __device__ __forceinline__ void each(int width, int height, const Work& work) const {
    LS_UNROLL
    for (int first = 0; first < width * height; first += THREADS) {
      if (unsigned i = first + threadIdx.x; i < width * height) work(i % width, i / width);
    }
    __syncthreads();
  }

  template <class Work>
  __device__ __forceinline__ void each_within(int width, int left, int right, int top, int bottom,
                                              const Work& work) const {
    for (unsigned i = top * width + threadIdx.x; i < bottom * width; i += THREADS) {
      if (int column = i % width; column >= left && column < right) work(column, i / width);
    }
    __syncthreads();
  }

  __device__ __forceinline__ void add(int32_t& total, int32_t part) const {
    part = warp_sum(part);
    if (threadIdx.x % WARP == 0) atomicAdd(&total, part);
  }
};

__global__ void __launch_bounds__(THREADS) loss_kernel(LS_PARAMETER ls_loss_args args) {
  __shared__ GpuLossTile tile;
  wait_for_previous_kernel();
  tile.run(WholeBlock{}, args, blockIdx.x * tile.WIDTH, blockIdx.y * tile.HEIGHT);
  __syncthreads();
  if (threadIdx.x < LS_LOSS_TOTALS)
    atomicAdd(reinterpret_cast<unsigned long long*>(args.totals) + threadIdx.x,
              int64_t(tile.totals[threadIdx.x]));
}

} // namespace ls
