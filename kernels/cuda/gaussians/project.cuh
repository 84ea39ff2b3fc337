// ls_project and ls_film_project on a GPU. A thread projects one Gaussian.
#pragma once
#include "../../shared/gaussians/deform.h"
#include "../block.cuh"

namespace ls {

template <int Degree, bool Deformed, class Args>
__global__ void __launch_bounds__(THREADS) project_kernel(LS_PARAMETER Args args) {
  const ls_project_args& plain = plain_args(args);
  const Gaussian gaussian{plain.gaussians, int(blockIdx.x * THREADS + threadIdx.x)};
  wait_for_previous_kernel();
  if (gaussian.index >= plain.gaussians.count) return;
  Vec3 colour{};
  BoundedEllipse bounded;
  if constexpr (Deformed) {
    colour = gaussian.colour<Degree>(plain.camera);
    bounded = project_deformed(args, gaussian, colour);
  } else {
    bounded = project_rigid(args, gaussian);
  }
  const ls_projection& out = plain.projection;
  if (bounded.depth != CULLED) {
    if (!Deformed) colour = gaussian.colour<Degree>(plain.camera);
    packed_gaussians(out)[gaussian.index] = pack_gaussian(bounded.ellipse, colour);
  }
  out.boxes[gaussian.index] = bounded.box.bits;
  out.depths[gaussian.index] = bounded.depth;
}

} // namespace ls
