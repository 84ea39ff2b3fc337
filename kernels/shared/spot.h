// The steps that take a point to its spot on the frame. A frame pays only for those it uses.
#pragma once
#include "flight.h"
#include "pulse.h"

namespace ls {

// `run` applies a step: to one point on the GPU, and to a batch of them on the CPU.
template <int Kind, class Run>
LS_SHARED void take_steps_in_space(const ls_draw_args& draw, Run& run) {
  run(Settle<Kind>{});
  for (int lamp = 0; Kind != STARS && lamp < draw.lamp_count; lamp++) run(Illuminate{lamp});
  if (draw.drift != 0.0f) run(Drift{});
  if (draw.turbulence != 0.0f) run(Turbulence{});
  for (int pulse = 0; pulse < draw.pulse_count; pulse++) run(Pulse{pulse});
  if (draw.pulse_count) run(Scatter{});
}

template <int Kind, class Run>
LS_SHARED void take_steps_on_frame(const ls_draw_args& draw, Run& run) {
  if (draw.pulse_count) run(Flare<Kind>{});
  if (draw.visible < 1.0f) run(Reveal<Kind>{});
  if (draw.body.partners) {
    run(Morph<Kind>{});
  } else if (draw.body.routes) {
    run(Fly<Kind>{});
  }
}

template <int Kind, class Run> LS_SHARED void take_steps(const ls_draw_args& draw, Run& run) {
  take_steps_in_space<Kind>(draw, run);
  run(Shine<Kind>{});
  if constexpr (Kind == LS_STYLE_LIGHT) {
    if (draw.sights.showing[0]) run(Hide{});
  }
  take_steps_on_frame<Kind>(draw, run);
}

struct OnePoint {
  const ls_draw_args& draw;
  Member member;
  Mote mote;

  template <class Step> LS_SHARED void operator()(Step step) { step(draw, member, mote); }
};

template <int Kind> LS_SHARED Spot spot_of(const ls_draw_args& draw, Member member) {
  OnePoint point{draw, member, {}};
  take_steps<Kind>(draw, point);
  return point.mote.spot;
}

} // namespace ls
