// How points react to the music: pulses add up, then move, brighten and swell them.
#pragma once
#include "point.h"

namespace ls {

struct Pulse {
  int which;

  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    const ls_pulse& pulse = draw.pulses[which];
    Point point = load_point(ref);
    float distance2 =
        square((point.u - pulse.u) * pulse.across) + square((point.v - pulse.v) * pulse.down);
    float near = square(saturate(1.0f - distance2));
    // Fewer points react towards the rim, so that a note is a spray of points and not a disc.
    float chance = uniform(random_word(draw.seed + pulse.salt, point.rank, PULSE));
    float response = chance < pulse.share * near ? 0.3f + 0.7f * near : 0.0f;
    state.glow = state.glow + vec3(pulse.glow) * response;
    state.gain += pulse.gain * response;
    state.swell += pulse.swell * response;
    state.scatter += pulse.scatter * response;
  }
};

struct Scatter {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    uint32_t word = random_word(draw.seed + 1, load_point(ref).rank, DISPLACEMENT);
    float far = 0.15f + 1.5f * square(square(uniform(word * 0x9e3779b1u)));
    state.position =
        state.position + in_cloud(word) * Vec3{1.0f, 1.0f, 2.0f} * (far * state.scatter);
  }
};

template <int Kind> struct PulseLight {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    Splat& splat = state.splat;
    // A few points react far more than the rest, so that a pulse sparkles.
    float chance = uniform(random_word(draw.seed + 2, point.rank, DISPLACEMENT));
    float rare = Kind == STARS ? 0.3f + 0.5f * chance : 0.015f / (chance + 0.015f);
    // Dark points take the glow too, or a note could fall where nothing shows.
    float unlit = Kind == STARS ? 0.0f : 0.15f / (largest(point.colour * state.light) + 0.002f);
    float taken = Kind == STARS ? 0.4f : Kind == LS_STYLE_PHOTO ? 0.08f : 0.4f + 9.0f * rare;
    float peak = largest(splat.power);

    // An enlarged point gains enough light to be seen at that size. Any more would saturate it, and
    // show the corners of its stamp.
    float radius = at_most(state.swell, 2.0f) *
                   (Kind == LS_STYLE_LIGHT ? rare * (0.15f + 0.85f * square(rare)) : rare);
    splat.blur += (Kind == STARS ? 0.035f : 0.02f) * draw.screen.unit * radius;
    float orb = Kind == STARS            ? 22.0f
                : Kind == LS_STYLE_PHOTO ? 0.0f
                                         : 200.0f * UNIT_POWER / (peak + UNIT_POWER);
    // A photo has no tone curve, so it would clip.
    float gain = Kind == LS_STYLE_PHOTO ? 0.25f * state.gain : state.gain;
    splat.power = splat.power * (at_least(1.0f + gain, 0.0f) + orb * square(radius)) +
                  state.glow * (peak * (1.0f + unlit) * taken / (1.0f + 4.0f * radius));
  }
};

} // namespace ls
