// Draws a photo from its own pixels, as level 0 of a pyramid of the photo style.
#pragma once
#include "../composite/raster.h"
#include "defocus.h"
#include "fragments.h"
#include "march.h"

namespace ls {

// Squares of four pixels, each within one block of the probes.
template <int N> struct QuadBatch {
  uint32_t depths[4][N], rest[4][N]; // of the probes
  int32_t surface[2][N];
  // By pixel, and then by fragment. Places are from 0 to 1.
  float share[4][2][N], u[4][2][N], v[4][2][N], nearness[4][2][N];
  float depth[4][N], delay[4][N],
      has_points[4][N];  // the last is 1 if points stand for it, or else 0
  float colour[4][4][N]; // by pixel; linear and premultiplied, with alpha
};

// With depth of field, pixels go to its pyramid, and a second pass takes them from there.
enum WarpPass { WHOLE, TO_DEFOCUS, FROM_DEFOCUS };

// The pyramid's padding has room for the quads of an odd size.
template <WarpPass Pass> struct Warp : WarpView {
  using WarpView::WarpView;

  template <int N> LS_SHARED void run(int first, int count, int row) const {
    const ls_probes& grid = args.draw.probes;
    count = at_most(count, N);
    QuadBatch<N> quads;
    each_lane<N>([&](int i) {
      const Probe* upper =
          probe_at(grid, 2 * (first + at_most(i, count - 1)) >> grid.shift, 2 * row >> grid.shift);
      LS_UNROLL
      for (int corner = 0; corner < 4; corner++) {
        const Probe probe = upper[corner / 2 * grid.columns + corner % 2];
        quads.depths[corner][i] = probe.depths;
        quads.rest[corner][i] = probe.rest;
      }
    });
    each_lane<N>([&](int i) { find_fragments(quads, i, 2 * (first + i), 2 * row); });
    LS_UNROLL_ON_GPU
    for (int pixel = 0; pixel < 4; pixel++) {
      const int left = 2 * first + pixel % 2, y = 2 * row + pixel / 2;
      auto& colour = quads.colour[pixel];
      if constexpr (Pass == FROM_DEFOCUS) {
        each_lane<N>([&](int i) {
          Lanes blurred = defocused(left + 2 * i, y);
          LS_UNROLL
          for (int channel = 0; channel < 4; channel++) colour[channel][i] = blurred[channel];
        });
      } else {
        shade(quads, pixel);
      }
      if constexpr (Pass == TO_DEFOCUS) {
        each_lane<N>([&](int i) {
          put_to_defocus(left + 2 * i, y,
                         Lanes{colour[0][i], colour[1][i], colour[2][i], colour[3][i]},
                         quads.depth[pixel][i]);
        });
      } else {
        weigh(quads, pixel, left, y);
      }
    }
    if constexpr (Pass != TO_DEFOCUS) put(quads, 2 * first, count, 2 * row);
  }

private:
  template <int N>
  LS_SHARED void find_fragments(QuadBatch<N>& quads, int i, int left, int top) const {
    Probe corner[4];
    LS_UNROLL
    for (int c = 0; c < 4; c++) corner[c] = {quads.depths[c][i], quads.rest[c][i]};
    const Fragments fragments(corner);
    const float delays[] = {corner[0].delay(), corner[1].delay(), corner[2].delay(),
                            corner[3].delay()};
    const int shift = args.draw.probes.shift, within = (1 << shift) - 1;
    quads.surface[0][i] = fragments.surface[0];
    quads.surface[1][i] = fragments.surface[1];
    LS_UNROLL
    for (int pixel = 0; pixel < 4; pixel++) {
      int x = left + pixel % 2, y = top + pixel / 2;
      float across = (float(x & within) + 0.5f) * two_to(-shift),
            down = (float(y & within) + 0.5f) * two_to(-shift);
      auto blended = [&](const float* of) {
        return mix(mix(of[0], of[1], across), mix(of[2], of[3], across), down);
      };
      const Ray ray = ray_through(float(x) + 0.5f, float(y) + 0.5f);
      float most = 0.0f, has_points = 0.0f;
      LS_UNROLL
      for (int f = 1; f >= 0; f--) {
        float share = blended(fragments.share[f]),
              nearness = blended(fragments.nearness[f]) / at_least(share, 1.0e-9f);
        float at_x = ray.x_at(nearness), at_y = ray.y_at(nearness);
        bool is_inside = (at_x >= 0.0f) & (at_x <= float(layers.width)) & (at_y >= 0.0f) &
                         (at_y <= float(layers.height));
        bool shows = (fragments.surface[f] != NOTHING) & (is_inside | (args.mirrors != 0));
        quads.share[pixel][f][i] = shows ? share : 0.0f;
        quads.u[pixel][f][i] = mirrored(at_x, layers.width) * per_column;
        quads.v[pixel][f][i] = mirrored(at_y, layers.height) * per_row;
        quads.nearness[pixel][f][i] = nearness;
        most = f || share >= 0.5f ? nearness : most;
        has_points =
            ((share > 0.9f) & is_inside & (fragments.surface[f] == FRONT)) ? 1.0f : has_points;
      }
      quads.depth[pixel][i] =
          (distance_at(relief(), most) - (relief().eye - args.draw.camera.position[2])) *
          ray.slowness;
      quads.has_points[pixel][i] = has_points;
      quads.delay[pixel][i] = blended(delays);
    }
  }

  // As the tracer finds a point's.
  LS_SHARED Vec3 normal_at(float x, float y) const {
    constexpr int REACH = 4;
    auto nearness = [&](int across, int down) {
      return layers.at(int(x) + across, int(y) + down).front();
    };
    float here = nearness(0, 0);
    float right = surface_slope(nearness(-REACH, 0), here, nearness(REACH, 0));
    float down = surface_slope(nearness(0, -REACH), here, nearness(0, REACH));
    Vec3 position = position_of(x, y, here);
    return normalised(cross(position_of(x, y + REACH, here + down) - position,
                            position_of(x + REACH, y, here + right) - position));
  }

  LS_SHARED Vec3 light_at(float u, float v, float nearness, bool is_front) const {
    Point point{};
    point.position = position_in(relief(), u, v, nearness);
    point.normal = is_front ? normal_at(u * float(layers.width), v * float(layers.height))
                            : Vec3{0.0f, 0.0f, 1.0f};
    Vec3 light = vec3(args.draw.ambient);
    for (int lamp = 0; lamp < args.draw.lamp_count; lamp++)
      light = light + lamp_light(args.draw.lamps[lamp], point);
    return light;
  }

  template <int N> LS_SHARED void add_fragment(QuadBatch<N>& quads, int pixel, int f) const {
    const Texture front = args.texture, back = args.layers.back;
    const float *share = quads.share[pixel][f], *u = quads.u[pixel][f], *v = quads.v[pixel][f];
    int32_t needed = 0;
    each_lane<N>([&](int i) { needed |= share[i] != 0.0f; });
    if (!needed) return;
    TextureReads<N> reads;
    float light[3][N];
    each_lane<N>([&](int i) LS_INLINE {
      int32_t is_front = quads.surface[f][i] == FRONT;
      reads.aim(i, pick(is_front, front.width, back.width),
                pick(is_front, front.height, back.height), front.sharpness(), u[i], v[i],
                share[i] != 0.0f);
      light[0][i] = light[1][i] = light[2][i] = share[i];
    });
    each_lane<N>([&](int i) LS_INLINE {
      int32_t surface = quads.surface[f][i];
      reads.read(i, surface == FRONT  ? args.texture
                    : surface == BACK ? args.layers.back
                                      : args.layers.middle);
    });
    if (args.draw.lamp_count) {
      each_lane<N>([&](int i) LS_INLINE {
        if (share[i] == 0.0f) return;
        Vec3 lit = light_at(u[i], v[i], quads.nearness[pixel][f][i], quads.surface[f][i] == FRONT) *
                   share[i];
        light[0][i] = lit.x, light[1][i] = lit.y, light[2][i] = lit.z;
      });
    }
    each_lane<N>([&](int i) LS_INLINE {
      float peak = pick(quads.surface[f][i] == FRONT, front.peak, back.peak);
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++)
        quads.colour[pixel][channel][i] += reads.channel(i, channel, peak) * light[channel][i];
      quads.colour[pixel][3][i] += reads.channel(i, 3, peak) * share[i];
    });
  }

