// A point of a cloud, moved, lit and projected into a spot on the frame.
#pragma once
#include "../lightstudio.h"
#include "exact.h"

namespace ls {

// A white point of average weight has this power. docs/how-it-works.md has the bit budget.
constexpr float UNIT_POWER = 16384.0f;
constexpr float NEAR_PLANE = 0.05f;

enum Stream : uint32_t { SPARKLE, TWINKLE, STAR, LOOSE, DUST_X, DUST_Y, DUST_Z, FRAY };

struct Point {
  Vec3 position, normal, colour;
  float u, v, weight, emphasis;
  uint32_t rank;
};

struct Spot {
  float x, y;     // pixels
  float blur;     // the lens's circle of confusion, as a radius in pixels
  float variance; // px², along one axis, without the lens
  Vec3 power;
  float coverage;
};

LS_SHARED Point load_point(const ls_cloud& cloud, int index) {
  const float* at = cloud.planes + index;
  int n = cloud.count;
  return {{at[LS_X * n], at[LS_Y * n], at[LS_Z * n]},
          {at[LS_NX * n], at[LS_NY * n], at[LS_NZ * n]},
          {at[LS_RED * n], at[LS_GREEN * n], at[LS_BLUE * n]},
          at[LS_U * n],
          at[LS_V * n],
          at[LS_WEIGHT * n],
          at[LS_EMPHASIS * n],
          uint32_t(int32_t(at[LS_RANK * n]))};
}

struct Projection {
  float x, y, blur;
  float magnified; // its area on the frame, over its area as seen from the picture's viewpoint
  float presence;  // falls to 0 at the near plane, so that nothing vanishes at once
};

LS_SHARED Projection project(const ls_draw_args& draw, Vec3 position, float traced_z) {
  const ls_camera& camera = draw.camera;
  Vec3 offset = position - vec3(camera.position);
  float distance = dot(offset, vec3(camera.forward));
  float inverse = 1.0f / at_least(distance, NEAR_PLANE);
  float scale = camera.focal * inverse;
  return {camera.centre[0] + dot(offset, vec3(camera.right)) * scale,
          camera.centre[1] + dot(offset, vec3(camera.down)) * scale,
          camera.aperture * fabsf(1.0f - camera.focus * inverse),
          square((draw.eye - traced_z) * inverse),
          saturate((distance - NEAR_PLANE) * (0.25f / NEAR_PLANE))};
}

// The picture is lit already, so the lamp only shifts its light: a soft pool, shaped by normals.
LS_SHARED Vec3 lamplight(const ls_lamp& lamp, const Point& point) {
  Vec3 towards = vec3(lamp.position) - point.position;
  float distance2 = dot(towards, towards) + 1.0e-6f;
  float facing = 0.5f + 0.5f * dot(point.normal, towards) / sqrtf(distance2);
  float pool = 4.0f / (1.0f + distance2 * (1.0f + 0.25f * distance2));
  return vec3(lamp.ambient) + vec3(lamp.colour) * (facing * facing * pool);
}

// Each point swells and dims at its own pace. The mean is 1.
LS_SHARED float twinkle(const ls_draw_args& draw, uint32_t rank) {
  uint32_t word = random_word(draw.seed, rank, TWINKLE);
  float rate = 0.15f + 0.45f * uniform(word << 16);
  return 1.0f + draw.twinkle * wave(uniform(word) + rate * draw.time);
}

// Log-normal with a mean of 1: most points are dim and a few are bright. The subject's own points
// vary less, or the grain would drown a face.
LS_SHARED float sparkle(const ls_draw_args& draw, const Point& point) {
  float spread = draw.sparkle * (0.55f + 0.5f / (1.0f + square(point.emphasis)));
  float spread2 = spread * spread;
  // The logarithm of the bell's mean exponential, from its first three even cumulants.
  float mean = spread2 * (0.5f - spread2 * (0.0125f - 0.0005f * spread2));
  return exp2_near(1.442695f * (spread * bell(random_word(draw.seed, point.rank, SPARKLE)) - mean));
}

// Where the picture fades out its points come loose, mostly in depth, so it has no outline.
LS_SHARED Vec3 fray(const ls_draw_args& draw, const Point& point) {
  uint32_t word = random_word(draw.seed, point.rank, FRAY);
  float across = fabsf(2.0f * point.u - 1.0f), down = fabsf(2.0f * point.v - 1.0f);
  float border = smoothstep(0.25f, 0.8f, across * across * across + down * down * down);
  float faint = border / square(1.0f + 14.0f * point.emphasis);
  Vec3 offset{uniform(word) - 0.5f, uniform(word << 11) - 0.5f, uniform(word << 22) - 0.5f};
  return offset * Vec3{1.2f, 0.9f, 3.2f} * (draw.dust * faint);
}

template <int Style> LS_SHARED Spot spot_of(const ls_draw_args& draw, int index) {
  Point point = load_point(draw.cloud, index);
  Vec3 position = Style == LS_STYLE_LIGHT ? point.position + fray(draw, point) : point.position;
  Projection seen = project(draw, position, point.position.z);
  float area = point.weight * seen.magnified;
  float power = UNIT_POWER * area * seen.presence;
  Vec3 colour = point.colour * lamplight(draw.lamp, point);
  if constexpr (Style == LS_STYLE_PHOTO) {
    // Where surfaces overlap, the nearer one outweighs the farther.
    float lead = draw.occlusion * saturate(0.6f + 0.6f * point.position.z);
    float coverage = at_most(power * exp2_near(lead), 512.0f * UNIT_POWER);
    return {seen.x, seen.y, seen.blur, draw.variance * area, colour * coverage, coverage};
  } else {
    power *= point.emphasis * sparkle(draw, point) * twinkle(draw, point.rank);
    return {seen.x, seen.y, seen.blur, draw.variance, colour * power, 0.0f};
  }
}

LS_SHARED float dust_offset(const ls_draw_args& draw, uint32_t rank, Stream axis, float reach) {
  uint32_t word = random_word(draw.seed, rank, axis), pace = scramble(word);
  float rate = 0.015f + 0.03f * uniform(pace << 16);
  return reach * bell(word) + 0.07f * wave(uniform(pace) + rate * draw.time);
}

// The first points of a cloud shine a second time as stars, and some of those float free as dust.
LS_SHARED Spot star_of(const ls_draw_args& draw, int index) {
  Point point = load_point(draw.cloud, index);
  Vec3 position = point.position;
  bool loose = uniform(random_word(draw.seed, point.rank, LOOSE)) < draw.dust;
  if (loose) {
    position = position + Vec3{dust_offset(draw, point.rank, DUST_X, 0.42f),
                               dust_offset(draw, point.rank, DUST_Y, 0.22f),
                               dust_offset(draw, point.rank, DUST_Z, 0.55f)};
  }
  Projection seen = project(draw, position, point.position.z);
  // A Pareto tail: chance to the power of -3/4.
  float root = sqrtf(at_least(uniform(random_word(draw.seed, point.rank, STAR)), 0.004f));
  float rarity = 1.0f / (root * sqrtf(root));
  // A star takes its point's hue, and only a little of its brightness.
  float brightest = largest(point.colour) + 0.02f;
  Vec3 hue = (point.colour + Vec3{0.02f, 0.014f, 0.008f}) * (1.0f / brightest);
  // Dust dims towards the middle, where a bright disc would sit on the subject's face.
  float aside = smoothstep(0.3f, 1.2f, square(position.x) + 0.5f * square(position.y));
  float shine = loose ? mix(0.3f, 1.8f, aside) : sqrtf(brightest * at_most(point.emphasis, 1.0f));
  float power = UNIT_POWER * draw.star_power * rarity * shine * twinkle(draw, point.rank) *
                at_most(seen.magnified, 6.0f) * seen.presence;
  return {seen.x, seen.y, seen.blur, draw.variance, hue * power, 0.0f};
}

} // namespace ls
