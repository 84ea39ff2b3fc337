// The glow of the three largest levels, in registers, and of the rest, in shared memory.
#pragma once
#include "../../shared/composite/pyramid.h"
#include "../block.cuh"

namespace ls {

// A level has glow as far as one cell around it.
__device__ __forceinline__ bool has_glow(int cell, int side) {
  return unsigned(cell + 1) <= unsigned(side + 1);
}

// Of a side of the level, once its glow is halved `times` times.
inline int glow_cells(int side, int times) { return ceil_div(side, 1 << times) + 2; }

// A warp goes down a strip of the frame. A lane has four columns of level 0, two of level 1 and one
// of level 2, and every other lane has one of level 3. Two lanes at each side only feed the rest.
class Strip {
public:
  static constexpr int DEPTH = 3, MARGIN = 2, COLUMNS = WARP - 2 * MARGIN;
  static constexpr int ROWS = 3; // of level 3. It starts two early, for the rows that they read

  static dim3 blocks(const ls_level& first, int planes) {
    return dim3(ceil_div(2 * glow_cells(first.width, 2), COLUMNS),
                ceil_div(glow_cells(first.height, 2), ROWS), planes);
  }

  __device__ explicit Strip(const Plane& plane)
      : plane(plane), level(plane.pyramid.level), last(last_glow(plane)),
        x(int(blockIdx.x * COLUMNS + threadIdx.x) - MARGIN - 2),
        nearest_x(clamp(x, -2, (level[0].width + 3) / 4)) {}

  // The steps would each wait for main memory in turn. Four lanes cover a row of level 0, and two
  // of level 1.
  __device__ __forceinline__ void prefetch(int first, int end) const {
    const int lane = threadIdx.x, left = x - lane + MARGIN;
    auto column = [&](int part) { return clamp(left + part, -2, (level[0].width + 3) / 4); };
    for (int row = 8 * first + 7 + lane / 4; row < 8 * end + 7; row += WARP / 4)
      prefetch_line(light_at(0, 4 * column(lane % 4 * 8), row));
    for (int row = 4 * first + 3 + lane / 2; row < 4 * end + 3; row += WARP / 2)
      prefetch_line(light_at(1, 2 * column(lane % 2 * 16), row));
  }

  // Makes row `y` of level 3, and the finer rows that it is the first to need.
  __device__ __forceinline__ void step(int y, bool stores) {
    float4 finest[8];
    Pair first[4];
    float second[2], third;
    // Rows that are not needed may come from the padding, or from the next level.
    const float* from = light_at(0, 4 * nearest_x, 8 * y + 8);
    LS_UNROLL
    for (int i = 0; i < 8; i++)
      finest[i] =
          *reinterpret_cast<const float4*>(from + (i || y > -2 ? i - 1 : 0) * level[0].stride);
    from = light_at(1, 2 * nearest_x, 4 * y + 3);
    LS_UNROLL
    for (int i = 0; i < 4; i++) first[i] = pair_at(from + i * level[1].stride);
    from = light_at(2, nearest_x, 2 * y + 1);
    LS_UNROLL
    for (int i = 0; i < 2; i++) second[i] = from[i * level[2].stride];
    third = last >= 3 ? *light_at(3, clamp(x >> 1, -1, level[3].width), y) : 0.0f;

    stores &= threadIdx.x >= MARGIN && threadIdx.x < WARP - MARGIN;
    LS_UNROLL
    for (int i = 0; i < 8; i++) {
      const float4 four = finest[i];
      lefts[2 + i] = halved(before(four.w), four.x, four.y, four.z);
      rights[2 + i] = halved(four.y, four.z, four.w, after(four.x));
    }
    LS_UNROLL
    for (int i = 0; i < 4; i++) {
      const bool has_row = has_glow(4 * y + 3 + i, level[1].height);
      first[i] = {has_row & has_glow(2 * x, level[1].width)
                      ? downsampled(first[i].left, lefts + 2 * i)
                      : 0.0f,
                  has_row & has_glow(2 * x + 1, level[1].width)
                      ? downsampled(first[i].right, rights + 2 * i)
                      : 0.0f};
      firsts[2 + i] =
          halved(before(first[i].right), first[i].left, first[i].right, after(first[i].left));
    }
    // Nothing else reads level 1's glow, unless it shows.
    if (stores && plane.layer.bloom[1] != 0.0f && x == nearest_x) {
      LS_UNROLL
      for (int i = 0; i < 4; i++) {
        if (int row = 4 * y + 3 + i; has_glow(row, level[1].height))
          put_pair(plane.glow(1) + (row * level[1].stride + 2 * x), first[i]);
      }
    }
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      float own = glow(2, x, 2 * y + 1 + i, second[i], firsts + 2 * i, stores && last >= 2);
      seconds[2 + i] = halved(before(own), own, after(own), after(own, 2));
    }
    glow(3, x >> 1, y, third, seconds, stores && last >= 3 && !(x & 1));
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      lefts[i] = lefts[8 + i], rights[i] = rights[8 + i];
      firsts[i] = firsts[4 + i], seconds[i] = seconds[2 + i];
    }
  }

