// Finds what each probe's ray meets in a layered depth image. The web player has a copy, in
// warp.frag.
//
// A ray is followed from near to far. The layers are thin, so at a depth edge it passes behind the
// front, and goes on to a hidden layer or to a farther part of the front.
#pragma once
#include "../points/flight.h"
#include "probes.h"
#include "rays.h"

namespace ls {

template <int N> struct RayBatch {
  static constexpr float MOST_STEPS = 400.0f, HIDDEN_STRIDE = 2.0f;
  static constexpr float THICKNESS = 0.7f * LEAST_TEAR; // of a layer, to a ray behind the front
  enum Goal : int32_t { NONE, SECOND_HIT, FIRST_HIT };

  const DepthLayers& layers;
  float x[N], y[N], dx[N], dy[N], start[N]; // as in Ray
  float step[N];                            // the nearness in which it crosses one cell
  float now[N], before[N], end[N];
  float slack[N]; // how far under the front it may be, and still hit it
  int32_t goal[N];
  // The hit that has to do if it meets nothing, which is the last place where it was above a layer.
  int32_t surface[N];
  float nearness[N];
  // Its first hit, and the cell of that.
  int32_t first_surface[N];
  float first_nearness[N], opacity[N];
  uint32_t first_depths[N], first_bytes[N];
  // Up to four cells that it is about to read.
  int32_t index[4][N];
  uint32_t depths[4][N], bytes[4][N];

  LS_SHARED explicit RayBatch(const DepthLayers& layers) : layers(layers) {}

  LS_SHARED float x_at(int i, float at) const { return mirrored(x[i] + dx[i] * at, layers.width); }
  LS_SHARED float y_at(int i, float at) const { return mirrored(y[i] + dy[i] * at, layers.height); }

  LS_SHARED void move_to(int i, float at) {
    now[i] = at_least(at, 0.0f);
    index[0][i] = int(y_at(i, now[i])) * layers.width + int(x_at(i, now[i]));
  }

  LS_SHARED void fetch(int i, int slot) {
    const DepthCell cell = layers.cells[index[slot][i]];
    depths[slot][i] = cell.depths;
    bytes[slot][i] = cell.bytes;
  }

  LS_SHARED void begin(int i, const Ray& ray, bool is_needed) {
    x[i] = ray.x, y[i] = ray.y, dx[i] = ray.dx, dy[i] = ray.dy, start[i] = before[i] = ray.start;
    step[i] = 1.0f / clamp(at_least(fabsf(ray.dx), fabsf(ray.dy)), 0.5f, MOST_STEPS);
    goal[i] = (is_needed & (ray.start >= 0.0f)) ? FIRST_HIT : NONE;
    slack[i] = LEAST_TEAR;
    surface[i] = first_surface[i] = NOTHING;
    end[i] = nearness[i] = first_nearness[i] = 0.0f;
    first_depths[i] = first_bytes[i] = 0;
    move_to(i, ray.start);
  }

  // One step. It has no branch, and changes no result of a ray that has finished.
  LS_SHARED void advance(int i) {
    const DepthCell cell{depths[0][i], bytes[0][i]};
    const float at = now[i], front = cell.front(), middle = cell.middle(), back = cell.back();
    const int32_t is_above = at > front;
    const int32_t hits_front = ~is_above & (front < before[i] + slack[i]),
                  is_front = is_above | hits_front;
    const int32_t hits_middle = ~is_front & (at < middle) & (middle < before[i] + THICKNESS);
    const int32_t over_back = ~(is_front | hits_middle) & (back < before[i] + THICKNESS);

    float stride = step[i] * pick(is_front, 1.0f, HIDDEN_STRIDE);
    int32_t found = pick<int32_t>(
        is_front, FRONT,
        pick<int32_t>(hits_middle, MIDDLE, pick<int32_t>(over_back, BACK, surface[i])));
    float own = pick(is_front, front, pick(hits_middle, middle, back));
    // A ray that comes out from behind an edge must not be put back under it.
    float leeway = pick(is_front & (slack[i] == THICKNESS), 0.0f, stride);
    float depth =
        pick(is_front | hits_middle | over_back, clamp(own, at, at + leeway), nearness[i]);
    float last = pick(is_above, 0.0f, pick(over_back, at_least(back - LEAST_TEAR, 0.0f), end[i]));
    const int32_t stops = hits_front | hits_middle | (over_back & (at <= back)) | (at <= last);
    // A ray that starts under every layer has come in from the side, unless the camera is there.
    const int32_t is_buried = stops & (found == NOTHING) & (start[i] == 1.0f);
    found = pick<int32_t>(is_buried, BACK, found);
    depth = pick(is_buried, back, depth);

    const int32_t is_first = stops & (goal[i] == FIRST_HIT),
                  goes_on = is_first & hits_front & cell.is_outline();
    first_surface[i] = pick(is_first, found, first_surface[i]);
    first_nearness[i] = pick(is_first, depth, first_nearness[i]);
    first_depths[i] = pick(is_first, cell.depths, first_depths[i]);
    first_bytes[i] = pick(is_first, cell.bytes, first_bytes[i]);
    surface[i] = pick<int32_t>(goes_on, NOTHING, pick(goal[i] != NONE, found, surface[i]));
    nearness[i] = pick(goal[i] != NONE, depth, nearness[i]);
    goal[i] = pick<int32_t>(goes_on, SECOND_HIT, pick<int32_t>(stops, NONE, goal[i]));
    slack[i] = pick(is_above, LEAST_TEAR, THICKNESS);
    end[i] = last;

    // The ceilings say how far the way is clear.
    float clear = at_most(at_least(cell.small_ceiling(), at - SMALL_CEILING * step[i]),
                          at_least(cell.large_ceiling(), at - LARGE_CEILING * step[i]));
    before[i] = pick(goes_on, depth - LEAST_TEAR, at);
    move_to(i, pick(goes_on, before[i], at_most(clear, at - stride)));
  }

  LS_SHARED void march() {
    for (int32_t goals = FIRST_HIT; goals != NONE;) {
      each_lane<N>([&](int i) { fetch(i, 0); });
      goals = NONE;
      each_lane<N>([&](int i) LS_INLINE {
        advance(i);
        goals |= goal[i];
      });
    }
  }

  // Interpolates among the cells of the first hit's surface, and takes one step of Newton's method.
  LS_SHARED void refine() {
    float across[N], down[N];
    each_lane<N>([&](int i) {
      float at_x = x_at(i, first_nearness[i]) + 0.5f, at_y = y_at(i, first_nearness[i]) + 0.5f;
      across[i] = at_x - float(int(at_x));
      down[i] = at_y - float(int(at_y));
      LS_UNROLL
      for (int slot = 0; slot < 4; slot++)
        index[slot][i] = layers.index(int(at_x) - 1 + slot % 2, int(at_y) - 1 + slot / 2);
    });
    LS_UNROLL
    for (int slot = 0; slot < 4; slot++) each_lane<N>([&](int i) { fetch(i, slot); });
    each_lane<N>([&](int i) {
      const DepthCell cell{first_depths[i], first_bytes[i]};
      auto depth_of = [&](DepthCell one) {
        return pick(first_surface[i] == FRONT, one.front(),
                    pick(first_surface[i] == BACK, one.back(), one.middle()));
      };
      float value[4], opacities[4], own = depth_of(cell), guess = first_nearness[i];
      LS_UNROLL
      for (int slot = 0; slot < 4; slot++) {
        const DepthCell corner{depths[slot][i], bytes[slot][i]};
        bool is_own = fabsf(depth_of(corner) - own) <= LEAST_TEAR;
        value[slot] = is_own ? depth_of(corner) : own;
        opacities[slot] = is_own ? corner.opacity() : cell.opacity();
      }
      auto blended = [&](const float* of) {
        return mix(mix(of[0], of[1], across[i]), mix(of[2], of[3], across[i]), down[i]);
      };
      float slope = mix(value[1] - value[0], value[3] - value[2], down[i]) * dx[i] +
                    mix(value[2] - value[0], value[3] - value[1], across[i]) * dy[i];
      float change = (blended(value) - guess) / at_least(1.0f - slope, 0.5f);
      first_nearness[i] = saturate(guess + clamp(change, -step[i], step[i]));
      // Head on, an outline's pixels are right as they are.
      float parted = saturate(0.5f * (guess - nearness[i]) * at_least(fabsf(dx[i]), fabsf(dy[i])));
      opacity[i] =
          mix(1.0f, blended(opacities),
              ((first_surface[i] == FRONT) & cell.is_outline() & (surface[i] != NOTHING)) ? parted
                                                                                          : 0.0f);
    });
  }
};

struct CastProbes : WarpView {
  using WarpView::WarpView;

