// The steps that take a point to its splat on the frame. A frame runs only those it uses.
#pragma once
#include "over_warp.h"

namespace ls {

// `run` applies a step: to one point on the GPU, and to a batch of them on the CPU.
template <int Kind, class Run>
LS_SHARED void apply_world_steps(const ls_draw_args& draw, Run& run) {
  run(InitState<Kind>{});
  for (int lamp = 0; Kind != STARS && lamp < draw.lamp_count; lamp++) run(AddLamp{lamp});
  if (Kind == LS_STYLE_LIGHT && draw.feather.faint[0] != 0.0f) run(Feather{});
  if (draw.drift != 0.0f) run(Drift{});
  if (draw.turbulence != 0.0f) run(Turbulence{});
  for (int pulse = 0; pulse < draw.pulse_count; pulse++) run(Pulse{pulse});
  if (draw.pulse_count) run(Scatter{});
}

template <int Kind, class Run>
LS_SHARED void apply_screen_steps(const ls_draw_args& draw, Run& run) {
  if (draw.look.visible < 1.0f) run(ApplyVisibleShare<Kind>{});
  if (draw.body.partners) {
    run(Morph<Kind>{});
  } else if (draw.body.routes) {
    if (draw.settle != 0.0f && !draw.probes.probes) run(HideSettled<Kind>{});
    run(Fly<Kind>{});
  }
}

template <int Kind, class Run> LS_SHARED void apply_steps(const ls_draw_args& draw, Run& run) {
  apply_world_steps<Kind>(draw, run);
  run(ProjectAndShade<Kind>{});
  if constexpr (Kind == LS_STYLE_LIGHT) {
    if (draw.view_visibility.visibility[0]) run(ApplyVisibility{});
  }
  if constexpr (Kind == LS_STYLE_PHOTO) {
    if (draw.probes.probes) {
      run(HideOccluded{});
      draw.body.routes ? run(ShareWithWarp<true>{}) : run(ShareWithWarp<false>{});
    }
  }
  if (draw.pulse_count && !draw.probes.probes) run(PulseLight<Kind>{});
  apply_screen_steps<Kind>(draw, run);
  if constexpr (Kind == LS_STYLE_PHOTO) {
    if (draw.depth_unit != 0.0f) run(ShowDepth{});
  }
}

struct OnePoint {
  const ls_draw_args& draw;
  PointRef ref;
  PointState state;

  template <class Step> LS_SHARED void operator()(Step step) { step(draw, ref, state); }
};

template <int Kind> LS_SHARED Splat splat_of(const ls_draw_args& draw, PointRef ref) {
  OnePoint point{draw, ref, {}};
  apply_steps<Kind>(draw, point);
  return point.state.splat;
}

} // namespace ls
