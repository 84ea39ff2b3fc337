// The steps of shared/composite/pyramid.h, several levels to a launch. A block works on a window
// of each level in shared memory. Neighbouring windows overlap, so no block waits for another.
#pragma once
#include "../../shared/composite/pyramid.h"
#include "../launch.cuh"

namespace ls {

// Makes the glow of `Depth` levels. A block owns `Width` by `Height` cells of the coarsest, and
// the finer cells under them. A thread takes `Rows` rows of the finest at a time.
template <int Depth, int Width, int Height, int Rows> struct Downsampling {
  // Of a level's window, `up` levels finer than the coarsest.
  static LS_SHARED constexpr int margin(int up) { return (1 << up) - 1; }
  static LS_SHARED constexpr int width(int up) { return (Width << up) + 2 * margin(up); }
  static LS_SHARED constexpr int height(int up) { return (Height << up) + 2 * margin(up); }

  // A window starts at an odd x, and so at an odd index, since pairs are read from even ones.
  static LS_SHARED constexpr int start(int up) {
    return up ? start(up - 1) + width(up - 1) * height(up - 1) + (up == 1) * (Width * Height % 2)
              : 1;
  }

  static dim3 blocks(const ls_layers& layers, int first) {
    constexpr int SCALE = 1 << (Depth - 1);
    const ls_level& level = layers.pyramid.level[first];
    return dim3(ceil_div(level.width + 2 * SCALE, Width * SCALE),
                ceil_div(level.height + 2 * SCALE, Height * SCALE), count_planes(layers));
  }

  template <int Up = Depth - 1>
  static __device__ __forceinline__ void run(const Plane& plane, int l, int last, float* windows) {
    constexpr bool IS_FIRST = Up == Depth - 1;
    constexpr int W = width(Up), H = height(Up), MARGIN = margin(Up), ROWS = IS_FIRST ? Rows : 1;
    const ls_level &level = plane.pyramid.level[l], &finer = plane.pyramid.level[l - 1];
    const float *source = l == 1 ? plane.light(0) : plane.glow(l - 1), *light = plane.light(l);
    float *glow = plane.glow(l), *window = windows + start(Up);
    const int left = (int(blockIdx.x) * Width - 1) * (1 << Up) - MARGIN;
    const int top = (int(blockIdx.y) * Height - 1) * (1 << Up) - MARGIN;
    for (unsigned item = threadIdx.x; item < W * ((H + ROWS - 1) / ROWS); item += THREADS) {
      const int column = item % W, first_row = item / W * ROWS;
      const int x = clamp(left + column, -1, level.width);
      float halves[2 * ROWS + 2], own[ROWS];
      LS_UNROLL
      for (int i = 0; i < ROWS; i++)
        own[i] = light[clamp(top + first_row + i, -1, level.height) * level.stride + x];
      LS_UNROLL
      for (int i = 0; i < 2 * ROWS + 2; i++) {
        if constexpr (IS_FIRST) {
          int y = clamp(2 * (top + first_row) - 1 + i, -LS_PAD, finer.height + LS_PAD - 1);
          halves[i] = halve_row(source + (y * finer.stride + 2 * x));
        } else {
          halves[i] = halve_row(windows + start(Up + 1) + (2 * first_row + i) * width(Up + 1) +
                                2 * column + 1);
        }
      }
      LS_UNROLL
      for (int i = 0; i < ROWS; i++) {
        const int row = first_row + i, y = top + row;
        const bool exists = x == left + column && y >= -1 && y <= level.height;
        const float* four = halves + 2 * i;
        float sum = own[i] + (four[0] + four[3] + 3.0f * (four[1] + four[2])) * (1.0f / 16.0f);
        if (Up && row < H) window[row * W + column] = exists ? sum : 0.0f;
        if (exists && column >= MARGIN && column < W - MARGIN && row >= MARGIN && row < H - MARGIN)
          glow[y * level.stride + x] = sum;
      }
    }
    if constexpr (Up > 0) {
      if (l == last) return;
      __syncthreads();
      run<Up - 1>(plane, l + 1, last, windows);
    }
  }

  static constexpr int DEPTH = Depth;
};

LS_SHARED int last_glow(const ls_pyramid& pyramid, const ls_layer& layer) {
  return at_most(pyramid.levels - 2, layer.widest_bloom);
}

template <class Shape>
__global__ void __launch_bounds__(THREADS, 4)
    downsample_kernel(LS_PARAMETER ls_layers layers, int first) {
  __shared__ alignas(Pair) float windows[Shape::start(Shape::DEPTH)];
  const Plane plane = plane_of(layers, blockIdx.z);
  int last = last_glow(layers.pyramid, plane.layer);
  wait_for_previous_kernel();
  if (first <= last) Shape::run(plane, first, last, windows);
}

// Sums all coarser levels into a block's part of level 1, which is the only one that it changes.
class Upsampling {
public:
  static constexpr int WIDTH = 2 * WARP, HEIGHT = 32;

