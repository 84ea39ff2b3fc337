// ls_blend_backward on a GPU, over the same tiles and batches as the forward pass.
//
// A warp takes eight Gaussians at a time. First each lane is a pixel, and leaves its terms in
// shared memory. Then each lane sums one row of the patch for one Gaussian, which needs far fewer
// shuffles than a sum over the warp for each. The tile's sums gather in shared memory, so a
// Gaussian costs one set of global atomics a tile.
#pragma once
#include "../../shared/train/sums.h"
#include "../gaussians/blend.cuh"

namespace ls {

constexpr int GROUP = PADDING;

static_assert(GROUP == PATCH_WIDTH && PATCH_HEIGHT == 4 && LS_SUM_WORDS == 12);

struct alignas(8) Terms {
  float weight;
  int32_t log_alpha;
};

struct BackwardTile {
  Batches batches;
  Terms terms[WARPS][GROUP][WARP + 1];
  int32_t sums[THREADS][SUMS + 1]; // about the tile's middle. An odd stride spreads the banks
};

// The sums of one row of a patch. (x, y) is its first pixel, from the tile's middle.
__device__ __forceinline__ void sum_row(const Terms* terms,
                                        const float (&gradients)[PATCH_WIDTH][3], int x, int y,
                                        int32_t (&sums)[LS_SUM_WORDS]) {
  LS_UNROLL
  for (int i = 0; i < PATCH_WIDTH; i++) {
    const Terms own = terms[i];
    sums[SUM_ONE] += own.log_alpha;
    sums[SUM_X] += own.log_alpha * i;
    sums[SUM_XX] += own.log_alpha * (i * i);
    sums[SUM_ABSOLUTE] = __sad(own.log_alpha, 0, sums[SUM_ABSOLUTE]);
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      sums[SUM_RED + channel] += round_term(own.weight * gradients[i][channel]);
  }
  const int32_t moved = sums[SUM_X] + x * sums[SUM_ONE];
  sums[SUM_XX] += x * (sums[SUM_X] + moved);
  sums[SUM_X] = moved;
  sums[SUM_Y] = y * sums[SUM_ONE];
  sums[SUM_XY] = y * moved;
  sums[SUM_YY] = y * sums[SUM_Y];
}

// Two lanes each keep one half of the sums, and add the other lane's part of that half.
template <int Half> __device__ __forceinline__ void fold(int32_t* sums, int apart) {
  const bool is_upper = threadIdx.x & apart;
  LS_UNROLL
  for (int i = 0; i < Half; i++) {
    const int32_t kept = is_upper ? sums[Half + i] : sums[i],
                  given = is_upper ? sums[i] : sums[Half + i];
    sums[i] = kept + __shfl_xor_sync(ALL_LANES, given, apart);
  }
}

__global__ void __launch_bounds__(THREADS, 3)
    blend_backward_kernel(LS_PARAMETER ls_blend_backward_args args) {
  __shared__ BackwardTile shared;
  wait_for_previous_kernel();
  const TileWork work(args.projection, args.bins, false);
  if (!work.count) return;
  const int lane = threadIdx.x % WARP, row = lane / GROUP, member = lane % GROUP;
  const int middle_x = work.left + TILE_SIDE / 2, middle_y = work.top + TILE_SIDE / 2;
  BackwardPixel pixel(args, work.inside ? work.y * args.bins.width + work.x : 0, work.inside);
  float gradients[PATCH_WIDTH][3];
  LS_UNROLL
  for (int i = 0; i < PATCH_WIDTH * 3; i++)
    gradients[i / 3][i % 3] = __shfl_sync(ALL_LANES, pixel.gradient[i % 3], i / 3, PATCH_WIDTH);
  LS_UNROLL
  for (int32_t& sum : shared.sums[threadIdx.x]) sum = 0;

  auto& terms = shared.terms[threadIdx.x / WARP];
  auto use = [&](const uint16_t* picks, int picked) {
    bool open = true;
#pragma unroll 1
    for (int pick = 0; pick < picked && open; pick += GROUP) {
      int next = 0;
      auto visit = [&](const Fetched& one, float alpha) {
        const BlendGradient by =
            blend_backward(pixel.state, vec3(pixel.gradient), alpha, one.colour);
        terms[next++][lane] = {by.weight, round_term(bounded_term(by.log_alpha))};
      };
      work.each_alpha(shared.batches, picks + pick, visit);
      if (pick + AT_ONCE < picked) work.each_alpha(shared.batches, picks + pick + AT_ONCE, visit);
      __syncwarp();
      int32_t sums[LS_SUM_WORDS] = {};
      sum_row(terms[member] + row * PATCH_WIDTH, gradients, work.x - member - middle_x,
              work.y - middle_y, sums);
      fold<6>(sums, 2 * GROUP);
      fold<3>(sums, GROUP);
      if (pick + member < picked) {
        int32_t* own = shared.sums[picks[pick + member] / sizeof(Fetched)] + 3 * row;
        LS_UNROLL
        for (int i = 0; i < 3; i++) {
          if (3 * row + i < SUMS) atomicAdd(own + i, sums[i]);
        }
      }
      __syncwarp();
      open = __any_sync(ALL_LANES, pixel.state.transmittance > MIN_TRANSMITTANCE);
    }
    return open;
  };
  work.each_batch(shared.batches, use, [&] {
    uint64_t sums[SUMS];
    int32_t any = 0;
    LS_UNROLL
    for (int i = 0; i < SUMS; i++) {
      int32_t& own = shared.sums[threadIdx.x][i];
      sums[i] = int64_t(own), any |= own, own = 0;
    }
    if (!any) return;
    move_origin(sums, middle_x, middle_y);
    auto* totals = reinterpret_cast<unsigned long long*>(args.sums) +
                   size_t(shared.batches.fetched[threadIdx.x].index) * LS_SUM_WORDS;
    LS_UNROLL
    for (int i = 0; i < SUMS; i++) atomicAdd(totals + i, sums[i]);
  });
}

} // namespace ls
