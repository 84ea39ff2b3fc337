// A layer's shadow: its silhouette, blurred by the pyramid, painted over what is behind it.
#pragma once
#include "over.h"

namespace ls {

constexpr float SOLID_LIGHT = 0.33f;  // light of this strength casts a full shadow
constexpr float SHADOW_BOOST = 12.0f; // letters fill little of the area that is blurred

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
    // An odd row's last pair reaches into the padding, where a raster holds no set value.
    float right = solidity(pixels.right);
    right = 2 * pair + 1 < args.pyramid.level[0].width ? right : 0.0f;
    put_pair(cell, {old.left + solidity(pixels.left), old.right + right});
  }
};

template <class Device> void run_silhouette(Device& device, const ls_silhouette_args& args) {
  auto each = [&](auto work) {
    device.each(args.pyramid.level[1].width, args.pyramid.level[0].height, work);
  };
  args.layer.style == LS_STYLE_LIGHT ? each(Silhouette<LS_STYLE_LIGHT>{args})
                                     : each(Silhouette<LS_STYLE_PHOTO>{args});
}

template <bool Transparent> struct Shadow {
  ls_shadow_args args;
  ls_rect area;
  Backdrop<true> backdrop;

  LS_SHARED void put(int x, int y, float blurred) const {
    float dense = saturate(1.0f - exp2_near(-SHADOW_BOOST * blurred));
    float alpha = args.strength * dense * window_fade(args.window, x, y);
    const CompositePlanes target(args.target);
    const CompositePixel old = target.get(x, y),
                         dimmed =
                             painted<Transparent>(old, vec3(args.colour) * alpha, alpha, backdrop);
    // Where there is no shadow, not a bit may change. A branch would stop a CPU vectorising.
    auto chosen = [&](float before, float after) { return alpha < 1.0e-4f ? before : after; };
    auto each = [&](Vec3 a, Vec3 b) {
      return Vec3{chosen(a.x, b.x), chosen(a.y, b.y), chosen(a.z, b.z)};
    };
    target.put(x, y,
               {{each(old.surface.colour, dimmed.surface.colour),
                 chosen(old.surface.alpha, dimmed.surface.alpha)},
                each(old.light, dimmed.light)});
  }

  LS_SHARED void operator()(int pair, int row) const {
    int x = area.left + 2 * pair, y = area.top + row;
    const ls_rect& window = args.window.rect;
    Pair blurred = channel_pair<LS_STYLE_MASK>(
        args.pyramid, args.mask, 0, (area.left - window.left) / 2 + pair, y - window.top);
    put(x, y, blurred.left);
    put(x + 1, y, blurred.right);
  }
};

template <class Device> void run_shadow(Device& device, const ls_shadow_args& args) {
  ls_rect area = overlap(args.window.rect, args.target.rect);
  const Backdrop<true> backdrop(args.backdrop);
  auto each = [&](auto work) { device.each(area.width / 2, area.height, work); };
  backdrop.transparent ? each(Shadow<true>{args, area, backdrop})
                       : each(Shadow<false>{args, area, backdrop});
}

} // namespace ls
