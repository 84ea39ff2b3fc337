// A block sums all coarser levels into its part of level 1, which is the only one that it changes.
// It works in the squares of four cells that Upsample does, and keeps a window of them for each
// coarser level in shared memory. It asks for the light of every level at the start, so as to wait
// for memory only once.
#pragma once
#include "../../shared/composite/pyramid.h"
#include "../block.cuh"

namespace ls {

// In squares. Each is as large as the next finer one reads, wherever that lies.
struct Window {
  int width, height;
};

LS_SHARED constexpr Window window_at(int l) {
  int width = l == 1 ? 64 : l == 2 ? 33 : l == 3 ? 18 : l == 4 ? 10 : l == 5 ? 6 : 4;
  return {width, l == 1 ? 12 : l == 2 ? 7 : l == 3 ? 4 : 3};
}

LS_SHARED constexpr int squares_at(int l) { return window_at(l).width * window_at(l).height; }

// Where a window starts, among those of level 2 and above.
LS_SHARED constexpr int first_square(int l) {
  return l <= 2 ? 0 : first_square(l - 1) + squares_at(l - 1);
}

inline dim3 upsample_blocks(const ls_level& level, int planes) {
  return dim3(ceil_div((level.width + 1) / 2 + 2, window_at(1).width),
              ceil_div((level.height + 3) / 2, window_at(1).height), planes);
}

class Square {
public:
  // The square at `index` in a window that is `width` wide.
  __device__ __forceinline__ Square(const Plane& plane, int l, int index, int width) : l(l) {
    const ls_level& level = plane.pyramid.level[l];
    const int down = quotient(index, width), across = index - down * width;
    column = left(l) + across, row = top(l) + down;
    place = 4 * down * width + 2 * across;
    // The coarsest level is read as it is, and a square past a level's edge is not needed.
    exists = l < plane.pyramid.levels && column < (level.width + 1) / 2 + 2 &&
             row < (level.height + 3) / 2;
    cell = (2 * row - 1) * level.stride + 2 * column - 2;
    if (exists) read(own, plane.light(l), level.stride);
  }

  // Without bloom, any finite values will do.
  __device__ __forceinline__ void read_glow(const Plane& plane) {
    if (exists && plane.layer.bloom[l] != 0.0f && l + 1 < plane.pyramid.levels)
      read(halo, plane.glow(l), plane.pyramid.level[l].stride);
  }

  __device__ __forceinline__ void add(const Plane& plane, const float* coarser, int width) {
    const int pitch = 2 * width;
    const float* below =
        coarser + ((row - 2 * top(l + 1) + 1) * pitch + column - 2 * left(l + 1) + 1);
    const float keep = plane.layer.keep[l], bloom = plane.layer.bloom[l];
    own[0] = with_own_light(upsampled(below - pitch, below), keep, own[0], bloom, halo[0]);
    own[1] = with_own_light(upsampled(below, below - pitch), keep, own[1], bloom, halo[1]);
  }

  __device__ __forceinline__ void write(float* first, int stride) const {
    put_pair(first, own[0]);
    put_pair(first + stride, own[1]);
  }

  int l, cell, place; // in its level, and in its window
  bool exists;

private:
  static __device__ int left(int l) { return int(blockIdx.x) * window_at(1).width >> (l - 1); }
  static __device__ int top(int l) { return int(blockIdx.y) * window_at(1).height >> (l - 1); }

  __device__ __forceinline__ void read(Pair (&rows)[2], const float* cells, int stride) const {
    rows[0] = pair_at(cells + cell), rows[1] = pair_at(cells + cell + stride);
  }

  int column, row;
  Pair own[2] = {}, halo[2] = {};
};

// A thread has one square of any of the levels above 2, one of level 2, and three of level 1.
__global__ void __launch_bounds__(THREADS, 5)
    upsample_kernel(LS_PARAMETER ls_layers layers, bool follows_glow) {
  constexpr int UNIFORM = 6, SQUARES = first_square(LS_MAX_LEVELS);
  static_assert(squares_at(1) == 3 * THREADS && squares_at(2) <= THREADS &&
                SQUARES - squares_at(2) <= THREADS);
  __shared__ alignas(2 * sizeof(float)) float windows[4 * SQUARES];
  const Plane plane = plane_of(layers, blockIdx.z);
  const int thread = threadIdx.x, square = first_square(3) + thread,
            last = layers.pyramid.levels - 1;
  constexpr int STARTS[] = {first_square(3), first_square(4), first_square(5),
                            first_square(UNIFORM)};
  const int beyond = max(square - STARTS[3], 0) / squares_at(UNIFORM);
  const int l =
      min(3 + (square >= STARTS[1]) + (square >= STARTS[2]) + (square >= STARTS[3]) + beyond,
          LS_MAX_LEVELS - 1);
  const int start = l == 3   ? STARTS[0]
                    : l == 4 ? STARTS[1]
                    : l == 5 ? STARTS[2]
                             : STARTS[3] + beyond * squares_at(UNIFORM);
  const int width = window_at(l).width;
  constexpr int SECOND = window_at(2).width, FIRST = window_at(1).width;
  // A kernel starts only when the one before the previous is done, so the light may be ready.
  if (!follows_glow) wait_for_previous_kernel();
  Square coarse(plane, l, square - start, width), second(plane, 2, thread, SECOND);
  Square firsts[] = {{plane, 1, thread, FIRST},
                     {plane, 1, thread + THREADS, FIRST},
                     {plane, 1, thread + 2 * THREADS, FIRST}};
  if (follows_glow) wait_for_previous_kernel();
  coarse.read_glow(plane), second.read_glow(plane);

  float* window = windows + 4 * start;
#pragma unroll 1
  for (int step = last; step >= 3; step--) {
    if (step == l && coarse.exists && square < SQUARES) {
      if (l < last) coarse.add(plane, window + 4 * squares_at(l), window_at(l + 1).width);
      coarse.write(window + coarse.place, 2 * width);
    }
    __syncthreads();
  }
  if (second.exists && thread < squares_at(2)) {
    if (2 < last) second.add(plane, windows + 4 * STARTS[0], window_at(3).width);
    second.write(windows + second.place, 2 * SECOND);
  }
  LS_UNROLL
  for (Square& first : firsts) first.read_glow(plane);
  __syncthreads();
  LS_UNROLL
  for (Square& first : firsts) {
    if (!first.exists) continue;
    first.add(plane, windows, SECOND);
    first.write(plane.light(1) + first.cell, layers.pyramid.level[1].stride);
  }
}

} // namespace ls