  template <int N> LS_SHARED void shade(QuadBatch<N>& quads, int pixel) const {
    auto& colour = quads.colour[pixel];
    each_lane<N>([&](int i) { colour[0][i] = colour[1][i] = colour[2][i] = colour[3][i] = 0.0f; });
    LS_UNROLL_ON_GPU
    for (int fragment = 0; fragment < 2; fragment++) add_fragment(quads, pixel, fragment);
    if (args.draw.depth_unit == 0.0f) return;
    each_lane<N>([&](int i) {
      colour[0][i] = colour[1][i] = colour[2][i] =
          depth_as_colour(quads.depth[pixel][i], args.draw.depth_unit) * colour[3][i];
    });
  }

  LS_SHARED void put_to_defocus(int x, int y, Lanes colour, float depth) const {
    const ls_camera& camera = args.draw.camera;
    const DefocusLevel level(args.defocus, args.draw.target.pyramid, 0);
    // A disc of radius r has a deviation of r / 2.
    float behind = 0.5f * camera.aperture * (1.0f - camera.focus / at_least(depth, camera.near));
    // A blurred background must not spill over what is in front of it.
    float weight = 1.0f / (1.0f + 2.0f * at_least(behind, 0.0f));
    if (x < level.width && y < level.height)
      level.at(x, y) = WeightedColour{colour * weight, weight}.as_cell(fabsf(behind));
  }

