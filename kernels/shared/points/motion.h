// How points move within a shot: each on its own, or together in a flow.
#pragma once
#include "point.h"

namespace ls {

LS_SHARED Vec3 flow_at(const ls_wave* waves, Vec3 position) {
  Vec3 flow = grey(0.0f);
  LS_UNROLL
  for (int i = 0; i < LS_WAVES; i++) {
    flow = flow + vec3(waves[i].push) * wave(dot(position, vec3(waves[i].turns)) + waves[i].phase);
  }
  return flow;
}

// Faint points wander further than the subject's, whose detail must stay sharp.
LS_SHARED float mobility(const Point& point) {
  return 0.25f + 1.0f / (1.0f + 8.0f * point.emphasis);
}

// Each point travels around an ellipse of its own.
struct Drift {
  template <bool MayLoop = true>
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    uint32_t one = random_word(draw.seed, point.rank, DRIFT), other = scramble(one);
    float turns = looped_rate<MayLoop>(draw, 0.08f + 0.2f * uniform(scramble(other))) * draw.time;
    Vec3 offset = in_cube(one) * wave(turns) + in_cube(other) * wave(turns + 0.25f);
    state.position = state.position + offset * (draw.drift * mobility(point));
  }
};

struct Turbulence {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    // Neighbours go unequally far along the same flow, which draws them out into wisps.
    float chance = uniform(random_word(draw.seed, point.rank, DISPLACEMENT));
    float reach =
        draw.turbulence * mobility(point) * (0.2f + 3.0f * square(square(chance * chance)));
    state.position = state.position + flow_at(draw.waves, state.position) * reach;
  }
};

} // namespace ls