  __device__ explicit Upsampling(const Plane& plane) : plane(plane) {}

  // Each level has a window that holds all that the next finer one reads. From SMALL on, they have
  // one size, so that a loop can go through them.
  static constexpr int SMALL = 5, SIDE = 8;
  static LS_SHARED constexpr int side_at(int l, int finest) {
    return l >= SMALL ? SIDE : l == 1 ? finest : side_at(l - 1, finest) / 2 + 2;
  }
  static LS_SHARED constexpr int cells(int l) { return side_at(l, WIDTH) * side_at(l, HEIGHT); }
  static LS_SHARED constexpr int start(int l) { return l == 2 ? 0 : start(l - 1) + cells(l - 1); }

  // A cell's own share of light and its share of glow. The first then becomes its sum.
  struct Windows {
    float *light, *glow;
  };

  __device__ __forceinline__ void run(Windows windows) const {
    constexpr int SQUARES = HEIGHT / 2 / WARPS;
    const int last = plane.pyramid.levels - 1, x = left(1) + 2 * (threadIdx.x % WARP);
    const Upsample finest = Upsample::to(plane, 1);
    auto row_of = [&](int i) { return top(1) + 2 * int(threadIdx.x / WARP * SQUARES) + i; };
    auto is_drawn = [&](int i) { return x < 2 * finest.width - 2 && row_of(i) < 2 * finest.height - 1; };
    // All that the block reads is asked for before it waits for any of it.
    fetch<2>(windows), fetch<3>(windows), fetch<4>(windows);
#pragma unroll 1
    for (int i = threadIdx.x; i < (last + 1 - SMALL) * SIDE * SIDE; i += THREADS)
      fetch_cell(windows, SMALL + i / (SIDE * SIDE), start(SMALL) + i, i % SIDE, i / SIDE % SIDE);
    Pair own[2 * SQUARES] = {}, halo[2 * SQUARES] = {};
    LS_UNROLL
    for (int i = 0; i < 2 * SQUARES; i++) {
      if (!is_drawn(i)) continue;
      own[i] = pair_at(finest.light + (row_of(i) * finest.stride + x));
      halo[i] = pair_at(finest.glow + (row_of(i) * finest.stride + x));
    }
    wait_for_copies();
    __syncthreads();
#pragma unroll 1
    for (int l = last - 1; l >= SMALL; l--) {
      int first = start(SMALL) + (l - SMALL) * SIDE * SIDE;
      sum<SIDE, SIDE, SIDE>(windows, l, first);
    }
    sum<4>(windows), sum<3>(windows), sum<2>(windows);
    LS_UNROLL
    for (int i = 0; i < 2 * SQUARES; i++) {
      if (!is_drawn(i)) continue;
      constexpr int W = side_at(2, WIDTH);
      // The first row is an odd one.
      const float* near = cell_over<W>(windows.light, 2, x, row_of(0)) + (i + 1) / 2 * W;
      const Pair above = upsampled(near, near + side_of(i + 1) * W);
      put_pair(finest.light + (row_of(i) * finest.stride + x),
               {above.left + finest.keep * own[i].left + finest.bloom * halo[i].left,
                above.right + finest.keep * own[i].right + finest.bloom * halo[i].right});
    }
  }

private:
  static __device__ int left(int l) { return ((int(blockIdx.x) * WIDTH - 1) >> (l - 1)) - 1; }
  static __device__ int top(int l) { return ((int(blockIdx.y) * HEIGHT) >> (l - 1)) - 1; }

