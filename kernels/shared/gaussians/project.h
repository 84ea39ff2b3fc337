// From a Gaussian in space to an ellipse on the image: Zwicker's EWA splatting, with the clamp and
// the dilation that captures are trained with.
#pragma once
#include "bins.h"
#include "harmonics.h"

namespace ls {

constexpr float LOG2_E = 1.44269504f;
constexpr float DILATION = 0.3f;         // px²
constexpr float JACOBIAN_MARGIN = 0.15f; // of the image on each side, which makes 1.3 times it
constexpr float FALL = 0.5f * LOG2_E * HEIGHT_PER_DOUBLING; // in height, per squared deviation

struct Gaussian {
  const ls_gaussians& all;
  int index;

  LS_SHARED float operator[](int plane) const {
    return all.planes[size_t(plane) * size_t(all.count) + size_t(index)];
  }

  LS_SHARED Vec3 three(int plane) const {
    return {(*this)[plane], (*this)[plane + 1], (*this)[plane + 2]};
  }

  template <int Degree> LS_SHARED Vec3 colour(const ls_pinhole& camera) const {
    Vec3 towards = normalised(three(LS_CENTRE) - vec3(camera.position));
    return colour_towards<Degree>(all.planes, size_t(all.count), size_t(index), towards);
  }
};

// A Gaussian as the camera sees it, before any filter.
struct ProjectedGaussian {
  float x, y, depth;
  Vec3 across, down; // how far each of its three axes reaches along x and along y, in pixels
  float opacity;     // log2
};

// Rotates a vector by the inverse of the quaternion (w, q), whose squared length is 2 / `scale`.
LS_SHARED Vec3 rotate_inverse(float w, Vec3 q, float scale, Vec3 vector) {
  Vec3 once = cross(vector, q);
  return vector + (once * w + cross(once, q)) * scale;
}

LS_SHARED float inverse_depth(const ls_pinhole& camera, float depth) {
  return 1.0f / at_least(depth, camera.near);
}

// The terms of a projection, which its gradient needs again.
struct Linearisation {
  float x, y, depth, inverse;
  float clamped_x, clamped_y;
  Vec3 across, down; // the rows of the Jacobian
  float w, q_scale;
  Vec3 q, deviations;

  // As if the Gaussian's centre were at `position`, and it were `size` times as large.
  LS_SHARED Linearisation(const ls_pinhole& camera, Gaussian gaussian, Vec3 position, float size) {
    Vec3 offset = position - vec3(camera.position), forward = vec3(camera.forward);
    depth = dot(offset, forward), inverse = inverse_depth(camera, depth);
    float scale_x = camera.fx * inverse, scale_y = camera.fy * inverse;
    x = camera.cx + dot(offset, vec3(camera.right)) * scale_x;
    y = camera.cy + dot(offset, vec3(camera.down)) * scale_y;

    // Without the clamp, a Gaussian far outside the view would be smeared across the whole image.
    auto clamped = [](float pixel, float side) {
      return clamp(pixel, -JACOBIAN_MARGIN * side, (1.0f + JACOBIAN_MARGIN) * side);
    };
    clamped_x = clamped(x, float(camera.width)), clamped_y = clamped(y, float(camera.height));
    across = vec3(camera.right) * scale_x - forward * ((clamped_x - camera.cx) * inverse);
    down = vec3(camera.down) * scale_y - forward * ((clamped_y - camera.cy) * inverse);
    w = gaussian[LS_ROTATION], q = gaussian.three(LS_ROTATION + 1);
    q_scale = 2.0f / at_least(w * w + dot(q, q), 1.0e-30f);
    Vec3 logs = gaussian.three(LS_SCALE) * LOG2_E;
    deviations = Vec3{exp2_near(logs.x), exp2_near(logs.y), exp2_near(logs.z)} * size;
  }

