// Projection with a film's features: size, depth of field, lamps, motion, music and transitions.
// A Gaussian goes through the same steps as a photo's point, in the subject frame, and shrinks to a
// particle as it flies.
#pragma once
#include "../batch.h"
#include "../points/steps.h"
#include "project.h"

namespace ls {

constexpr float PARTICLE_SIZE =
    0.0019f; // the deviation of a Gaussian in flight, in the screen's units
constexpr float HALF_SHRUNK = 0.035f;   // how far it has flown when it has shrunk half way to that
constexpr float CROWDING_FROM = 0.04f;  // a Gaussian's deviation on the image, in focal lengths
constexpr float CROWDING_STOPS = 20.0f; // that it would lose at the lens. It is gone at 8

LS_SHARED bool is_deformed(const ls_draw_args& draw) {
  return draw.lamp_count || draw.pulse_count || draw.drift != 0.0f || draw.turbulence != 0.0f ||
         draw.look.visible < 1.0f || draw.body.routes || draw.depth_unit != 0.0f;
}

LS_SHARED Vec3 to_subject_frame(const ls_subject_frame& subject_frame, Vec3 offset) {
  return {dot(offset, vec3(subject_frame.right)), dot(offset, vec3(subject_frame.up)),
          dot(offset, vec3(subject_frame.back))};
}

LS_SHARED Vec3 from_subject_frame(const ls_subject_frame& subject_frame, Vec3 offset) {
  return (vec3(subject_frame.right) * offset.x + vec3(subject_frame.up) * offset.y +
          vec3(subject_frame.back) * offset.z) *
         subject_frame.unit;
}

// The normal for lamps. A flat Gaussian lies in its surface, and any other is taken to face the
// camera.
LS_SHARED Vec3 normal_of(Gaussian gaussian, Vec3 towards) {
  Vec3 logs = gaussian.three(LS_SCALE), q = gaussian.three(LS_ROTATION + 1);
  float w = gaussian[LS_ROTATION], least = at_most(at_most(logs.x, logs.y), logs.z);
  float second = at_least(at_most(logs.x, logs.y), at_most(at_least(logs.x, logs.y), logs.z));
  Vec3 thinnest = logs.x == least   ? Vec3{1.0f, 0.0f, 0.0f}
                  : logs.y == least ? Vec3{0.0f, 1.0f, 0.0f}
                                    : Vec3{0.0f, 0.0f, 1.0f};
  Vec3 axis = rotate_inverse(-w, q, 2.0f / at_least(w * w + dot(q, q), 1.0e-30f), thinnest);
  float side = clamp(4.0f * dot(axis, towards), -1.0f, 1.0f) * saturate(second - least);
  return normalised(towards * 0.4f + axis * side);
}

// A Gaussian as a point of a cloud whose planes are `count` long. Only lamps need its normal.
LS_SHARED void store_proxy(const ls_film_project_args& args, Gaussian gaussian, Vec3 colour,
                           float* planes, int count) {
  const ls_subject_frame& subject_frame = args.subject_frame;
  Vec3 place =
      to_subject_frame(subject_frame, gaussian.three(LS_CENTRE) - vec3(subject_frame.centre)) *
      (1.0f / subject_frame.unit);
  store_planes(planes + LS_X * count, count, 0, place);
  // A square is near enough to linear light, and its root is exact.
  store_planes(planes + LS_RED * count, count, 0, colour * colour);
  planes[LS_U * count] = saturate(0.5f + 0.5f * place.x);
  planes[LS_V * count] = saturate(0.5f - 0.5f * place.y);
  planes[LS_WEIGHT * count] = planes[LS_EMPHASIS * count] = 1.0f;
  // The rank is a hash, because files are often sorted by position.
  planes[LS_RANK * count] = float(
      int32_t(uniform(scramble(uint32_t(gaussian.index))) * float(args.draw.body.cloud.count)));
}

LS_SHARED Vec3 proxy_normal(const ls_film_project_args& args, Gaussian gaussian) {
  Vec3 towards = normalised(vec3(args.project.camera.position) - gaussian.three(LS_CENTRE));
  return to_subject_frame(args.subject_frame, normal_of(gaussian, towards));
}

// A Gaussian as a cloud of one point.
struct ProxyPoint {
  float planes[LS_PLANES], routes[LS_ROUTE_PLANES], partners[3];

