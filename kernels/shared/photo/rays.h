// The rays of a photo's pixels. Seen from the picture's own viewpoint, a ray is a straight line
// whose position is linear in nearness.
#pragma once
#include "../batch.h"
#include "layers.h"

namespace ls {

struct Ray {
  float x, y, dx, dy; // in cells: where it is at a nearness of 0, and its change up to 1
  float start;        // the nearness at the camera's near plane. Below 0, it meets nothing
  float slowness;     // depth along the camera's axis, per unit of distance from the picture's eye

  LS_SHARED Ray(const ls_camera& camera, const ls_relief& relief, const DepthLayers& layers,
                float pixel_x, float pixel_y) {
    Vec3 way = vec3(camera.forward) * camera.focal +
               vec3(camera.right) * (pixel_x - camera.centre[0]) +
               vec3(camera.down) * (pixel_y - camera.centre[1]);
    float inverse = 1.0f / at_least(-way.z, 1.0e-3f * camera.focal);
    float across = way.x * inverse, up = way.y * inverse, ahead = relief.eye - camera.position[2];
    float side = camera.position[0] - across * ahead, above = camera.position[1] - up * ahead;
    float unit_x = 0.5f * float(layers.width) * relief.eye / relief.aspect;
    float unit_y = -0.5f * float(layers.height) * relief.eye;
    x = 0.5f * float(layers.width) + unit_x * (across + side * relief.farthest);
    y = 0.5f * float(layers.height) + unit_y * (up + above * relief.farthest);
    dx = unit_x * side * relief.span;
    dy = unit_y * above * relief.span;
    slowness = camera.focal * inverse;
    float closest = 1.0f / at_least(ahead + camera.near, 1.0e-3f);
    start =
        way.z < 0.0f ? at_most((closest - relief.farthest) / (relief.span + 1.0e-9f), 1.0f) : -1.0f;
  }

  LS_SHARED float x_at(float nearness) const { return x + dx * nearness; }
  LS_SHARED float y_at(float nearness) const { return y + dy * nearness; }
};

// Mirrored at both ends, so that a move never runs out of picture.
LS_SHARED float mirrored(float at, int size) {
  return clamp(float(size) - fabsf(float(size) - fabsf(at)), 0.0f, float(size) - 0.001f);
}

struct WarpView {
  ls_warp_args args;
  DepthLayers layers;
  float per_column, per_row;

  explicit WarpView(const ls_warp_args& args)
      : args(args), layers(args.layers), per_column(1.0f / float(layers.width)),
        per_row(1.0f / float(layers.height)) {}

  LS_SHARED const ls_relief& relief() const { return args.draw.probes.relief; }
  LS_SHARED Ray ray_through(float x, float y) const {
    return {args.draw.camera, relief(), layers, x, y};
  }

  LS_SHARED Vec3 position_of(float x, float y, float nearness) const {
    return position_in(relief(), x * per_column, y * per_row, nearness);
  }
};

} // namespace ls