  LS_SHARED Vec3 to_own_axes(Vec3 vector) const { return rotate_inverse(w, q, q_scale, vector); }
  LS_SHARED Vec3 to_world(Vec3 vector) const { return rotate_inverse(-w, q, q_scale, vector); }
};

LS_SHARED float inverse_opacity(float logit) { return 1.0f + exp2_near(-LOG2_E * logit); }

LS_SHARED ProjectedGaussian project_gaussian(const ls_pinhole& camera, Gaussian gaussian,
                                             Vec3 position, float size) {
  const Linearisation at(camera, gaussian, position, size);
  return {at.x,
          at.y,
          at.depth,
          at.to_own_axes(at.across) * at.deviations,
          at.to_own_axes(at.down) * at.deviations,
          -log2_near(inverse_opacity(gaussian[LS_OPACITY]))};
}

// By the same fields of a ProjectedGaussian.
struct ProjectedGradient {
  float x, y;
  Vec3 across, down;
};

struct ShapeGradient {
  Vec3 position, log_scale;
  float w;
  Vec3 q;
};

LS_SHARED ShapeGradient project_backward(const ls_pinhole& camera, const Linearisation& at,
                                         const ProjectedGradient& by) {
  Vec3 across = at.to_own_axes(at.across), down = at.to_own_axes(at.down);
  Vec3 by_across = by.across * at.deviations, by_down = by.down * at.deviations;
  Vec3 log_scale = by_across * across + by_down * down;
  // A small turn t about its own axes multiplies the quaternion by (1, t / 2).
  Vec3 torque = (cross(by_across, across) + cross(by_down, down)) * at.q_scale;

  // The Jacobian moves with the pixel where that is not clamped, and shrinks with the depth.
  Vec3 forward = vec3(camera.forward), own_forward = at.to_own_axes(forward) * at.inverse;
  float x = by.x - (at.x == at.clamped_x ? dot(own_forward, by_across) : 0.0f);
  float y = by.y - (at.y == at.clamped_y ? dot(own_forward, by_down) : 0.0f);
  float nearer = x * (at.x - camera.cx) + y * (at.y - camera.cy) + dot(log_scale, grey(1.0f));
  Vec3 position =
      vec3(camera.right) * (x * camera.fx) + vec3(camera.down) * (y * camera.fy) - forward * nearer;
  return {position * at.inverse, log_scale, -dot(at.q, torque),
          torque * at.w + cross(at.q, torque)};
}

// What ls_project stores for one Gaussian, apart from its colour.
struct BoundedEllipse {
  Ellipse ellipse;
  BinBox box;
  uint32_t depth; // a positive float's bits, which sort as the float does
};

// Filters a projected Gaussian, and culls it if it cannot show. Two variances in px² are added in
// every direction: `widening` keeps the peak opacity, and `blur` keeps the integral.
LS_SHARED BoundedEllipse filter_and_cull(const ls_project_args& args, const ProjectedGaussian& seen,
                                         float widening, float blur) {
  float xx = dot(seen.across, seen.across), xy = dot(seen.across, seen.down);
  float yy = dot(seen.down, seen.down);
  // Lagrange's identity, because xx yy - xy² would cancel for a long, thin Gaussian.
  Vec3 minors = cross(seen.across, seen.down);
  auto determinant = [&](float added) { return dot(minors, minors) + added * (xx + yy + added); };
  float added = widening + DILATION + blur, whole = determinant(added);
  // The dilation keeps the integral only in a capture that was trained that way.
  float kept = determinant(widening + DILATION * float(1 - args.gaussians.antialiased)) / whole;
  float peak = OPAQUE_HEIGHT + HEIGHT_PER_DOUBLING * (seen.opacity + 0.5f * log2_near(kept));
  float per_tall = 1.0f / (yy + added);
  Ellipse ellipse{seen.x,          seen.y,
                  xy * per_tall,   FALL * (yy + added) / whole,
                  FALL * per_tall, at_most(peak, HIGHEST)};
  bool valid = (seen.depth > args.camera.near) & (peak >= FAINTEST) & (whole < 1.0e30f) &
               (fabsf(seen.x) + fabsf(seen.y) < 1.0e9f);
  BinBox box =
      box_of(ellipse, args.camera.width, args.camera.height, 1.0e30f * float(args.exhaustive));
  box.bits = valid ? box.bits : BinBox::EMPTY;
  return {ellipse, box, box.bits == BinBox::EMPTY ? CULLED : bits_of(seen.depth)};
}

// Sums over pixels of the gradient by log alpha, times powers of the pixel's offset from the
// centre: v is down, and u is along its row from that row's highest point.
struct EllipseMoments {
  float one, u, v, uu, uv, vv;
};

// Through the ellipse and the dilation. In u and v the inverse covariance is diagonal.
LS_SHARED ProjectedGradient ellipse_backward(const Ellipse& ellipse, Vec3 across, Vec3 down,
                                             const EllipseMoments& sums) {
  float per_u = ellipse.across * (1.0f / FALL), per_v = ellipse.down * (1.0f / FALL);
  Vec3 in_u = (across - down * ellipse.slope) * per_u, in_v = down * per_v;
  Vec3 by_u = (in_u * sums.uu + in_v * sums.uv) * per_u;
  Vec3 by_v = (in_u * sums.uv + in_v * sums.vv) * per_v;
  float x = per_u * sums.u;
  return {x, per_v * sums.v - ellipse.slope * x, by_u, by_v - by_u * ellipse.slope};
}

// The devices' loops are templates over a stage's arguments. deform.h has the film's overloads.
LS_SHARED const ls_project_args& plain_args(const ls_project_args& args) { return args; }

LS_SHARED BoundedEllipse project_rigid(const ls_project_args& args, Gaussian gaussian) {
  Vec3 centre = gaussian.three(LS_CENTRE);
  return filter_and_cull(args, project_gaussian(args.camera, gaussian, centre, 1.0f), 0.0f, 0.0f);
}

} // namespace ls