  LS_SHARED ProxyPoint(const ls_film_project_args& args, Gaussian gaussian, Vec3 colour)
      : planes{}, routes{}, partners{} {
    const ls_point_buffers& body = args.draw.body;
    store_proxy(args, gaussian, colour, planes, 1);
    if (args.draw.lamp_count) store_planes(planes + LS_NX, 1, 0, proxy_normal(args, gaussian));
    size_t count = size_t(gaussian.all.count), index = size_t(gaussian.index);
    LS_UNROLL
    for (size_t i = 0; i < LS_ROUTE_PLANES; i++)
      routes[i] = body.routes ? body.routes[i * count + index] : 0.0f;
    LS_UNROLL
    for (size_t i = 0; i < 3; i++)
      partners[i] = body.partners ? body.partners[i * count + index] : 0.0f;
  }
};

LS_SHARED const ls_project_args& plain_args(const ls_film_project_args& args) {
  return args.project;
}

// The radius of the circle of confusion, in pixels.
LS_SHARED float defocus(const ls_film_project_args& args, float depth) {
  return args.aperture * fabsf(1.0f - args.focus * inverse_depth(args.project.camera, depth));
}

LS_SHARED float disc_variance(float radius) { return 0.25f * square(radius); }

// A Gaussian that is both near the lens and large on the image fades out. A fine surface stays,
// however near it is, and so does a distant sky.
LS_SHARED ProjectedGaussian project_faded(const ls_film_project_args& args, Gaussian gaussian,
                                          Vec3 position) {
  const ls_pinhole& camera = args.project.camera;
  ProjectedGaussian seen = project_gaussian(camera, gaussian, position, args.size);
  float variance = dot(seen.across, seen.across) + dot(seen.down, seen.down);
  float large = saturate((variance * square(1.0f / (CROWDING_FROM * camera.fx)) - 1.0f) * 0.125f);
#ifdef __CUDA_ARCH__
  float near = args.per_crowding != 0.0f ? saturate(1.0f - seen.depth * args.per_crowding) : 0.0f;
#else
  // GCC cannot vectorise that branch, and this would cost a GPU registers.
  float near =
      pick(args.per_crowding != 0.0f, saturate(1.0f - seen.depth * args.per_crowding), 0.0f);
#endif
  seen.opacity -= CROWDING_STOPS * large * near * near;
  return seen;
}

LS_SHARED BoundedEllipse project_rigid(const ls_film_project_args& args, Gaussian gaussian) {
  ProjectedGaussian seen = project_faded(args, gaussian, gaussian.three(LS_CENTRE));
  return filter_and_cull(args.project, seen, 0.0f, disc_variance(defocus(args, seen.depth)));
}

// Takes a Gaussian where the steps in the world have moved its point, and starts that one's splat.
LS_SHARED ProjectedGaussian project_moved(const ls_film_project_args& args, Gaussian gaussian,
                                          PointRef proxy, PointState& state) {
  Point point = load_point(proxy);
  Vec3 moved = from_subject_frame(args.subject_frame, state.position - point.position);
  ProjectedGaussian seen = project_faded(args, gaussian, gaussian.three(LS_CENTRE) + moved);
  state.splat = {seen.x, seen.y, defocus(args, seen.depth), 0.0f, point.colour * state.light, 1.0f};
  return seen;
}

// A Gaussian before filter_and_cull, and the two variances that it takes.
struct DeformedGaussian {
  ProjectedGaussian seen;
  float widening, blur;
  Vec3 colour;
};

// What the steps on the screen have made of it.
LS_SHARED DeformedGaussian follow_splat(const ls_film_project_args& args, int index,
                                        const ProjectedGaussian& seen, const PointState& state) {
  const ls_draw_args& draw = args.draw;
  const Splat& splat = state.splat;
  float unit = draw.screen.unit, flown = square(splat.x - seen.x) + square(splat.y - seen.y);
  flown += square(0.7f * unit * state.scatter);
  float shrunk = flown / (flown + square(HALF_SHRUNK * unit));
  // Most particles are fine, and a few are sparks.
  float chance = uniform(random_word(draw.seed, uint32_t(index), SPARKLE));
  float spark = 0.02f / (chance + 0.02f);
  float extent = sqrtf(0.5f * (dot(seen.across, seen.across) + dot(seen.down, seen.down)));
  float particle = shrunk * at_most(extent, PARTICLE_SIZE * (1.0f + spark) * unit),
        left = square(1.0f - shrunk);
  // Particles cover less than the Gaussians did, so they make up for it in light and in opacity.
  Vec3 light = splat.power * (1.0f / at_least(splat.coverage, 1.0e-9f));
  Vec3 hue = grey(0.68f + 0.5f * draw.flight.own_ember) + vec3(draw.flight.ember) * 0.5f;
  Vec3 gain = grey(1.0f) + hue * (shrunk * (0.5f + 12.0f * spark));
  light = light * gain * (1.0f / (1.0f + 1.2f * shrunk * largest(light)));
  float opacity = (seen.opacity + log2_near(splat.coverage)) * (1.0f - 0.55f * shrunk);
  return {{splat.x, splat.y, seen.depth, seen.across * left, seen.down * left, opacity},
          square(particle),
          disc_variance(mix(splat.blur, defocus(args, seen.depth), 0.7f * shrunk)),
          {sqrtf(light.x), sqrtf(light.y), sqrtf(light.z)}};
}

// With nothing that deforms it, this gives the bits of project_rigid and keeps the colour.
LS_SHARED BoundedEllipse project_deformed(const ls_film_project_args& args, Gaussian gaussian,
                                          Vec3& colour) {
  const ls_draw_args& draw = args.draw;
  ProxyPoint proxy(args, gaussian, colour);
  const ls_point_buffers buffers{{proxy.planes, 1}, proxy.routes, proxy.partners};
  OnePoint point{draw, {buffers, 0}, {}};
  apply_world_steps<LS_STYLE_PHOTO>(draw, point);
  ProjectedGaussian seen = project_moved(args, gaussian, point.ref, point.state);
  if (draw.pulse_count) point(PulseLight<LS_STYLE_PHOTO>{});
  apply_screen_steps<LS_STYLE_PHOTO>(draw, point);
  DeformedGaussian deformed = follow_splat(args, gaussian.index, seen, point.state);
  colour = deformed.colour;
  if (draw.depth_unit != 0.0f) colour = grey(depth_as_colour(seen.depth, draw.depth_unit));
  return filter_and_cull(args.project, deformed.seen, deformed.widening, deformed.blur);
}

} // namespace ls