  LS_SHARED Lanes defocused(int x, int y) const {
    const ls_pyramid& pyramid = args.draw.target.pyramid;
    auto [colour, weight] =
        DefocusLevel(args.defocus, pyramid, 0).gathered({args.defocus, pyramid, 1}, x, y);
    return colour * (1.0f / at_least(weight, 1.0e-20f));
  }

  // From colours to the sums of the photo style.
  template <int N> LS_SHARED void weigh(QuadBatch<N>& quads, int pixel, int left, int y) const {
    const ls_draw_args& draw = args.draw;
    float settled[N], stays[N];
    each_lane<N>([&](int i) { settled[i] = draw.settle, stays[i] = args.fill; });
    if (draw.flight.lead != 0.0f)
      each_lane<N>([&](int i) { settled[i] *= settled_share(draw.flight, quads.delay[pixel][i]); });
    // It fills the gaps between loose points. What no point stands for stays longest in a flight.
    if (draw.body.routes)
      each_lane<N>([&](int i) {
        stays[i] *= smoothstep(mix(0.3f, 0.08f, quads.has_points[pixel][i]), 0.0f,
                               progress_after(draw.flight, quads.delay[pixel][i]));
      });
    each_lane<N>([&](int i) {
      float weight = at_least(settled[i], OPAQUE_COVERAGE * stays[i]);
      float inside = share_inside(draw.border, float(left + 2 * i) + 0.5f, float(y) + 0.5f);
      // The photo style counts OPAQUE_COVERAGE as opaque, so only what is opaque may have more.
      bool is_opaque = quads.colour[pixel][3][i] * inside > 0.9999f;
      weight *= inside * (is_opaque ? 1.0f : OPAQUE_COVERAGE) * (draw.share * args.density);
      LS_UNROLL
      for (int channel = 0; channel < 4; channel++) quads.colour[pixel][channel][i] *= weight;
    });
  }

  template <int N>
  LS_SHARED void put(const QuadBatch<N>& quads, int left, int count, int top) const {
    const RasterCells cells(args.draw.target.pyramid, args.draw.target.light);
    LS_UNROLL_ON_GPU
    for (int line = 0; line < 8; line++) {
      float* to = cells.at(line / 2, left, top + line % 2);
      const float *even = quads.colour[line % 2 * 2][line / 2],
                  *odd = quads.colour[line % 2 * 2 + 1][line / 2];
      if (args.draw.target.accumulate) {
        for (int i = 0; i < count; i++)
          put_pair(to + 2 * i, {to[2 * i] + even[i], to[2 * i + 1] + odd[i]});
      } else {
        for (int i = 0; i < count; i++) put_pair(to + 2 * i, {even[i], odd[i]});
      }
    }
  }
};

struct ClearPlanes {
  float* first;
  int cells;

  LS_SHARED void operator()(int cell, int channel) const {
    first[int64_t(channel) * cells + cell] = 0.0f;
  }
};

template <class Device> void run_warp(Device& device, const ls_warp_args& args) {
  const ls_target& target = args.draw.target;
  const ls_pyramid& pyramid = target.pyramid;
  auto each = [&](auto work) {
    device.each_batch(pyramid.level[1].width, pyramid.level[1].height, work);
  };
  if (!target.accumulate) {
    // Of the coarser levels, a collapsed layer is read at the first alone.
    int first = first_cell(pyramid.level[1]), end = first_cell(pyramid.level[2]);
    device.each(end - first, LS_PHOTO_CHANNELS, ClearPlanes{target.light + first, pyramid.cells});
  }
  if (!args.defocus) return each(Warp<WHOLE>(args));
  each(Warp<TO_DEFOCUS>(args));
  defocus(device, args.defocus, pyramid);
  each(Warp<FROM_DEFOCUS>(args));
}

} // namespace ls
