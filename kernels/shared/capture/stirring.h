// A Gaussian under lamps, in music or in a transition. It takes the steps of a photo's point, on
// the stage where a picture would stand, and shrinks to a speck as it flies.
#pragma once
#include "../spot.h"
#include "projection.h"

namespace ls {

constexpr float SPECK = 0.0019f;    // the deviation of a Gaussian in flight, in frame units
constexpr float LOOSENING = 0.035f; // how far it has flown when it is half way to that

LS_SHARED bool is_stirred(const ls_draw_args& draw) {
  return draw.lamp_count || draw.pulse_count || draw.drift != 0.0f || draw.turbulence != 0.0f ||
         draw.visible < 1.0f || draw.body.routes;
}

LS_SHARED Vec3 on_stage(const ls_stage& stage, Vec3 offset) {
  return {dot(offset, vec3(stage.right)), dot(offset, vec3(stage.up)),
          dot(offset, vec3(stage.back))};
}

LS_SHARED Vec3 off_stage(const ls_stage& stage, Vec3 offset) {
  return (vec3(stage.right) * offset.x + vec3(stage.up) * offset.y + vec3(stage.back) * offset.z) *
         stage.unit;
}

// For lamps. A flat Gaussian lies in its surface, and any other is taken to face the camera.
LS_SHARED Vec3 normal_of(Gaussian gaussian, Vec3 towards) {
  Vec3 logs = gaussian.three(LS_SCALE), q = gaussian.three(LS_ROTATION + 1);
  float w = gaussian[LS_ROTATION], least = at_most(at_most(logs.x, logs.y), logs.z);
  float second = at_least(at_most(logs.x, logs.y), at_most(at_least(logs.x, logs.y), logs.z));
  Vec3 thinnest = logs.x == least   ? Vec3{1.0f, 0.0f, 0.0f}
                  : logs.y == least ? Vec3{0.0f, 1.0f, 0.0f}
                                    : Vec3{0.0f, 0.0f, 1.0f};
  Vec3 axis = turned_back(-w, q, 2.0f / at_least(w * w + dot(q, q), 1.0e-30f), thinnest);
  float side = clamp(4.0f * dot(axis, towards), -1.0f, 1.0f) * saturate(second - least);
  return normalised(towards * 0.4f + axis * side);
}

// A swarm of one.
struct Understudy {
  float planes[LS_PLANES], routes[ROUTE_PLANES], partners[3];

  LS_SHARED Understudy(const ls_blend_args& args, Gaussian gaussian, Vec3 light)
      : planes{}, routes{}, partners{} {
    const ls_stage& stage = args.stage;
    const ls_swarm& body = args.draw.body;
    Vec3 own = gaussian.three(LS_CENTRE);
    Vec3 place = on_stage(stage, own - vec3(stage.centre)) * (1.0f / stage.unit);
    Vec3 towards = normalised(vec3(args.draw.camera.position) - own);
    store_planes(planes + LS_X, 1, 0, place);
    store_planes(planes + LS_NX, 1, 0,
                 on_stage(stage, args.draw.lamp_count ? normal_of(gaussian, towards) : towards));
    store_planes(planes + LS_RED, 1, 0, light);
    planes[LS_U] = saturate(0.5f + 0.5f * place.x);
    planes[LS_V] = saturate(0.5f - 0.5f * place.y);
    planes[LS_WEIGHT] = planes[LS_EMPHASIS] = 1.0f;
    // Files are often sorted by place, and a rank must not be.
    planes[LS_RANK] =
        float(int32_t(uniform(scramble(uint32_t(gaussian.index))) * float(body.cloud.count)));
    size_t count = size_t(gaussian.capture.count), index = size_t(gaussian.index);
    LS_UNROLL
    for (size_t i = 0; i < ROUTE_PLANES; i++)
      routes[i] = body.routes ? body.routes[i * count + index] : 0.0f;
    LS_UNROLL
    for (size_t i = 0; i < 3; i++)
      partners[i] = body.partners ? body.partners[i * count + index] : 0.0f;
  }
};

// With nothing to stir it, this gives the bits of place_at_rest and leaves the colour as it is.
LS_SHARED Placed place_stirred(const ls_blend_args& args, Gaussian gaussian, Vec3& colour) {
  const ls_draw_args& draw = args.draw;
  // A square is near enough to linear light, and its root is exact.
  Understudy understudy(args, gaussian, colour * colour);
  const ls_swarm swarm{{understudy.planes, 1}, understudy.routes, understudy.partners};
  OnePoint point{draw, {swarm, 0}, {}};
  take_steps_in_space<LS_STYLE_PHOTO>(draw, point);

  Vec3 moved = off_stage(args.stage, point.mote.position - vec3(understudy.planes));
  Glimpse seen = glimpse_of(args, gaussian, gaussian.three(LS_CENTRE) + moved);
  Spot& spot = point.mote.spot;
  spot = {seen.x, seen.y, seen.blur, 0.0f, colour * colour * point.mote.light, 1.0f};
  take_steps_on_frame<LS_STYLE_PHOTO>(draw, point);

  float unit = frame_unit(draw), flown = square(spot.x - seen.x) + square(spot.y - seen.y);
  flown += square(0.7f * unit * point.mote.scatter);
  float loose = flown / (flown + square(LOOSENING * unit));
  // Most specks are fine, and a few are sparks.
  float chance = uniform(random_word(draw.seed, uint32_t(gaussian.index), SPARKLE));
  float spark = 0.02f / (chance + 0.02f);
  float extent = sqrtf(0.5f * (dot(seen.across, seen.across) + dot(seen.down, seen.down)));
  float speck = loose * at_most(extent, SPECK * (1.0f + spark) * unit), left = square(1.0f - loose);
  // Specks cover less than the Gaussians did, so they make up for it in light and in opacity.
  Vec3 light = spot.power * (1.0f / at_least(spot.coverage, 1.0e-9f));
  Vec3 gain = grey(1.0f) + Vec3{1.15f, 0.95f, 0.7f} * (loose * (0.5f + 12.0f * spark));
  light = light * gain * (1.0f / (1.0f + 1.2f * loose * largest(light)));
  colour = {sqrtf(light.x), sqrtf(light.y), sqrtf(light.z)};
  float opacity = (seen.opacity + log2_near(spot.coverage)) * (1.0f - 0.55f * loose);
  return place_glimpse(args, {spot.x, spot.y, seen.depth, seen.across * left, seen.down * left,
                              mix(spot.blur, seen.blur, 0.7f * loose), opacity, square(speck)});
}

} // namespace ls