  __device__ __forceinline__ void fetch_cell(Windows windows, int l, int index, int column,
                                             int row) const {
    const ls_level& level = plane.pyramid.level[l];
    int cell = at_most(top(l) + row, level.height + 2) * level.stride +
               at_most(left(l) + column, level.width + 2);
    start_copy(windows.light[index], plane.light(l)[cell]);
    if (l <= plane.layer.widest_bloom) start_copy(windows.glow[index], plane.glow(l)[cell]);
  }

  template <int L> __device__ __forceinline__ void fetch(Windows windows) const {
    constexpr int W = side_at(L, WIDTH);
#pragma unroll 1
    for (unsigned i = threadIdx.x; L < plane.pyramid.levels && i < cells(L); i += THREADS)
      fetch_cell(windows, L, start(L) + i, i % W, i / W);
  }

  // In the window of level `l`, for a cell of the next finer level.
  template <int W> static __device__ const float* cell_over(const float* window, int l, int x, int y) {
    return window + (((y >> 1) - top(l)) * W + (x >> 1) - left(l));
  }

  static __device__ int side_of(int finer) { return (finer & 1) * 2 - 1; }

  template <int W, int H, int CoarserW>
  __device__ __forceinline__ void sum(Windows windows, int l, int first) const {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < W * H; i += THREADS) {
      int x = left(l) + i % W, y = top(l) + i / W;
      const float* near = cell_over<CoarserW>(windows.light + first + W * H, l + 1, x, y);
      const float* far = near + side_of(y) * CoarserW;
      float above = (3.0f * (3.0f * near[0] + far[0]) + (3.0f * near[side_of(x)] + far[side_of(x)])) * (1.0f / 64.0f);
      float& own = windows.light[first + i];
      float halo = l <= plane.layer.widest_bloom ? windows.glow[first + i] : own;
      own = above + plane.layer.keep[l] * own +
            plane.layer.bloom[l] * halo;
    }
    __syncthreads();
  }

  template <int L> __device__ __forceinline__ void sum(Windows windows) const {
    if (L < plane.pyramid.levels - 1)
      sum<side_at(L, WIDTH), side_at(L, HEIGHT), side_at(L + 1, WIDTH)>(windows, L, start(L));
  }

  const Plane& plane;
};

__global__ void __launch_bounds__(THREADS, 6) upsample_kernel(LS_PARAMETER ls_layers layers) {
  constexpr int CELLS = Upsampling::start(LS_MAX_LEVELS);
  __shared__ float light[CELLS], glow[CELLS];
  const Plane plane = plane_of(layers, blockIdx.z);
  wait_for_previous_kernel();
  Upsampling(plane).run({light, glow});
}

inline void collapse_levels(const Queue& queue, const ls_layers& layers) {
  if (count_planes(layers) == 0) return;
  int first = 1, last = 0;
  for (int index = 0; index < count_planes(layers); index++)
    last = at_least(last, last_glow(layers.pyramid, plane_of(layers, index).layer));
  auto downsample = [&](auto shape) {
    using Shape = decltype(shape);
    queue.launch(downsample_kernel<Shape>, Shape::blocks(layers, first), THREADS, layers, first);
    first += Shape::DEPTH;
  };
  // Large windows waste little on their overlap, and small ones share small levels among blocks.
  int v = tune("DOWN", 0);
  if (first <= last) {
    if (v == 0) downsample(Downsampling<3, 16, 16, 5>{});
    if (v == 1) downsample(Downsampling<3, 16, 8, 4>{});
    if (v == 2) downsample(Downsampling<2, 31, 15, 4>{});
    if (v == 3) downsample(Downsampling<3, 14, 6, 4>{});
  }
  while (first <= last) v == 2 ? downsample(Downsampling<5, 1, 1, 4>{}) : downsample(Downsampling<4, 1, 1, 2>{});
  const Upsample finest = Upsample::to(plane_of(layers, 0), 1);
  dim3 blocks(ceil_div(2 * finest.width, Upsampling::WIDTH),
              ceil_div(2 * finest.height, Upsampling::HEIGHT), count_planes(layers));
  queue.launch(upsample_kernel, blocks, THREADS, layers);
}

} // namespace ls
