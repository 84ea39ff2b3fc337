// A point of a cloud at rest: how it is lit, and projected into a splat on the frame.
#pragma once
#include "../../lightstudio.h"
#include "../exact.h"

namespace ls {

// A white point of average weight has this power. The bit budget is in same-bytes.md.
constexpr float UNIT_POWER = LS_UNIT_POWER;
constexpr float NEAR_PLANE = 0.05f;

enum RandomStream : uint32_t {
  SPARKLE,
  TWINKLE,
  STAR,
  IS_DUST,
  DUST_X,
  DUST_Y,
  DUST_Z,
  EDGE_JITTER,
  DRIFT,
  PULSE,
  DISPLACEMENT,
  FLIGHT
};

// A cloud is drawn in one of the two styles, and its first points again as stars.
constexpr int STARS = LS_STYLE_MASK + 1;

struct Point {
  Vec3 position, normal, colour;
  float u, v, weight, emphasis;
  uint32_t rank;
};

struct Splat {
  float x, y;     // pixels
  float blur;     // the lens's circle of confusion, as a radius in pixels
  float variance; // px², along one axis, without the lens
  Vec3 power;
  float coverage;
};

// What the steps in steps.h pass from one to the next.
struct PointState {
  Vec3 position, light;
  Vec3 glow; // from the music, as are the next three
  float gain, swell, scatter;
  Splat splat;
};

LS_SHARED Vec3 load_planes(const float* planes, int count, int index) {
  const float* at = planes + index;
  return {at[0], at[count], at[2 * count]};
}

LS_SHARED void store_planes(float* planes, int count, int index, Vec3 value) {
  float* at = planes + index;
  at[0] = value.x;
  at[count] = value.y;
  at[2 * count] = value.z;
}

template <int Kind> LS_SHARED const ls_point_buffers& buffers_of(const ls_draw_args& draw) {
  return Kind == STARS ? draw.stars : draw.body;
}

// A point's index in the caller's buffers, or in a copy of part of them.
struct PointRef {
  const ls_point_buffers& buffers;
  int index;
};

LS_SHARED Point load_point(PointRef ref) {
  const float* at = ref.buffers.cloud.planes + ref.index;
  int n = ref.buffers.cloud.count;
  return {{at[LS_X * n], at[LS_Y * n], at[LS_Z * n]},
          {at[LS_NX * n], at[LS_NY * n], at[LS_NZ * n]},
          {at[LS_RED * n], at[LS_GREEN * n], at[LS_BLUE * n]},
          at[LS_U * n],
          at[LS_V * n],
          at[LS_WEIGHT * n],
          at[LS_EMPHASIS * n],
          uint32_t(int32_t(at[LS_RANK * n]))};
}

// x and y as seen from the picture's own viewpoint, where it has no gaps.
LS_SHARED Vec3 on_picture(Vec3 position, float eye) {
  float scale = eye / at_least(eye - position.z, NEAR_PLANE);
  return {position.x * scale, position.y * scale, position.z};
}

struct Projection {
  float x, y, blur;
  float magnified; // its area on the frame, over its area as seen from the picture's viewpoint
  float presence;  // falls to 0 at the near plane, so that nothing vanishes at once
};

LS_SHARED Projection project(const ls_camera& camera, Vec3 position, float traced_distance) {
  Vec3 offset = position - vec3(camera.position);
  float distance = dot(offset, vec3(camera.forward));
  float inverse = 1.0f / at_least(distance, camera.near);
  float scale = camera.focal * inverse;
  return {camera.centre[0] + dot(offset, vec3(camera.right)) * scale,
          camera.centre[1] + dot(offset, vec3(camera.down)) * scale,
          camera.aperture * fabsf(1.0f - camera.focus * inverse), square(traced_distance * inverse),
          saturate((distance - camera.near) * camera.fading)};
}

LS_SHARED float traced_distance(const ls_draw_args& draw, const Point& point) {
  return exactly_times_plus(-draw.relief, point.position.z, draw.eye);
}

// The picture is lit already, so a lamp adds only a soft pool of light, shaped by the normals.
LS_SHARED Vec3 lamp_light(const ls_lamp& lamp, const Point& point) {
  Vec3 towards = vec3(lamp.position) - point.position;
  float distance2 = dot(towards, towards) + 1.0e-6f;
  float facing = 0.5f + 0.5f * dot(point.normal, towards) / sqrtf(distance2);
  float pool = 4.0f / (1.0f + distance2 * (1.0f + 0.25f * distance2));
  return vec3(lamp.colour) * (facing * facing * pool);
}

// A loop makes a rate, in turns a second, fit a whole number of times.
// `MayLoop` is false only where the caller has seen that there is none.
template <bool MayLoop = true> LS_SHARED float looped_rate(const ls_draw_args& draw, float rate) {
  if (!MayLoop || (ON_GPU && draw.loop.open == 1.0f)) return rate;
  float turns = float(at_least(floor_int(rate * draw.loop.period + 0.5f), 1));
  return rate * draw.loop.open + turns * draw.loop.frequency;
}

// Each point brightens and dims at its own rate. The mean is 1.
template <bool MayLoop = true> LS_SHARED float twinkle(const ls_draw_args& draw, uint32_t rank) {
  uint32_t word = random_word(draw.seed, rank, TWINKLE);
  float rate = looped_rate<MayLoop>(draw, 0.15f + 0.45f * uniform(word << 16));
  return 1.0f + draw.look.twinkle * wave(uniform(word) + rate * draw.time);
}

// Log-normal with a mean of 1: most points are dim and a few are bright. The subject's own points
// vary less, or the grain would hide a face.
LS_SHARED float sparkle(const ls_draw_args& draw, const Point& point) {
  float spread = draw.look.sparkle * (0.55f + 0.5f / (1.0f + square(point.emphasis)));
  float spread2 = spread * spread;
  // The logarithm of the mean of exp(spread * bell), from its first three even cumulants.
  float mean = spread2 * (0.5f - spread2 * (0.0125f - 0.0005f * spread2));
  return exp2_near(1.442695f * (spread * bell(random_word(draw.seed, point.rank, SPARKLE)) - mean));
}

// 0 at a picture's border, and 1 inside its feathering.
LS_SHARED float inside_feather(const ls_feather& feather, const Point& point) {
  const float gaps[] = {point.u, point.v, 1.0f - point.u, 1.0f - point.v};
  float strength = saturate(1.25f * point.emphasis - 0.25f), inside = 1.0f;
  LS_UNROLL
  for (int side = 0; side < 4; side++)
    inside *= smoothstep(
        0.0f, 1.0f, gaps[side] * mix(feather.faint[side], feather.strong[side], square(strength)));
  return inside;
}

// Near the border, points dim and scatter, mostly in depth, so that the picture has no outline.
struct Feather {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    float inside = inside_feather(draw.feather, point);
    if (ON_GPU && inside == 1.0f) return;
    Vec3 offset =
        in_cloud(random_word(draw.seed, point.rank, EDGE_JITTER)) * Vec3{0.9f, 0.9f, 2.0f};
    state.position = state.position + offset * (draw.look.dust * square(square(1.0f - inside)));
    state.light = state.light * inside;
  }
};

