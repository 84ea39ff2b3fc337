// A layer's shadow: its silhouette, blurred by the pyramid, painted over what is behind it.
#pragma once
#include "over.h"

namespace ls {

constexpr float SOLID_LIGHT = 0.33f; // light of this strength casts a full shadow
constexpr float SHADOW_BOOST = 3.0f; // letters fill about a third of the area that is blurred

template <int Style> struct Silhouette {
  ls_silhouette_args args;

  LS_SHARED static float solidity(Rgba pixel) {
    return Style == LS_STYLE_LIGHT ? saturate(largest(pixel.colour) * (1.0f / SOLID_LIGHT))
                                   : pixel.alpha;
  }

  LS_SHARED void operator()(int pair, int y) const {
    PixelPair pixels = stored_pair<Style, false>(args.pyramid, args.layer, pair, y);
    float* cell = args.mask + cell_at(args.pyramid.level[0], 2 * pair, y);
    Pair old = pair_at(cell);
    put_pair(cell, {old.left + solidity(pixels.left), old.right + solidity(pixels.right)});
  }
};

template <class Device> void run_silhouette(Device& device, const ls_silhouette_args& args) {
  auto each = [&](auto work) {
    device.each(args.pyramid.level[1].width, args.pyramid.level[0].height, work);
  };
  args.layer.style == LS_STYLE_LIGHT ? each(Silhouette<LS_STYLE_LIGHT>{args})
                                     : each(Silhouette<LS_STYLE_PHOTO>{args});
}

struct Shadow {
  ls_shadow_args args;
  ls_rect area;
  Backdrop<true> backdrop;

  LS_SHARED void put(int x, int y, float blurred) const {
    float dense = 1.0f - square(1.0f - saturate(0.5f * SHADOW_BOOST * blurred));
    float alpha = args.strength * dense * window_fade(args.window, x, y);
    if (alpha < 1.0e-4f) return;
    const CompositePlanes target(args.target);
    target.put(x, y, painted(target.get(x, y), vec3(args.colour), alpha, backdrop));
  }

  LS_SHARED void operator()(int pair, int row) const {
    int x = area.left + 2 * pair, y = area.top + row;
    const ls_rect& window = args.window.rect;
    Pair blurred = channel_pair<LS_STYLE_MASK>(args.pyramid, args.mask, 0, (x - window.left) / 2,
                                               y - window.top);
    put(x, y, blurred.left);
    put(x + 1, y, blurred.right);
  }
};

template <class Device> void run_shadow(Device& device, const ls_shadow_args& args) {
  ls_rect area = overlap(args.window.rect, args.target.rect);
  device.each(area.width / 2, area.height, Shadow{args, area, Backdrop<true>(args.backdrop)});
}

} // namespace ls
