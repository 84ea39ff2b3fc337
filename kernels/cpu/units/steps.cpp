// Compiles the steps of shared/points/steps.h, as loops over a batch.
#include "../bounds.h"

#include <type_traits>

#include "../../shared/points/steps.h"
#include "../points/batch.h"

namespace ls {

// The longest steps prefetch the next batch's inputs, a line of each plane at a time.
template <class Step> LS_SHARED void prefetch_inputs(Step, const ls_draw_args&, PointRef) {}

LS_SHARED void prefetch_planes(const float* planes, int first, int end, PointRef ref) {
  LS_UNROLL
  for (int plane = first; plane < end; plane++)
    prefetch(planes, plane * ref.buffers.cloud.count + ref.index + BATCH);
}

template <int Style>
LS_SHARED void prefetch_inputs(ProjectAndShade<Style>, const ls_draw_args& draw, PointRef ref) {
  prefetch_planes(ref.buffers.cloud.planes, LS_X, LS_NX, ref);
  if (draw.lamp_count) prefetch_planes(ref.buffers.cloud.planes, LS_NX, LS_RED, ref);
  prefetch_planes(ref.buffers.cloud.planes, LS_RED, LS_PLANES, ref);
}

template <int Style> LS_SHARED void prefetch_inputs(Fly<Style>, const ls_draw_args&, PointRef ref) {
  prefetch_planes(ref.buffers.routes, 0, LS_ROUTE_PLANES, ref);
}

template <int Style>
LS_SHARED void prefetch_inputs(Morph<Style>, const ls_draw_args&, PointRef ref) {
  prefetch_planes(ref.buffers.routes, 0, LS_ROUTE_PLANES, ref);
  prefetch_planes(ref.buffers.partners, 0, 3, ref);
}

template <class Step, bool MayLoop = true> struct StepBatch {
  static constexpr int LINE = 16; // floats
  // Drift is one long chain of hashes and waves, with few values to keep.
  static constexpr int VECTORS = std::is_same_v<Step, Drift> ? 4 : 2, RUN = 16 * VECTORS;

  Step step;
  ls_point_buffers points;

  LS_SHARED void operator()(const ls_draw_args* draw, Batch* batch) const {
    _Pragma("GCC unroll 1") for (int first = 0; first < BATCH; first += RUN) {
      for (int i = first; i < first + RUN; i += LINE) prefetch_inputs(step, *draw, {points, i});
      LS_VECTORISE
      for (int lane = 0; lane < RUN; lane++) {
        const int i = first + lane;
        PointState state = batch->get(i);
        if constexpr (MayLoop) {
          step(*draw, {points, i}, state);
        } else {
          step.template operator()<false>(*draw, {points, i}, state);
        }
        batch->put(i, state);
        batch->interleaver.touch<VECTORS>(i);
      }
    }
  }
};

// Feather changes nothing in a batch that lies clear of the border, as most do.
struct FindFeathered {
  ls_point_buffers points;

  LS_SHARED void operator()(const ls_feather* feather, int32_t* is_feathered) const {
    float least[4]; // under any mix of the two, however that is rounded
    for (int side = 0; side < 4; side++) {
      float faint = feather->faint[side], strong = feather->strong[side];
      least[side] = at_most(faint, strong) - 1.0e-6f * at_least(faint, strong);
    }
    int32_t is_clear = 1;
    for (int i = 0; i < BATCH; i++) {
      Point point = load_point({points, i});
      is_clear &= (point.u * least[0] >= 1.0f) & (point.v * least[1] >= 1.0f) &
                  ((1.0f - point.u) * least[2] >= 1.0f) & ((1.0f - point.v) * least[3] >= 1.0f);
    }
    *is_feathered = !is_clear;
  }
};

template <class Step> void BatchSteps::operator()(Step step) const {
  if constexpr (std::is_same_v<Step, Feather>) {
    int32_t is_feathered = 1;
    simd.call(FindFeathered{points}, &draw.feather, &is_feathered);
    if (!is_feathered) return;
  }
  if constexpr (std::is_same_v<Step, Drift> ||
                std::is_same_v<Step, ProjectAndShade<LS_STYLE_LIGHT>>) {
    if (draw.loop.open == 1.0f && draw.loop.frequency == 0.0f)
      return simd.call(StepBatch<Step, false>{step, points}, &draw, &batch);
  }
  simd.call(StepBatch<Step>{step, points}, &draw, &batch);
}

template <int Style> void BatchSteps::apply_all() const { apply_steps<Style>(draw, *this); }

template void BatchSteps::apply_all<LS_STYLE_LIGHT>() const;
template void BatchSteps::apply_all<LS_STYLE_PHOTO>() const;

void BatchSteps::apply_in_world() const { apply_world_steps<LS_STYLE_PHOTO>(draw, *this); }

void BatchSteps::apply_on_screen() const {
  if (draw.pulse_count) (*this)(PulseLight<LS_STYLE_PHOTO>{});
  apply_screen_steps<LS_STYLE_PHOTO>(draw, *this);
}

} // namespace ls
