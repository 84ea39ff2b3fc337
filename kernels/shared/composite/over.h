// One layer over a composite. Light adds. A surface covers, and so dims the light behind it too.
#pragma once
#include "composite.h"

namespace ls {

LS_SHARED ls_rect overlap(const ls_rect& a, const ls_rect& b) {
  int left = at_least(a.left, b.left), top = at_least(a.top, b.top);
  return {left, top, at_least(at_most(a.left + a.width, b.left + b.width) - left, 0),
          at_least(at_most(a.top + a.height, b.top + b.height) - top, 0)};
}

// Exactly 1, except near the bounds.
LS_SHARED float window_fade(const ls_window& window, int x, int y) {
  float across = float(x) + 0.5f, down = float(y) + 0.5f;
  float inside = at_most(across - window.bounds[0], window.bounds[2] - across);
  inside = at_most(at_most(inside, down - window.bounds[1]), window.bounds[3] - down);
  return smoothstep(0.0f, 1.0f, inside * window.fading);
}

// `Plain` has no partner, nothing behind and no depth, which lets a CPU vectorise it.
template <int Style, bool Replaces, bool Plain> struct Over {
  ls_over_args args;
  ls_rect area;
  ls_layer opaque; // a raster is rebased before it fades
  Backdrop<true> backdrop;

  Over(const ls_over_args& args, ls_rect area)
      : args(args), area(area), opaque(args.layer), backdrop(args.backdrop) {
    if (Style == LS_STYLE_RASTER) opaque.opacity = 1.0f;
  }

  LS_SHARED Rgba as_depth(Rgba pixel) const {
    float sum = Style == LS_STYLE_RASTER ? precise_srgb(pixel.colour.x) : pixel.colour.x;
    float share = clamp(sum / at_least(pixel.alpha, 1.0e-9f), 0.0f, 0.9999f);
    return {grey(args.depth_unit * share / (1.0f - share) * pixel.alpha), pixel.alpha};
  }

  // A raster blends over what shows, and so over light as the tone curve leaves it.
  LS_SHARED CompositePixel blended(CompositePixel old, Rgba raster, float fade) const {
    Rgba own = backdrop.in_srgb(raster);
    CompositePixel full = painted(old, own.colour, own.alpha, backdrop);
    auto faded = [&](Vec3 from, Vec3 to) { return from + (to - from) * fade; };
    return {{faded(old.surface.colour, full.surface.colour),
             mix(old.surface.alpha, full.surface.alpha, fade)},
            faded(old.light, full.light)};
  }

  LS_SHARED void put(int x, int y, Rgba own) const {
    const CompositePlanes target(args.target);
    float fade =
        window_fade(args.window, x, y) * (Style == LS_STYLE_RASTER ? args.layer.opacity : 1.0f);
    if constexpr (!Plain) {
      if (args.depth_unit != 0.0f) own = as_depth(own);
      if (Style == LS_STYLE_RASTER && args.behind && own.alpha != 0.0f && own.alpha != 1.0f) {
        CompositePixel old = CompositePlanes(args.behind, args.target.rect).get(x, y);
        bool is_alone = !Replaces && !args.partner;
        if (is_alone && (old.surface.alpha != 0.0f || largest(old.light) != 0.0f))
          return target.put(x, y, blended(old, own, fade));
        if (old.surface.alpha != 0.0f) own = backdrop.rebased(own, old.surface);
      }
    }
    own = {own.colour * fade, own.alpha * fade};
    if constexpr (Style == LS_STYLE_LIGHT) {
      if constexpr (Replaces) return target.put(x, y, {{}, own.colour});
      target.put_light(x, y, target.light(x, y) + own.colour);
    } else {
      if (!Plain && args.partner)
        own = at_most_opaque(
            added(CompositePlanes(args.partner, args.target.rect).surface(x, y), own));
      if constexpr (Replaces) return target.put(x, y, {own, {}});
      const auto [surface, light] = target.get(x, y);
      float left = 1.0f - own.alpha;
      target.put(
          x, y,
          {{photo_over(own, surface.colour), own.alpha + surface.alpha * left}, light * left});
    }
  }

  LS_SHARED void operator()(int pair, int row) const {
    int x = area.left + 2 * pair, y = area.top + row;
    const ls_rect& window = args.window.rect;
    PixelPair pixels = layer_pair<Style, false>(
        args.pyramid, opaque, (area.left - window.left) / 2 + pair, y - window.top);
    put(x, y, pixels.left);
    put(x + 1, y, pixels.right);
  }
};

template <int Style, bool Plain, class Device> void over(Device& device, const ls_over_args& args) {
  ls_rect area = overlap(args.window.rect, args.target.rect);
  auto each = [&](auto work) { device.each(area.width / 2, area.height, work); };
  args.replaces ? each(Over<Style, true, Plain>(args, area))
                : each(Over<Style, false, Plain>(args, area));
}

template <class Device> void run_over(Device& device, const ls_over_args& args) {
  if (args.layer.style == LS_STYLE_LIGHT) return over<LS_STYLE_LIGHT, true>(device, args);
  bool plain = !args.partner && args.depth_unit == 0.0f;
  if (args.layer.style == LS_STYLE_PHOTO) {
    plain ? over<LS_STYLE_PHOTO, true>(device, args) : over<LS_STYLE_PHOTO, false>(device, args);
  } else {
    plain && !args.behind ? over<LS_STYLE_RASTER, true>(device, args)
                          : over<LS_STYLE_RASTER, false>(device, args);
  }
}

} // namespace ls
