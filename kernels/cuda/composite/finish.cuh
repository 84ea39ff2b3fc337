// A thread finishes two pixels, and the block packs its pixels while they are still in cache.
#pragma once
#include "../../shared/composite/pixel.h"
#include "../block.cuh"

namespace ls {

template <int First, int Second, bool Plain>
__global__ void __launch_bounds__(THREADS) finish_kernel(LS_PARAMETER ls_finish_args args) {
  const ls_pyramid& pyramid = args.layers.pyramid;
  int pair = blockIdx.x * WARP + threadIdx.x, y = blockIdx.y * WARPS + threadIdx.y;
  auto finished = [&](Rgba first, Rgba second, int x) {
    Rgba shown = composite<First, Second>(first, second, vec3(args.background));
    return encode_pixel(shown, roots_of(shown), !Plain && args.transparent, x, y);
  };
  wait_for_previous_kernel();
  if (pair < pyramid.level[1].width && y < pyramid.level[0].height) {
    PixelPair first = stored_pair<First, Plain>(pyramid, args.layers.layer[0], pair, y), second{};
    if constexpr (Second != NO_LAYER)
      second = stored_pair<Second, Plain>(pyramid, args.layers.layer[1], pair, y);
    reinterpret_cast<uint2*>(args.pixels)[y * pyramid.level[1].width + pair] = {
        finished(first.left, second.left, 2 * pair),
        finished(first.right, second.right, 2 * pair + 1)};
  }
  if (!args.bytes) return;
  __syncthreads();
  with_packer(packing_of(args), [](auto packer) {
    constexpr int SIDE = decltype(packer)::SIDE, ACROSS = 2 * WARP / SIDE, DOWN = WARPS / SIDE;
    int row = blockIdx.y * DOWN + threadIdx.y;
    if (threadIdx.y >= DOWN || row >= packer.args.height / SIDE) return;
    for (int x = threadIdx.x; x < ACROSS; x += WARP) {
      if (int column = blockIdx.x * ACROSS + x; column < packer.args.width / SIDE)
        packer(column, row);
    }
  });
}

} // namespace ls