private:
  static __device__ float before(float own) { return __shfl_up_sync(ALL_LANES, own, 1); }
  static __device__ float after(float own, int by = 1) {
    return __shfl_down_sync(ALL_LANES, own, by);
  }

  __device__ __forceinline__ const float* light_at(int l, int column, int row) const {
    return plane.light(l) +
           (clamp(row, -LS_PAD, level[l].height + LS_PAD - 4) * level[l].stride + column);
  }

  __device__ __forceinline__ float glow(int l, int column, int row, float own, const float* halves,
                                        bool stores) const {
    const bool exists = has_glow(column, level[l].width) & has_glow(row, level[l].height);
    const float sum = downsampled(own, halves);
    if (stores & exists) plane.glow(l)[row * level[l].stride + column] = sum;
    return exists ? sum : 0.0f;
  }

  const Plane& plane;
  const ls_level* level;
  const int last, x, nearest_x; // in level 2
  // The rows of levels 0, 1 and 2, halved across. Two of each carry over to the next step.
  float lefts[10] = {}, rights[10] = {}, firsts[6] = {}, seconds[4] = {};
};

__global__ void __launch_bounds__(WARP, 20) strip_kernel(LS_PARAMETER ls_layers layers) {
  const Plane plane = plane_of(layers, blockIdx.z);
  const int first = int(blockIdx.y) * Strip::ROWS - 1;
  const int end = min(first + Strip::ROWS, ceil_div(layers.pyramid.level[1].height, 4) + 1);
  Strip strip(plane);
  wait_for_previous_kernel();
  if (last_glow(plane) < 1) return;
  strip.prefetch(first, end);
#pragma unroll 1
  for (int y = first - 2; y < end; y++) strip.step(y, y >= first);
}

// A block makes one cell of the coarsest of these levels, and a window of each finer one under it.
constexpr int WINDOW_DEPTH = 4;

LS_SHARED constexpr int window_margin(int finer) { return (1 << finer) - 1; }
LS_SHARED constexpr int window_side(int finer) { return (1 << finer) + 2 * window_margin(finer); }

// A window starts at an odd x, and so at an odd index, since pairs are read from even ones.
LS_SHARED constexpr int window_start(int finer) {
  return finer <= 1 ? 1 : window_start(finer - 1) + window_side(finer - 1) * window_side(finer - 1);
}

inline dim3 window_blocks(const ls_level& first, int planes) {
  return dim3(glow_cells(first.width, WINDOW_DEPTH - 1), glow_cells(first.height, WINDOW_DEPTH - 1),
              planes);
}

template <int Finer>
__device__ __forceinline__ void fill_window(const Plane& plane, int l, float* windows) {
  constexpr bool IS_FIRST = Finer == WINDOW_DEPTH - 1;
  constexpr int SIDE = window_side(Finer), MARGIN = window_margin(Finer), ROWS = IS_FIRST ? 2 : 1;
  static_assert(SIDE * SIDE <= THREADS * ROWS);
  const ls_level &level = plane.pyramid.level[l], &finer = plane.pyramid.level[l - 1];
  const int column = threadIdx.x % SIDE, row = threadIdx.x / SIDE * ROWS;
  const int x = (int(blockIdx.x) - 1) * (1 << Finer) - MARGIN + column;
  const int y = (int(blockIdx.y) - 1) * (1 << Finer) - MARGIN + row;
  const int nearest_x = clamp(x, -1, level.width), nearest_y = clamp(y, -2, level.height);
  if (row < SIDE) {
    float halves[2 * ROWS + 2], own[ROWS];
    LS_UNROLL
    for (int i = 0; i < ROWS; i++)
      own[i] = plane.light(l)[(nearest_y + i) * level.stride + nearest_x];
    LS_UNROLL
    for (int i = 0; i < 2 * ROWS + 2; i++) {
      halves[i] = halve_row(IS_FIRST ? plane.glow(l - 1) +
                                           ((2 * nearest_y - 1 + i) * finer.stride + 2 * nearest_x)
                                     : windows + window_start(Finer + 1) +
                                           (2 * row + i) * window_side(Finer + 1) + 2 * column + 1);
    }
    auto is_own = [](int place) { return place >= MARGIN && place < SIDE - MARGIN; };
    LS_UNROLL
    for (int i = 0; i < ROWS; i++) {
      const bool exists = has_glow(x, level.width) & has_glow(y + i, level.height);
      const float sum = downsampled(own[i], halves + 2 * i);
      if (Finer) windows[window_start(Finer) + (row + i) * SIDE + column] = exists ? sum : 0.0f;
      if (exists && is_own(column) && is_own(row + i))
        plane.glow(l)[(y + i) * level.stride + x] = sum;
    }
  }
  if constexpr (Finer > 0) {
    if (l == last_glow(plane)) return;
    __syncthreads();
    fill_window<Finer - 1>(plane, l + 1, windows);
  }
}

__global__ void __launch_bounds__(THREADS, 6)
    window_kernel(LS_PARAMETER ls_layers layers, int first) {
  __shared__ alignas(2 * sizeof(float)) float windows[window_start(WINDOW_DEPTH)];
  const Plane plane = plane_of(layers, blockIdx.z);
  wait_for_previous_kernel();
  if (first <= last_glow(plane)) fill_window<WINDOW_DEPTH - 1>(plane, first, windows);
}

} // namespace ls
