// The CUDA library: how each stage's work is launched.
#include <cub/device/device_radix_sort.cuh>
#include <stdexcept>
#include <string>

#include "../shared/sample.h"
#include "splat.cuh"

namespace ls {

constexpr int THREADS = 256;
constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = THREADS / BLOCK_WIDTH;

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string(cudaGetErrorName(status)) + ": " +
                           cudaGetErrorString(status));
}

template <class Work>
__global__ void __launch_bounds__(THREADS)
    line_kernel(int count, const __grid_constant__ Work work) {
  int index = blockIdx.x * THREADS + threadIdx.x;
  if (index < count) work(index);
}

template <class Work>
__global__ void __launch_bounds__(THREADS)
    grid_kernel(int width, int height, const __grid_constant__ Work work) {
  int x = blockIdx.x * BLOCK_WIDTH + threadIdx.x, y = blockIdx.y * BLOCK_HEIGHT + threadIdx.y;
  if (x < width && y < height) work(x, y);
}

// The counter decides only where a key waits to be sorted.
__global__ void __launch_bounds__(THREADS)
    sample_kernel(const __grid_constant__ ls_sample_args args) {
  uint64_t key = key_of(args, blockIdx.y, blockIdx.x * THREADS + threadIdx.x);
  if (key == NOT_CHOSEN) return;
  uint32_t slot = atomicAdd(args.found, 1u);
  if (slot < uint32_t(args.capacity)) args.keys[slot] = key;
}

} // namespace ls

struct ls_context {
  static constexpr bool SPARES_STORES = true; // memory bandwidth is the limit

  explicit ls_context(const ls_options& options)
      : stream(static_cast<cudaStream_t>(options.stream)), ordinal(options.ordinal) {
    activate();
    // Fails now, not mid-film, if this build has no code for the card.
    cudaFuncAttributes attributes;
    ls::check(cudaFuncGetAttributes(&attributes, ls::disc_kernel));
    path = "sm_" + std::to_string(attributes.binaryVersion);
  }

  ~ls_context() { cudaFree(sort_space); }

  void activate() { ls::check(cudaSetDevice(ordinal)); }
  const char* code_path() const { return path.c_str(); }

  template <class Work> void each(int count, const Work& work) {
    launch(ls::line_kernel<Work>, ls::ceil_div(count, ls::THREADS), ls::THREADS, count, work);
  }

  template <class Work> void each(int width, int height, const Work& work) {
    dim3 blocks(ls::ceil_div(width, ls::BLOCK_WIDTH), ls::ceil_div(height, ls::BLOCK_HEIGHT));
    launch(ls::grid_kernel<Work>, blocks, dim3(ls::BLOCK_WIDTH, ls::BLOCK_HEIGHT), width, height,
           work);
  }

  void sample(const ls_sample_args& args) {
    launch(ls::sample_kernel,
           dim3(ls::ceil_div(args.most_ranks, ls::THREADS), args.tiling.tile_count), ls::THREADS,
           args);
  }

  void sort(const ls_sort_args& args) {
    cub::DoubleBuffer<uint64_t> keys(args.keys, args.spare);
    size_t needed = 0;
    ls::check(cub::DeviceRadixSort::SortKeys(nullptr, needed, keys, args.count, 0, 64, stream));
    if (needed > sort_bytes) {
      ls::check(cudaFree(sort_space));
      sort_space = nullptr;
      sort_bytes = 0;
      ls::check(cudaMalloc(&sort_space, needed));
      sort_bytes = needed;
    }
    ls::check(cub::DeviceRadixSort::SortKeys(sort_space, needed, keys, args.count, 0, 64, stream));
    if (keys.Current() != args.keys) {
      ls::check(cudaMemcpyAsync(args.keys, keys.Current(), sizeof(uint64_t) * args.count,
                                cudaMemcpyDeviceToDevice, stream));
    }
  }

  template <int Style> void splat(const ls_draw_args& draw) {
    launch(ls::splat_kernel<Style>, ls::ceil_div(draw.cloud.count, ls::SPLAT_THREADS),
           ls::SPLAT_THREADS, draw);
  }

  void discs(const ls_draw_args& draw) {
    launch(ls::disc_kernel, dim3(draw.cloud.count, 2), ls::DISC_THREADS, draw);
  }

private:
  template <class Kernel, class... Args>
  void launch(Kernel kernel, dim3 blocks, dim3 threads, const Args&... args) {
    if (blocks.x == 0 || blocks.y == 0) return;
    kernel<<<blocks, threads, 0, stream>>>(args...);
    ls::check(cudaGetLastError());
  }

  cudaStream_t stream;
  int ordinal;
  std::string path;
  void* sort_space = nullptr; // CUB's own scratch, whose size only CUB knows
  size_t sort_bytes = 0;
};

#include "../shared/exports.h"
