// A thread projects a Gaussian. Its block counts the list entries that each size of bin would take.
#pragma once
#include "../../shared/capture/stirring.h"
#include "../block.cuh"

namespace ls {

// Zero between frames.
struct Census {
  unsigned long long entries[BIN_LEVELS]; // the last is how many are seen
  uint32_t listed;
};

struct Projections {
  Projected* gaussians;
  uint32_t *boxes, *depths, *indices;
  Census* census;
};

template <int Degree, bool Stirred>
__global__ void __launch_bounds__(THREADS)
    project_kernel(const __grid_constant__ ls_blend_args args, const Projections out) {
  __shared__ uint32_t entries[WARPS][BIN_LEVELS];
  const Gaussian gaussian{args.capture, int(blockIdx.x * THREADS + threadIdx.x)};
  CellBox box{CellBox::EMPTY};
  await_turn();
  if (gaussian.index < args.capture.count) {
    Vec3 colour = Stirred ? gaussian.colour<Degree>(args.draw.camera) : Vec3{};
    Placed placed = Stirred ? place_stirred(args, gaussian, colour) : place_at_rest(args, gaussian);
    if (placed.depth != UNSEEN) {
      if (!Stirred) colour = gaussian.colour<Degree>(args.draw.camera);
      out.gaussians[gaussian.index] = projected(placed.ellipse, colour);
    }
    box = placed.box;
    out.boxes[gaussian.index] = box.bits;
    out.depths[gaussian.index] = placed.depth;
    out.indices[gaussian.index] = gaussian.index;
  }
  LS_UNROLL
  for (int level = 0; level < BIN_LEVELS; level++) {
    uint32_t total = warp_total(box.bins(level));
    if (threadIdx.x % WARP == 0) entries[threadIdx.x / WARP][level] = total;
  }
  __syncthreads();
  if (threadIdx.x >= BIN_LEVELS) return;
  uint32_t total = 0;
  for (int warp = 0; warp < WARPS; warp++) total += entries[warp][threadIdx.x];
  if (total) atomicAdd(out.census->entries + threadIdx.x, total);
}

} // namespace ls
