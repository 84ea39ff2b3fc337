// From a Gaussian in space to an ellipse on the frame: Zwicker's EWA splatting, with the clamp and
// the dilation that captures are trained with.
#pragma once
#include "bins.h"
#include "harmonics.h"

namespace ls {

constexpr float LOG2_E = 1.44269504f;
constexpr float DILATION = 0.3f;         // px²
constexpr float JACOBIAN_MARGIN = 0.15f; // of the frame on each side, which makes 1.3 times it

struct Gaussian {
  const ls_capture& capture;
  int index;

  LS_SHARED float operator[](int plane) const {
    return capture.planes[size_t(plane) * size_t(capture.count) + size_t(index)];
  }

  LS_SHARED Vec3 three(int plane) const {
    return {(*this)[plane], (*this)[plane + 1], (*this)[plane + 2]};
  }

  template <int Degree> LS_SHARED Vec3 colour(const ls_camera& camera) const {
    Vec3 towards = normalised(three(LS_CENTRE) - vec3(camera.position));
    return colour_towards<Degree>(capture.planes, size_t(capture.count), size_t(index), towards);
  }
};

// A Gaussian as the camera sees it, before any filter.
struct Glimpse {
  float x, y, depth;
  Vec3 across, down; // how far each of its three axes reaches along x and along y, in pixels
  float blur;        // the lens's, as a radius
  float opacity;     // log2
  float roundness;   // a variance that is its own, in every direction
};

// A vector's parts along the axes of a quaternion of any length.
LS_SHARED Vec3 turned_back(float w, Vec3 q, float twice_inverse, Vec3 vector) {
  Vec3 once = cross(vector, q);
  return vector + (once * w + cross(once, q)) * twice_inverse;
}

LS_SHARED Glimpse glimpse_of(const ls_blend_args& args, Gaussian gaussian, Vec3 position) {
  const ls_camera& camera = args.draw.camera;
  const ls_level& frame = args.draw.target.pyramid.level[0];
  Vec3 offset = position - vec3(camera.position), forward = vec3(camera.forward);
  float depth = dot(offset, forward), inverse = 1.0f / at_least(depth, camera.near);
  float scale = camera.focal * inverse, width = float(frame.width), height = float(frame.height);
  float x = camera.centre[0] + dot(offset, vec3(camera.right)) * scale;
  float y = camera.centre[1] + dot(offset, vec3(camera.down)) * scale;

  // The rows of the projection's Jacobian, which far outside the view would smear it over all.
  auto gradient = [&](const float* axis, float place, float centre, float side) {
    float held = clamp(place, -JACOBIAN_MARGIN * side, (1.0f + JACOBIAN_MARGIN) * side);
    return vec3(axis) * scale - forward * ((held - centre) * inverse);
  };
  float w = gaussian[LS_ROTATION];
  Vec3 q = gaussian.three(LS_ROTATION + 1), logs = gaussian.three(LS_SCALE) * LOG2_E;
  float twice_inverse = 2.0f / at_least(w * w + dot(q, q), 1.0e-30f);
  Vec3 deviations = Vec3{exp2_near(logs.x), exp2_near(logs.y), exp2_near(logs.z)} * args.size;
  Vec3 across = gradient(camera.right, x, camera.centre[0], width);
  Vec3 down = gradient(camera.down, y, camera.centre[1], height);
  return {x,
          y,
          depth,
          turned_back(w, q, twice_inverse, across) * deviations,
          turned_back(w, q, twice_inverse, down) * deviations,
          camera.aperture * fabsf(1.0f - camera.focus * inverse),
          -log2_near(1.0f + exp2_near(-LOG2_E * gaussian[LS_OPACITY])),
          0.0f};
}

struct Placed {
  Ellipse ellipse;
  CellBox box;
  uint32_t depth; // which sorts as the float does
};

LS_SHARED Placed place_glimpse(const ls_blend_args& args, const Glimpse& seen) {
  float xx = dot(seen.across, seen.across), xy = dot(seen.across, seen.down);
  float yy = dot(seen.down, seen.down);
  // Lagrange's identity: xx yy - xy² itself would cancel for a needle.
  Vec3 minors = cross(seen.across, seen.down);
  auto determinant = [&](float added) { return dot(minors, minors) + added * (xx + yy + added); };
  float added = seen.roundness + DILATION + 0.25f * square(seen.blur), whole = determinant(added);
  // The lens's blur always keeps the energy. The dilation does only if training had it so.
  float kept = determinant(seen.roundness + DILATION * float(1 - args.capture.antialiased)) / whole;
  float peak = OPAQUE_HEIGHT + HEIGHT_PER_DOUBLING * (seen.opacity + 0.5f * log2_near(kept));
  constexpr float FALL = 0.5f * LOG2_E * HEIGHT_PER_DOUBLING;
  float per_tall = 1.0f / (yy + added);
  Ellipse ellipse{seen.x,          seen.y,
                  xy * per_tall,   FALL * (yy + added) / whole,
                  FALL * per_tall, at_most(peak, HIGHEST)};
  bool sound = (seen.depth > args.draw.camera.near) & (peak >= FAINTEST) & (whole < 1.0e30f) &
               (fabsf(seen.x) + fabsf(seen.y) < 1.0e9f);
  CellBox box =
      box_of(ellipse, args.draw.target.pyramid.level[0], 1.0e30f * float(args.exhaustive));
  box.bits = sound ? box.bits : CellBox::EMPTY;
  return {ellipse, box, box.bits == CellBox::EMPTY ? UNSEEN : bits_of(seen.depth)};
}

LS_SHARED Placed place_at_rest(const ls_blend_args& args, Gaussian gaussian) {
  return place_glimpse(args, glimpse_of(args, gaussian, gaussian.three(LS_CENTRE)));
}

} // namespace ls
