// A photo's points are averaged with its warp, which has a weight of 1. They show only where they
// do something that the warp cannot.
#pragma once
#include "../batch.h"
#include "../photo/probes.h"
#include "flight.h"
#include "pulse.h"

namespace ls {

// Drops the points that the warp does not show at rest, so that none shines through a nearer one.
struct HideOccluded {
  static constexpr float THICKNESS = 0.08f; // of a surface, where the picture is 2 high

  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    Projection rest = project(draw.camera, point.position, 1.0f);
    const ls_probes& grid = draw.probes;
    int column = clamp(floor_int(rest.x) >> grid.shift, 0, grid.columns - 2);
    int row = clamp(floor_int(rest.y) >> grid.shift, 0, grid.rows - 2);
    float farthest = 1.0f;
    LS_UNROLL
    for (int i = 0; i < 4; i++)
      farthest = at_most(farthest, probe_at(grid, column + i % 2, row + i / 2)->nearness(0));
    float z = grid.relief.eye - distance_at(grid.relief, farthest);
    // The probes know nothing of what lies outside the frame, and may fly into it.
    float side = two_to(grid.shift);
    bool is_probed = (rest.x >= 0.0f) & (rest.x < side * float(grid.columns - 1)) &
                     (rest.y >= 0.0f) & (rest.y < side * float(grid.rows - 1));
    float hidden =
        smoothstep(0.5f * THICKNESS, THICKNESS, z - point.position.z) * (is_probed ? 1.0f : 0.0f);
    float shown =
        mix(1.0f, (1.0f - hidden) * share_inside(draw.border, rest.x, rest.y), draw.culling);
    state.splat.power = state.splat.power * shown;
    state.splat.coverage *= shown;
  }
};

template <bool Flying> struct ShareWithWarp {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Splat& splat = state.splat;
    float settled = draw.settle;
    if constexpr (Flying) {
      float delay = delay_at(draw.flight, on_screen(draw.screen, splat.x, splat.y),
                             depth_of(draw.flight, load_point(ref).position),
                             NOISE_GAIN * smooth_noise_of(ref));
      settled *= pick(draw.flight.lead != 0.0f, settled_share(draw.flight, delay), 1.0f);
    }
    // A point that the music moves or dims has to outweigh the warp. Any other adds only the light
    // that it gains, so the picture stays sharp.
    float stands_out = saturate(30.0f * fabsf(state.scatter) - at_most(state.gain, 0.0f));
    float weight = mix(1.0f, 4.0f * stands_out, settled);
    Vec3 rest = splat.power;
    PulseLight<LS_STYLE_PHOTO>{}(draw, ref, state);
    splat.power = splat.power * weight + (splat.power - rest) * (settled * (1.0f - stands_out));
    splat.coverage *= weight;
  }
};

} // namespace ls
