// A frame before the tone curve, as the planes of half floats that an EXR holds.
#pragma once
#include "../half.h"
#include "composite.h"

namespace ls {

constexpr float LARGEST_HALF = 65504.0f;
constexpr float LEAST_COVER_WITH_DEPTH = 0.02f; // below it, rounding would swamp the depth

struct LinearTitle {
  ls_title_args args;

  LS_SHARED void operator()(int column, int row) const {
    uint32_t alpha = args.coverage[row * args.width + column] * uint32_t(args.opacity);
    if (!alpha) return;
    const CompositePlanes planes(args.composite);
    int x = args.left + column, y = args.top + row;
    Vec3 levels = {float(args.colour & 255), float(args.colour >> 8 & 255),
                   float(args.colour >> 16 & 255)};
    float share = float(alpha) / (255.0f * float(LS_FULL_OPACITY));
    const Backdrop<true> backdrop(args.backdrop);
    CompositePixel old = planes.get(x, y);
    // The other outputs paint a title over pixels that end at white.
    old.surface.colour = old.surface.colour - above_white(photo_over(old.surface, backdrop.linear));
    planes.put(x, y, painted(old, levels * (share / 255.0f), share, backdrop));
  }
};

LS_SHARED void put_half(const ls_pack_linear_args& args, int plane, int x, int y, float value) {
  args.halves[(plane * args.composite.rect.height + y) * args.width + x] =
      to_half(clamp(value, 0.0f, LARGEST_HALF));
}

// A transparent frame's surface is premultiplied in sRGB, as its PNG is blended. A compositor
// expects that in linear light, so it gets the PNG's straight colour times the PNG's alpha.
LS_SHARED Rgba premultiplied_in_light(Rgba surface) {
  Vec3 levels = precise_srgb(surface.colour);
  float alpha = at_least(precise_srgb(surface.alpha), largest(levels));
  auto channel = [&](float linear, float level) {
    float straight = precise_linear(level / at_least(alpha, 1.0e-9f));
    return linear < 0.0f || alpha > 0.9999f ? linear : straight * alpha;
  };
  return {{channel(surface.colour.x, levels.x), channel(surface.colour.y, levels.y),
           channel(surface.colour.z, levels.z)},
          alpha};
}

template <bool Transparent> struct PackLinear {
  ls_pack_linear_args args;

  LS_SHARED void operator()(int x, int y) const {
    const auto [own, light] = CompositePlanes(args.composite).get(x, y);
    Rgba surface = Transparent ? premultiplied_in_light(own)
                               : Rgba{photo_over(own, vec3(args.background)), 1.0f};
    Vec3 colour = surface.colour + light;
    // Light gets the least alpha that can carry it, so that laying it over is near to a screen.
    float alpha = mix(surface.alpha, 1.0f, largest(tone_curve(light)));
    const float planes[LS_LINEAR_DEPTH] = {colour.x, colour.y, colour.z, alpha,
                                           light.x,  light.y,  light.z,  surface.alpha};
    LS_UNROLL
    for (int plane = 0; plane < LS_LINEAR_DEPTH; plane++)
      put_half(args, plane, x, y, planes[plane]);
  }
};

struct PackDepth {
  ls_pack_linear_args args;

  LS_SHARED void operator()(int x, int y) const {
    Rgba depth = CompositePlanes(args.composite).surface(x, y);
    put_half(args, LS_LINEAR_DEPTH, x, y,
             depth.alpha < LEAST_COVER_WITH_DEPTH ? 0.0f : depth.colour.x / depth.alpha);
  }
};

} // namespace ls