LS_SHARED float dust_offset(const ls_draw_args& draw, uint32_t rank, RandomStream axis,
                            float reach) {
  uint32_t word = random_word(draw.seed, rank, axis), pace = scramble(word);
  float rate = 0.015f + 0.03f * uniform(pace << 16), closed = looped_rate(draw, rate);
  // A short loop raises the rate, so the path shrinks to keep the same speed.
  return reach * bell(word) + 0.07f * (rate / closed) * wave(uniform(pace) + closed * draw.time);
}

// Some stars float free as dust.
LS_SHARED bool is_dust(const ls_draw_args& draw, uint32_t rank) {
  return uniform(random_word(draw.seed, rank, IS_DUST)) < draw.look.dust;
}

template <int Kind> struct InitState {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    state.position = point.position;
    state.light = vec3(draw.ambient);
    state.glow = grey(0.0f);
    state.gain = state.swell = state.scatter = 0.0f;
    if (Kind == STARS && is_dust(draw, point.rank)) {
      state.position = state.position + Vec3{dust_offset(draw, point.rank, DUST_X, 0.42f),
                                             dust_offset(draw, point.rank, DUST_Y, 0.22f),
                                             dust_offset(draw, point.rank, DUST_Z, 0.55f)};
    }
  }
};

struct AddLamp {
  int lamp;

  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    state.light = state.light + lamp_light(draw.lamps[lamp], load_point(ref));
  }
};

