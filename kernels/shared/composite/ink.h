// Ink is drawn as light is, with optical densities for colours. Densities add, and the paper's sRGB
// levels are halved by each stop of them (the Beer-Lambert law), so thin ink is a pure tint.
#pragma once
#include "raster.h"

namespace ls {

struct Pigment {
  ls_pigment_args args;

  // The floor keeps black finite, and white has no density at all.
  LS_SHARED static float density_of(float linear) {
    float level = mix(two_to(-LS_INK_STOPS), 1.0f, precise_srgb(linear));
    return saturate(log2_near(level) * (-1.0f / float(LS_INK_STOPS)));
  }

  LS_SHARED void operator()(int index) const {
    LS_UNROLL
    for (int plane = 0; plane < LS_PLANES; plane++) {
      int at = plane * args.source.count + index;
      float value = args.source.planes[at];
      args.pigment.planes[at] = plane >= LS_RED && plane <= LS_BLUE ? density_of(value) : value;
    }
  }
};

// A thread reads level 0 only where it writes, so this can work in place.
template <bool Two> struct Absorb {
  ls_layers layers;
  Backdrop<false> backdrop;

  LS_SHARED static float transmitted(float density) {
    constexpr float FLOOR = 1.0f / float(1 << LS_INK_STOPS);
    float level = exp2_near(-float(LS_INK_STOPS) * density) / exp2_near(0.0f);
    return 1.0f - saturate((1.0f - level) * (1.0f / (1.0f - FLOOR)));
  }

  // The least alpha that gives these levels over white.
  LS_SHARED void put(int x, int y, Vec3 density) const {
    Vec3 levels = {transmitted(density.x), transmitted(density.y), transmitted(density.z)};
    float least = at_most(at_most(levels.x, levels.y), levels.z);
    RasterCells(layers.pyramid, layers.layer[0].light)
        .write<false>(x, y, backdrop.raster_of(levels - grey(least), least), 1.0f);
  }

  LS_SHARED void operator()(int pair, int y) const {
    PixelPair sum = layer_pair<LS_STYLE_LIGHT, false>(layers.pyramid, layers.layer[0], pair, y);
    if constexpr (Two) {
      PixelPair other = layer_pair<LS_STYLE_LIGHT, false>(layers.pyramid, layers.layer[1], pair, y);
      sum = {added(sum.left, other.left), added(sum.right, other.right)};
    }
    put(2 * pair, y, sum.left.colour);
    put(2 * pair + 1, y, sum.right.colour);
  }
};

template <class Device> void run_absorb(Device& device, const ls_absorb_args& args) {
  const ls_level* level = args.layers.pyramid.level;
  const Backdrop<false> backdrop(args.backdrop);
  auto each = [&](auto work) { device.each(level[1].width, level[0].height, work); };
  args.layers.count == 2 ? each(Absorb<true>{args.layers, backdrop})
                         : each(Absorb<false>{args.layers, backdrop});
}

} // namespace ls