  template <int N> LS_SHARED void run(int first, int count, int row) const {
    const ls_draw_args& draw = args.draw;
    const float side = two_to(draw.probes.shift), y = float(row) * side;
    // Depth of field takes colours from beyond the border.
    const float margin = args.defocus ? 1.0e9f : 2.0f * side;
    RayBatch<N> rays(layers);
    each_lane<N>([&](int i) {
      float x = float(first + i) * side;
      rays.begin(i, ray_through(x, y), (i < count) & (depth_inside(draw.border, x, y) > -margin));
    });
    rays.march();
    rays.refine();
    float delay[N] = {};
    if (draw.body.routes) {
      each_lane<N>([&](int i) {
        float at = rays.first_nearness[i];
        Vec3 position = position_of(rays.x[i] + rays.dx[i] * at, rays.y[i] + rays.dy[i] * at, at);
        Vec3 in_flow =
            on_picture(position, relief().eye) * Vec3{args.flow_zoom, -args.flow_zoom, 0.0f};
        delay[i] = delay_at(draw.flight, on_screen(draw.screen, float(first + i) * side, y),
                            position.z, NOISE_GAIN * smooth_noise(draw.waves, in_flow));
      });
    }
    Probe* probes = probe_at(draw.probes, first, row);
    for (int i = 0; i < at_most(count, N); i++) {
      const Probe probe = Probe::of(rays.first_nearness[i], rays.nearness[i], rays.first_surface[i],
                                    rays.surface[i], rays.opacity[i], delay[i]);
      probes[i].depths = probe.depths;
      probes[i].rest = probe.rest;
    }
  }
};

template <class Device> void run_probe(Device& device, const ls_warp_args& args) {
  device.each_batch(args.draw.probes.columns, args.draw.probes.rows, CastProbes(args));
}

} // namespace ls
