// Settled artwork: a texture on a plane, drawn as a raster.
#pragma once
#include "raster.h"

namespace ls {

template <bool Accumulates> struct DrawArtwork {
  static constexpr int TAPS = 4; // a pixel spans up to 3 texels, and so touches up to 4
  ls_artwork_args args;
  Backdrop<true> backdrop;

  LS_SHARED uint32_t texel(int x, int y) const {
    bool inside = x >= 0 && x < args.width && y >= 0 && y < args.height;
    return inside ? args.texels[y * args.width + x] : 0u;
  }

  LS_SHARED static Rgba levels_of(uint32_t word) {
    return {{float(word & 255), float(word >> 8 & 255), float(word >> 16 & 255)},
            float(word >> 24)};
  }

  // x and y in texels, and 1 / depth.
  LS_SHARED Vec3 place_of(float x, float y) const {
    const Vec3 pixel = {x, y, 1.0f};
    float nearness = dot(vec3(args.to_texels + 6), pixel);
    float depth = 1.0f / at_least(nearness, 1.0e-9f);
    return {dot(vec3(args.to_texels), pixel) * depth, dot(vec3(args.to_texels + 3), pixel) * depth,
            nearness};
  }

  // The texels that a pixel covers along one axis.
  struct Span {
    float start, width;
    int first;

    LS_SHARED Span(const float* row, const float* last_row, float at, float nearness) {
      float across = row[0] - at * last_row[0], down = row[1] - at * last_row[1];
      width = clamp(sqrtf(square(across) + square(down)) / nearness, 1.0f, float(TAPS - 1));
      start = at - 0.5f * width;
      first = floor_int(start);
    }

    LS_SHARED float share(int tap) const {
      float low = float(first + tap) - start;
      return at_least(at_most(low + 1.0f, width) - at_least(low, 0.0f), 0.0f) / width;
    }
  };

  // In levels: the mean over the pixel's area.
  LS_SHARED Rgba filtered(Vec3 place) const {
    if (args.aligned) return levels_of(texel(floor_int(place.x), floor_int(place.y)));
    const Span across(args.to_texels, args.to_texels + 6, place.x, place.z);
    const Span down(args.to_texels + 3, args.to_texels + 6, place.y, place.z);
    uint32_t words[TAPS * TAPS], differences = 0;
    LS_UNROLL
    for (int i = 0; i < TAPS * TAPS; i++) {
      words[i] = texel(across.first + i % TAPS, down.first + i / TAPS);
      differences |= words[i] ^ words[0];
    }
    if (!differences) return levels_of(words[0]); // as most are, and so flat colours are exact
    Rgba sum{};
    LS_UNROLL
    for (int i = 0; i < TAPS * TAPS; i++) {
      Rgba levels = levels_of(words[i]);
      float share = across.share(i % TAPS) * down.share(i / TAPS);
      sum = added(sum, {levels.colour * share, levels.alpha * share});
    }
    return {sum.colour, at_most(sum.alpha, 255.0f)};
  }

  LS_SHARED Rgba pixel_at(int x, int y) const {
    constexpr float MARGIN = TAPS;
    Vec3 place = place_of(float(x) + 0.5f, float(y) + 0.5f);
    if (!(place.z > 0.0f && place.x > -MARGIN && place.x < float(args.width) + MARGIN &&
          place.y > -MARGIN && place.y < float(args.height) + MARGIN))
      return {};
    Rgba levels = filtered(place);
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
