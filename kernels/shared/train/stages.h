// The training stages: what they require of their arguments, and which loop each one runs.
#pragma once
#include "../gaussians/stages.h"
#include "densify.h"
#include "loss.h"
#include "update.h"

namespace ls {

inline void require_trainable(int width, int height) {
  require(at_most(width, height) > 0 && at_least(width, height) <= LS_TRAINING_SIDE,
          "each side of a photo must be from 1 to 3072 pixels");
}

inline void require_whole_batches(int count) {
  require(count > 0 && count % LS_TRAINING_BATCH == 0,
          "the number of Gaussians must be a multiple of 32");
}

template <class Device> void run_undistort(Device& device, const ls_undistort_args& args) {
  device.each(args.target.width, args.target.height, Undistort{args});
}

template <class Device> void run_reduce(Device& device, const ls_reduce_args& args) {
  require(args.factor > 0 && args.target.width == args.source.width / args.factor &&
              args.target.height == args.source.height / args.factor,
          "the target's sides must be the source's over the factor");
  device.each(args.target.width, args.target.height, ReducePhoto{args});
}

template <class Device> void run_loss(Device& device, const ls_loss_args& args) {
  require_trainable(args.photo.width, args.photo.height);
  require(args.exposures.photo >= 0 && args.exposures.photo < args.exposures.photos,
          "the photo must be one of those that have gains");
  device.loss(args);
  device.each(3, FitExposure{args.exposures, args.totals});
}

template <class Device>
void run_blend_backward(Device& device, const ls_blend_backward_args& args) {
  require_usable_bins(args);
  require_trainable(args.bins.width, args.bins.height);
  device.blend_backward(args);
}

template <class Device> void run_update(Device& device, const ls_update_args& args) {
  const ls_gaussians& gaussians = args.project.gaussians;
  require_whole_batches(gaussians.count);
  require(!gaussians.antialiased, "antialiased Gaussians cannot be trained");
  auto each = [&](auto work) {
    device.each_batch(UPDATE_COLUMNS, ceil_div(gaussians.count, UPDATE_COLUMNS), work);
  };
  with_degree(gaussians.degree, [&](auto degree) {
    constexpr int DEGREE = decltype(degree)::value;
    args.gradient ? each(Update<DEGREE, true>{args}) : each(Update<DEGREE, false>{args});
  });
}

template <class Device> void run_densify(Device& device, const ls_densify_args& args) {
  require_whole_batches(args.new_count);
  require(args.count <= args.new_count && args.new_count / 2 <= args.count,
          "the new count must be from one to two times the count");
  densify(device, args);
}

} // namespace ls
