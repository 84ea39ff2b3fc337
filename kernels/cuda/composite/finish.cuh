// A thread finishes a square of four pixels, which share what they read, and packs them.
#pragma once
#include "../../shared/composite/pixel.h"
#include "../block.cuh"

namespace ls {

// As PackYuv420 does, but from registers.
__device__ __forceinline__ void pack_square(const ls_pack_args& args, int column, int row,
                                            const uint2 (&square)[2]) {
  int32_t sums[3] = {};
  auto luma = [&](uint32_t pixel) {
    int32_t red = pixel & 255, green = pixel >> 8 & 255, blue = pixel >> 16 & 255;
    sums[0] += red, sums[1] += green, sums[2] += blue;
    return Luma709::of(red, green, blue);
  };
  LS_UNROLL
  for (int i = 0; i < 2; i++) {
    reinterpret_cast<uchar2*>(args.bytes)[(2 * row + i) * (args.width / 2) + column] = {
        luma(square[i].x), luma(square[i].y)};
  }
  int area = args.width * args.height, at = area + row * (args.width / 2) + column;
  args.bytes[at] = BlueChroma709::of(sums[0], sums[1], sums[2]);
  args.bytes[at + area / 4] = RedChroma709::of(sums[0], sums[1], sums[2]);
}

template <int First, int Second, bool Plain>
__global__ void __launch_bounds__(THREADS) finish_kernel(LS_PARAMETER ls_finish_args args) {
  const ls_pyramid& pyramid = args.layers.pyramid;
  const int pair = blockIdx.x * WARP + threadIdx.x, row = blockIdx.y * WARPS + threadIdx.y;
  const int pairs = pyramid.level[1].width, height = pyramid.level[0].height;
  wait_for_previous_kernel();
  if (pair >= pairs || 2 * row >= height) return;
  // A row past the frame's edge is not stored. Light reads it from the padding, which a raster
  // lacks.
  auto finished = [&](Rgba first, Rgba second, int x, int y) {
    Rgba shown = composite<First, Second>(first, second, vec3(args.background));
    return encode_pixel(shown, roots_of(shown), !Plain && args.transparent, x, y);
  };
  uint2 square[2];
  LS_UNROLL
  for (int i = 0; i < 2; i++) {
    const int y = First == LS_STYLE_LIGHT ? 2 * row + i : min(2 * row + i, height - 1);
    PixelPair first = stored_pair<First, Plain>(pyramid, args.layers.layer[0], pair, y), second{};
    if constexpr (Second != NO_LAYER)
      second = stored_pair<Second, Plain>(pyramid, args.layers.layer[1], pair, y);
    square[i] = {finished(first.left, second.left, 2 * pair, y),
                 finished(first.right, second.right, 2 * pair + 1, y)};
  }
  uint2* stored = reinterpret_cast<uint2*>(args.pixels) + (2 * row * pairs + pair);
  stored[0] = square[0];
  if (2 * row + 1 < height) stored[pairs] = square[1];
  if (!args.bytes) return;
  const ls_pack_args pack = packing_of(args);
  if (args.packing == LS_PACK_YUV420) return pack_square(pack, pair, row, square);
  LS_UNROLL
  for (int i = 0; i < 4; i++) {
    int x = 2 * pair + i / 2, y = 2 * row + i % 2;
    if (x >= pack.width || y >= height) continue;
    args.packing == LS_PACK_RGBA ? PackRgba{pack}(x, y) : PackRgb{pack}(x, y);
  }
}

} // namespace ls
