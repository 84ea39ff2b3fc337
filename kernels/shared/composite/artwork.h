// Settled artwork: a texture on a plane, drawn as a raster.
#pragma once
#include "raster.h"

namespace ls {

template <bool Accumulates> struct DrawArtwork {
  static constexpr int SAMPLES = 3; // along each side of a pixel, which spans under 3 texels
  ls_artwork_args args;
  Backdrop<true> backdrop;

  LS_SHARED Rgba texel(int x, int y) const {
    bool inside = x >= 0 && x < args.width && y >= 0 && y < args.height;
    uint32_t word = inside ? args.texels[y * args.width + x] : 0u;
    return {{float(word & 255), float(word >> 8 & 255), float(word >> 16 & 255)},
            float(word >> 24)};
  }

  LS_SHARED static Rgba mixed(Rgba a, Rgba b, float share) {
    return {a.colour + (b.colour - a.colour) * share, mix(a.alpha, b.alpha, share)};
  }

  // x and y in texels, and 1 / depth.
  LS_SHARED Vec3 place_of(float x, float y) const {
    const Vec3 pixel = {x, y, 1.0f};
    float nearness = dot(vec3(args.to_texels + 6), pixel);
    float depth = 1.0f / at_least(nearness, 1.0e-9f);
    return {dot(vec3(args.to_texels), pixel) * depth, dot(vec3(args.to_texels + 3), pixel) * depth,
            nearness};
  }

  LS_SHARED Rgba bilinear(Vec3 place) const {
    int x = floor_int(place.x - 0.5f), y = floor_int(place.y - 0.5f);
    float across = saturate(place.x - 0.5f - float(x)), down = saturate(place.y - 0.5f - float(y));
    return mixed(mixed(texel(x, y), texel(x + 1, y), across),
                 mixed(texel(x, y + 1), texel(x + 1, y + 1), across), down);
  }

  // In levels.
  LS_SHARED Rgba filtered(int x, int y, Vec3 place) const {
    if (args.aligned) return texel(floor_int(place.x), floor_int(place.y));
    Rgba sum{};
    for (int i = 0; i < SAMPLES * SAMPLES; i++) {
      sum = added(sum, bilinear(place_of(float(x) + (float(i % SAMPLES) + 0.5f) / SAMPLES,
                                         float(y) + (float(i / SAMPLES) + 0.5f) / SAMPLES)));
    }
    return {sum.colour * (1.0f / (SAMPLES * SAMPLES)), sum.alpha / (SAMPLES * SAMPLES)};
  }

  LS_SHARED Rgba pixel_at(int x, int y) const {
    constexpr float MARGIN = SAMPLES;
    Vec3 place = place_of(float(x) + 0.5f, float(y) + 0.5f);
    if (!(place.z > 0.0f && place.x > -MARGIN && place.x < float(args.width) + MARGIN &&
          place.y > -MARGIN && place.y < float(args.height) + MARGIN))
      return {};
    Rgba levels = filtered(x, y, place);
    if (levels.alpha == 0.0f) return {};
    float opacity = args.opacity;
    if (args.flight.lead != 0.0f) {
      Vec3 in_flow = {place.x * args.to_flow[0] + args.to_flow[1],
                      place.y * args.to_flow[0] + args.to_flow[2], 0.0f};
      opacity *=
          settled_share(args.flight, on_screen(args.screen, float(x) + 0.5f, float(y) + 0.5f),
                        smooth_noise(args.waves, in_flow));
    }
    float alpha = levels.alpha / 255.0f * opacity;
    Vec3 own = args.depth_unit != 0.0f
                   ? grey(depth_as_colour(1.0f / place.z, args.depth_unit) * alpha)
                   : levels.colour * (opacity / 255.0f);
    return backdrop.raster_of(own, 1.0f - alpha);
  }

  LS_SHARED void operator()(int x, int y) const {
    RasterCells(args.target.pyramid, args.target.light)
        .write<Accumulates>(x, y, pixel_at(x, y), args.share);
  }
};

template <class Device> void run_artwork(Device& device, const ls_artwork_args& args) {
  const ls_level* level = args.target.pyramid.level;
  const Backdrop<true> backdrop(args.backdrop);
  auto each = [&](auto work) { device.each(2 * level[1].width, level[0].height, work); };
  args.target.accumulate ? each(DrawArtwork<true>{args, backdrop})
                         : each(DrawArtwork<false>{args, backdrop});
}

} // namespace ls
