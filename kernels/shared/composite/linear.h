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
    float share = float(alpha) / (255.0f * LS_FULL_OPACITY);
    planes.put(
        x, y,
        painted(planes.get(x, y), levels * (share / 255.0f), share, Backdrop<true>(args.backdrop)));
  }
};

LS_SHARED void put_half(const ls_pack_linear_args& args, int plane, int x, int y, float value) {
  args.halves[(plane * args.composite.rect.height + y) * args.width + x] =
      to_half(clamp(value, 0.0f, LARGEST_HALF));
}

struct PackLinear {
  ls_pack_linear_args args;

  LS_SHARED void operator()(int x, int y) const {
    CompositePixel pixel = CompositePlanes(args.composite).get(x, y);
    Vec3 background = vec3(args.background), light = pixel.light;
    Vec3 colour = photo_over(pixel.surface, background) + light;
    float alpha = args.transparent ? saturate(alpha_of(shown_of(pixel, background))) : 1.0f;
    const float planes[LS_LINEAR_DEPTH] = {colour.x, colour.y, colour.z, alpha,
                                           light.x,  light.y,  light.z};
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
