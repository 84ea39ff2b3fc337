// The CUDA library: how each stage's work is launched.
#include <cub/device/device_radix_sort.cuh>

#include "../shared/trace/sample.h"
#include "composite/collapse.cuh"
#include "composite/finish.cuh"
#include "gaussians/bin.cuh"
#include "gaussians/blend.cuh"
#include "gaussians/project.cuh"
#include "gaussians/tile_walk.cuh"
#include "points/splatter.cuh"
#include "train/blend_backward.cuh"
#include "train/loss.cuh"

namespace ls {

template <class Work>
__global__ void __launch_bounds__(THREADS) line_kernel(int count, LS_PARAMETER Work work) {
  wait_for_previous_kernel();
  int index = blockIdx.x * THREADS + threadIdx.x;
  if (index < count) work(index);
}

template <class Work>
__global__ void __launch_bounds__(THREADS)
    grid_kernel(int width, int height, LS_PARAMETER Work work) {
  wait_for_previous_kernel();
  int x = blockIdx.x * WARP + threadIdx.x, y = blockIdx.y * WARPS + threadIdx.y;
  if (x < width && y < height) work(x, y);
}

template <class Work> struct BatchOfOne {
  Work work;

  LS_SHARED void operator()(int x, int y) const { work.template run<1>(x, 1, y); }
};

// The counter decides only where a key waits to be sorted.
__global__ void __launch_bounds__(THREADS) sample_kernel(LS_PARAMETER ls_sample_args args) {
  wait_for_previous_kernel();
  uint64_t key = key_of(args, blockIdx.y, blockIdx.x * THREADS + threadIdx.x);
  if (key == NOT_CHOSEN) return;
  uint32_t slot = atomicAdd(args.found, 1u);
  if (slot < uint32_t(args.capacity)) args.keys[slot] = key;
}

} // namespace ls

struct ls_context {
  explicit ls_context(const ls_options& options) : ordinal(options.ordinal) {
    activate();
    // Fails now, not mid-film, if this build has no code for the card.
    cudaFuncAttributes attributes;
    ls::check(cudaFuncGetAttributes(&attributes, ls::order_kernel));
    path = "sm_" + std::to_string(attributes.binaryVersion);
    queue = {static_cast<cudaStream_t>(options.stream), attributes.ptxVersion >= 90,
             attributes.ptxVersion >= 70};
    if (queue.has_large_shared) ls::allow_large_shared(ls::sum_kernel<ls::PhotoWorkspace>);
  }

  void activate() { ls::check(cudaSetDevice(ordinal)); }
  const char* code_path() const { return path.c_str(); }

  template <class Work> void each(int count, const Work& work) {
    queue.launch(ls::line_kernel<Work>, ls::ceil_div(count, ls::THREADS), ls::THREADS, count, work);
  }

  template <class Work> void each(int width, int height, const Work& work) {
    dim3 blocks(ls::ceil_div(width, ls::WARP), ls::ceil_div(height, ls::WARPS));
    queue.launch(ls::grid_kernel<Work>, blocks, dim3(ls::WARP, ls::WARPS), width, height, work);
  }

  template <class Work> void each_batch(int width, int height, const Work& work) {
    each(width, height, ls::BatchOfOne<Work>{work});
  }

  void collapse(const ls_layers& layers) {
    // A layer that was splatted on the side stream stays there, while its light is in the cache.
    if (layers.count == 2 && side_light && side_light == layers.layer[1].light) {
      ls_layers one = layers;
      one.count = 1, one.layer[0] = layers.layer[1];
      ls::collapse_levels(side_stream.queue, one);
      one.layer[0] = layers.layer[0];
      ls::collapse_levels(queue, one);
      side_stream.join(queue);
    } else {
      side_stream.join(queue);
      ls::collapse_levels(queue, layers);
    }
    side_light = nullptr;
  }

  template <int First, int Second, bool Plain> void finish(const ls_finish_args& args) {
    const ls_level& half = args.layers.pyramid.level[1];
    dim3 blocks(ls::ceil_div(half.width, ls::WARP), ls::ceil_div(half.height, ls::WARPS));
    queue.launch(ls::finish_kernel<First, Second, Plain>, blocks, dim3(ls::WARP, ls::WARPS), args);
  }

  void sample(const ls_sample_args& args) {
    dim3 blocks(ls::ceil_div(args.most_ranks, ls::THREADS), args.tiling.tile_count);
    queue.launch(ls::sample_kernel, blocks, ls::THREADS, args);
  }

  void sort(const ls_sort_args& args) {
    cub::DoubleBuffer<uint64_t> keys(args.keys, args.spare);
    size_t needed = 0;
    ls::check(
        cub::DeviceRadixSort::SortKeys(nullptr, needed, keys, args.count, 0, 64, queue.stream));
    ls::check(cub::DeviceRadixSort::SortKeys(sort_space.take<char>(needed, queue), needed, keys,
                                             args.count, 0, 64, queue.stream));
    if (keys.Current() != args.keys) {
      ls::check(cudaMemcpyAsync(args.keys, keys.Current(), sizeof(uint64_t) * args.count,
                                cudaMemcpyDeviceToDevice, queue.stream));
    }
  }

  template <int Style> void splat(const ls_draw_args& draw) {
    bool on_side = draw.target.side_stream;
    if (on_side) side_stream.fork(queue);
    // A frame that was interrupted may have left it set.
    if (on_side || side_light == draw.target.light)
      side_light = on_side ? draw.target.light : nullptr;
    splatters[on_side].splat<Style>(on_side ? side_stream.queue : queue, draw);
  }

  template <int Degree, bool Deformed, class Args> void project(const Args& args) {
    int blocks = ls::ceil_div(ls::plain_args(args).gaussians.count, ls::THREADS);
    queue.launch(ls::project_kernel<Degree, Deformed, Args>, blocks, ls::THREADS, args);
  }

  void bin(const ls_bin_args& args) { binner.bin(queue, args); }

  template <class Writer, class Args> void blend(const Args& args) {
    // A dependent launch would put the first blocks, which are the longest, on the same processor.
    queue.in_turn().launch(ls::blend_kernel<Writer, Args>, ls::tile_count(args.bins),
                           ls::TileBlend::BLOCK, args);
  }

  void importance(const ls_importance_args& args) {
    queue.launch(ls::importance_kernel, ls::tile_count(args.bins), ls::THREADS, args);
  }

  void loss(const ls_loss_args& args) {
    dim3 blocks(ls::ceil_div(args.photo.width, ls::GpuLossTile::WIDTH),
                ls::ceil_div(args.photo.height, ls::GpuLossTile::HEIGHT));
    queue.launch(ls::loss_kernel, blocks, ls::THREADS, args);
  }

  void blend_backward(const ls_blend_backward_args& args) {
    queue.launch(ls::blend_backward_kernel, ls::tile_count(args.bins), ls::THREADS, args);
  }

private:
  int ordinal;
  std::string path;
  ls::Queue queue;
  ls::Scratch sort_space;
  ls::SideStream side_stream;
  const float* side_light = nullptr;
  ls::Splatter splatters[2];
  ls::Binner binner;
};

#include "../shared/exports.h"