template <int Style> struct ProjectAndShade {
  template <bool MayLoop = true>
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    Projection projected = project(draw.camera, state.position, traced_distance(draw, point));
    float area = point.weight * projected.magnified;
    float power = UNIT_POWER * area * projected.presence;
    Vec3 colour = point.colour * state.light;
    if constexpr (Style == LS_STYLE_PHOTO) {
      // Where surfaces overlap, the nearer one outweighs the farther.
      float lead = draw.occlusion * saturate(0.6f + 0.6f * point.position.z);
      float coverage = at_most(power * exp2_near(lead), 512.0f * UNIT_POWER);
      state.splat = {projected.x,          projected.y,       projected.blur,
                     draw.variance * area, colour * coverage, coverage};
    } else {
      power *= point.emphasis * sparkle(draw, point) * twinkle<MayLoop>(draw, point.rank);
      state.splat = {projected.x, projected.y, projected.blur, draw.variance, colour * power, 0.0f};
    }
  }
};

template <> struct ProjectAndShade<STARS> {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    Projection projected = project(draw.camera, state.position, traced_distance(draw, point));
    // A Pareto tail: chance to the power of -3/4.
    float root = sqrtf(at_least(uniform(random_word(draw.seed, point.rank, STAR)), 0.004f));
    float rarity = 1.0f / (root * sqrtf(root));
    // A star takes its point's hue, and only a little of its brightness.
    float brightest = largest(point.colour) + 0.02f;
    Vec3 hue = (point.colour + Vec3{0.02f, 0.014f, 0.008f}) * (1.0f / brightest);
    // Dust dims towards the middle, where a bright disc would sit on the subject's face.
    float off_centre =
        smoothstep(0.3f, 1.2f, square(state.position.x) + 0.5f * square(state.position.y));
    float shine = is_dust(draw, point.rank) ? mix(0.3f, 1.8f, off_centre)
                                            : sqrtf(brightest * at_most(point.emphasis, 1.0f));
    shine *=
        1.0f - draw.dark_stars * (1.0f - saturate(300.0f * largest(point.colour) * point.emphasis));
    float power = UNIT_POWER * draw.star_power * rarity * shine * twinkle(draw, point.rank) *
                  at_most(projected.magnified, 6.0f) * projected.presence;
    state.splat = {projected.x, projected.y, projected.blur, draw.variance, hue * power, 0.0f};
  }
};

LS_SHARED float visibility_of(const ls_draw_args& draw, uint32_t rank) {
  float visibility = 0.0f;
  LS_UNROLL
  for (int i = 0; i < LS_VISIBILITY_VIEWS; i++)
    visibility += draw.view_visibility.share[i] * float(draw.view_visibility.visibility[i][rank]);
  return mix(0.02f, 1.0f, visibility * (1.0f / 255.0f));
}

// Points of light do not occlude, so this dims those that the capture itself would hide.
struct ApplyVisibility {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    state.splat.power = state.splat.power * visibility_of(draw, load_point(ref).rank);
  }
};

// From 0 to 1, so that any depth fits the fixed-point sums of a colour.
LS_SHARED float depth_as_colour(float depth, float unit) {
  return at_least(depth, 0.0f) / (at_least(depth, 0.0f) + unit);
}

struct ShowDepth {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    float depth = dot(state.position - vec3(draw.camera.position), vec3(draw.camera.forward));
    if (draw.view_visibility.visibility[0])
      state.splat.coverage *= visibility_of(draw, load_point(ref).rank);
    state.splat.power = grey(depth_as_colour(depth, draw.depth_unit) * state.splat.coverage);
  }
};

// Light fades with its power. A photo's point stays opaque until little coverage is left, so its
// coverage has to fall faster.
template <int Kind> LS_SHARED void fade(Splat& splat, float left) {
  float scale =
      Kind == LS_STYLE_PHOTO ? left * (1.0f - 0.8f * (1.0f - square(square(left)))) : left;
  splat.power = splat.power * scale;
  splat.coverage *= scale;
}

// Points appear in the order of their ranks. While there are few they are brighter, so that each
// can be seen.
template <int Kind> struct ApplyVisibleShare {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    int count = buffers_of<Kind>(draw).cloud.count;
    float place = (float(int32_t(load_point(ref).rank)) + 0.5f) / float(count);
    float edge = 0.5f * draw.look.visible * (1.0f - draw.look.visible);
    float left = saturate(0.5f + (draw.look.visible - place) / (edge + 1.0e-9f));
    float boost = Kind == LS_STYLE_LIGHT ? 1.0f / sqrtf(at_least(draw.look.visible, 0.002f)) : 1.0f;
    state.splat.power = state.splat.power * (left * boost);
    state.splat.coverage *= left;
  }
};

} // namespace ls
