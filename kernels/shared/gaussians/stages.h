// The Gaussian stages: what they require of their arguments, and which loop each one runs.
#pragma once
#include <stdexcept>

#include "deform.h"
#include "layer.h"
#include "trial.h"

namespace ls {

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

inline void require_usable(const ls_projection& projection, int width, int height) {
  require(at_most(width, height) > 0 && at_least(width, height) <= LS_MAX_SIDE,
          "each side of the image must be from 1 to 8192 pixels");
  require(uintptr_t(projection.gaussians) % alignof(PackedGaussian) == 0,
          "the projected Gaussians must be aligned to 32 bytes");
}

template <class Args> void require_usable_bins(const Args& args) {
  require_usable(args.projection, args.bins.width, args.bins.height);
  require(args.bins.capacity / 2 >= uint32_t(args.projection.count),
          "the bins need room for at least two entries for each Gaussian");
  require(uintptr_t(args.bins.entries) % sizeof(uint64_t) == 0,
          "the entries must be aligned to 8 bytes");
}

template <bool Deformed, class Device, class Args>
void project_all(Device& device, const Args& args) {
  const ls_project_args& plain = plain_args(args);
  require_usable(plain.projection, plain.camera.width, plain.camera.height);
  require(plain.projection.count == plain.gaussians.count,
          "the projection must have the same count as the Gaussians");
  with_degree(plain.gaussians.degree, [&](auto degree) {
    device.template project<decltype(degree)::value, Deformed>(args);
  });
}

template <class Device> void run_project(Device& device, const ls_project_args& args) {
  project_all<false>(device, args);
}

template <class Device> void run_film_project(Device& device, const ls_film_project_args& args) {
  is_deformed(args.draw) ? project_all<true>(device, args) : project_all<false>(device, args);
}

template <class Device> void run_bin(Device& device, const ls_bin_args& args) {
  require_usable_bins(args);
  device.bin(args);
}

template <class Device> void run_blend(Device& device, const ls_blend_args& args) {
  require_usable_bins(args);
  device.template blend<ImageWriter>(args);
}

template <class Device> void run_film_blend(Device& device, const ls_film_blend_args& args) {
  require_usable_bins(args);
  args.target.accumulate ? device.template blend<LayerWriter<true>>(args)
                         : device.template blend<LayerWriter<false>>(args);
}

template <class Device> void run_importance(Device& device, const ls_importance_args& args) {
  require_usable_bins(args);
  device.importance(args);
}

template <class Device> void run_trial(Device& device, const ls_trial_args& args) {
  require(args.count % LS_TRIAL_BATCH == 0, "the number of ellipsoids must be a multiple of 32");
  device.each(args.views * args.width * args.height, ClearTrial{args.nearest});
  device.each_batch(args.count, args.views, DrawTrial{args});
  device.each_batch(1, args.views, MeasureTrial{args});
}

} // namespace ls
