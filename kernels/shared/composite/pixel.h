// A pixel, from the shots' layers to a frame's bytes: background, dither, titles and packing.
#pragma once
#include <type_traits>

#include "../colour.h"
#include "pyramid.h"
#include "tone_curve.h"

namespace ls {

// Blue noise covers a surface unevenly, so a fraction of full coverage already counts as opaque.
constexpr float OPAQUE_COVERAGE = 0.2f;

// Linear and premultiplied. Light has no alpha: it hides nothing behind it.
struct Rgba {
  Vec3 colour;
  float alpha;
};

struct PixelPair {
  Rgba left, right;
};

// An ellipse of the frame's own shape, whose squared radius is 2 in the corners.
LS_SHARED float vignette_root(const ls_level& frame, float strength, int x, int y) {
  float across = (float(x) + 0.5f) * (2.0f / float(frame.width)) - 1.0f;
  float down = (float(y) + 0.5f) * (2.0f / float(frame.height)) - 1.0f;
  return 1.0f - strength * smoothstep(0.0f, 1.6f, square(across) + square(down));
}

LS_SHARED float vignette(const ls_level& frame, float strength, int x, int y) {
  return square(vignette_root(frame, strength, x, y));
}

template <int Style>
LS_SHARED Rgba layer_pixel(const ls_layer& layer, const float* sums, float shaded) {
  Vec3 shade = vec3(layer.tint) * (layer.opacity * shaded);
  if constexpr (Style == LS_STYLE_PHOTO) {
    float alpha = saturate(sums[3] * layer.gain * (1.0f / OPAQUE_COVERAGE));
    return {vec3(sums) * (alpha * layer.exposure / at_least(sums[3], 1.0e-12f)) * shade,
            alpha * layer.opacity};
  } else if constexpr (Style == LS_STYLE_RASTER) {
    return {vec3(sums) * layer.opacity, sums[3] * layer.opacity};
  } else {
    return {vec3(sums) * (layer.gain * layer.exposure) * shade, 0.0f};
  }
}

// Two pixels of one channel, with the pyramid's last doubling.
template <int Style>
LS_SHARED Pair channel_pair(const ls_pyramid& pyramid, const ls_layer& layer, int channel, int pair,
                            int y) {
  const Plane plane(pyramid, layer, channel);
  int stride = pyramid.level[1].stride;
  Pair above{};
  if constexpr (Style != LS_STYLE_RASTER) {
    const float* near = plane.light(1) + ((y >> 1) * stride + pair);
    above = upsampled(near, near + ((y & 1) * 2 - 1) * stride);
  }
  Pair own = pair_at(plane.light(0) + (y * pyramid.level[0].stride + 2 * pair));
  if constexpr (Style == LS_STYLE_RASTER) return own;
  return {above.left + layer.keep[0] * own.left, above.right + layer.keep[0] * own.right};
}

// `Plain` leaves out the arithmetic for what most frames lack: a vignette, and alpha.
template <int Style, bool Plain>
LS_SHARED PixelPair layer_pair(const ls_pyramid& pyramid, const ls_layer& layer, int pair, int y) {
  float left[CHANNELS<Style>], right[CHANNELS<Style>];
  const ls_level& frame = pyramid.level[0];
  LS_UNROLL
  for (int channel = 0; channel < CHANNELS<Style>; channel++) {
    Pair own = channel_pair<Style>(pyramid, layer, channel, pair, y);
    left[channel] = own.left;
    right[channel] = own.right;
  }
  float left_shade = Plain ? 1.0f : vignette(frame, layer.vignette, 2 * pair, y);
  float right_shade = Plain ? 1.0f : vignette(frame, layer.vignette, 2 * pair + 1, y);
  return {layer_pixel<Style>(layer, left, left_shade),
          layer_pixel<Style>(layer, right, right_shade)};
}

// A raster is stored differently from a photo's, but composites in the same way.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <int Style, class Read>
LS_SHARED auto with_stored_style(const ls_layer& layer, Read read) {
  if constexpr (Style == LS_STYLE_PHOTO) {
    if (layer.style == LS_STYLE_RASTER) return read(std::integral_constant<int, LS_STYLE_RASTER>{});
  }
  return read(std::integral_constant<int, Style>{});
}

template <int Style, bool Plain>
LS_SHARED PixelPair stored_pair(const ls_pyramid& pyramid, const ls_layer& layer, int pair, int y) {
  return with_stored_style<Style>(layer, [&](auto style) {
    return layer_pair<decltype(style)::value, Plain>(pyramid, layer, pair, y);
  });
}

// Under half a level, so a colour that 8 bits can hold comes through exactly. The pattern is the
// same in every frame, which is cheap to encode.
LS_SHARED float dither(int x, int y) {
  return 0.94f * (uniform(uint32_t(x) * 0xc13fa9a9u + uint32_t(y) * 0x91e10da5u) - 0.5f);
}

LS_SHARED Vec3 photo_over(Rgba photo, Vec3 behind) {
  return photo.colour + behind * (1.0f - photo.alpha);
}
LS_SHARED Vec3 light_over(Vec3 light, Vec3 behind) {
  return behind + tone_curve(light) * (grey(1.0f) - behind);
}

constexpr int NO_LAYER = -1;

LS_SHARED Rgba added(Rgba first, Rgba second) {
  return {first.colour + second.colour, first.alpha + second.alpha};
}

LS_SHARED Rgba at_most_opaque(Rgba photo) {
  return {photo.colour * (1.0f / at_least(photo.alpha, 1.0f)), at_most(photo.alpha, 1.0f)};
}

// Layers of one style add up, so that a fade has no dip. Light shines over a photo, which comes
// first.
template <int First, int Second>
LS_SHARED Vec3 composite_colour(Rgba first, Rgba second, Vec3 background) {
  Rgba both = first;
  if constexpr (First == Second) both = added(first, second);
  if constexpr (First == LS_STYLE_LIGHT) return light_over(both.colour, background);
  if constexpr (Second != NO_LAYER) both = at_most_opaque(both);
  Vec3 shown = photo_over(both, background);
  return Second == LS_STYLE_LIGHT ? light_over(second.colour, shown) : shown;
}

template <int First, int Second>
LS_SHARED Rgba composite(Rgba first, Rgba second, Vec3 background) {
  return {composite_colour<First, Second>(first, second, background), first.alpha + second.alpha};
}

LS_SHARED Rgba roots_of(Rgba shown) {
  return {{fourth_root(shown.colour.x), fourth_root(shown.colour.y), fourth_root(shown.colour.z)},
          fourth_root(shown.alpha)};
}

// Alpha takes the sRGB curve too, so that dividing by it does not bleach a fading photo.
LS_SHARED uint32_t encode_pixel(Rgba shown, Rgba roots, bool transparent, int x, int y) {
  float noise = dither(x, y);
  auto level = [&](float linear, float root) {
    return uint32_t(round_within(srgb_level(linear, root) + noise, 255.0f));
  };
  return level(shown.colour.x, roots.colour.x) | level(shown.colour.y, roots.colour.y) << 8 |
         level(shown.colour.z, roots.colour.z) << 16 |
         (transparent ? level(shown.alpha, roots.alpha) : 255u) << 24;
}

// Light has no alpha of its own, so it gets the least that can carry its colour.
LS_SHARED uint32_t alpha_of(uint32_t pixel) {
  uint32_t alpha = pixel >> 24;
  LS_UNROLL
  for (int shift = 0; shift < 24; shift += 8) {
    uint32_t level = pixel >> shift & 255;
    alpha = level > alpha ? level : alpha;
  }
  return alpha;
}

// Blends sRGB levels, as browsers and design tools do: in linear light, type looks too bold.
struct Title {
  ls_title_args args;

  LS_SHARED void operator()(int x, int y) const {
    constexpr uint32_t OPAQUE = 255u * LS_FULL_OPACITY;
    uint32_t* pixel = args.pixels + (args.top + y) * args.stride + args.left + x;
    uint32_t alpha = args.coverage[y * args.width + x] * uint32_t(args.opacity), blended = 0;
    uint32_t ink = args.colour | 255u << 24, behind = (*pixel & 0xffffff) | alpha_of(*pixel) << 24;
    LS_UNROLL
    for (int shift = 0; shift < 32; shift += 8) {
      uint32_t sum = (ink >> shift & 255) * alpha + (behind >> shift & 255) * (OPAQUE - alpha);
      blended |= (sum + OPAQUE / 2) / OPAQUE << shift;
    }
    *pixel = blended;
  }
};

struct PackRgb {
  static constexpr int SIDE = 1;
  ls_pack_args args;

  LS_SHARED void operator()(int x, int y) const {
    uint32_t pixel = args.pixels[y * (args.width + (args.width & 1)) + x];
    uint8_t* out = args.bytes + 3 * (y * args.width + x);
    out[0] = uint8_t(pixel);
    out[1] = uint8_t(pixel >> 8);
    out[2] = uint8_t(pixel >> 16);
  }
};

// Straight alpha, from a frame finished on black. It divides sRGB levels, since those are what
// browsers and editors blend.
struct PackRgba {
  static constexpr int SIDE = 1;
  ls_pack_args args;

  LS_SHARED void operator()(int x, int y) const {
    uint32_t pixel = args.pixels[y * (args.width + (args.width & 1)) + x];
    uint32_t alpha = alpha_of(pixel), straight = alpha << 24;
    uint32_t scale = ((255u << 16) + alpha / 2) / (alpha ? alpha : 1);
    LS_UNROLL
    for (int shift = 0; shift < 24; shift += 8)
      straight |= ((pixel >> shift & 255) * scale + (1u << 15)) >> 16 << shift;
    reinterpret_cast<uint32_t*>(args.bytes)[y * args.width + x] = straight;
  }
};

// Works on squares of four pixels, so both sides must be even.
struct PackYuv420 {
  static constexpr int SIDE = 2;
  ls_pack_args args;

  LS_SHARED void operator()(int column, int row) const {
    int32_t reds = 0, greens = 0, blues = 0;
    LS_UNROLL
    for (int corner = 0; corner < 4; corner++) {
      int at = (2 * row + corner / 2) * args.width + 2 * column + corner % 2;
      int32_t pixel = int32_t(args.pixels[at]);
      int32_t red = pixel & 255, green = pixel >> 8 & 255, blue = pixel >> 16 & 255;
      args.bytes[at] = Luma709::of(red, green, blue);
      reds += red;
      greens += green;
      blues += blue;
    }
    int area = args.width * args.height;
    uint8_t* chroma = args.bytes + area + row * (args.width / 2) + column;
    chroma[0] = BlueChroma709::of(reds, greens, blues);
    chroma[area / 4] = RedChroma709::of(reds, greens, blues);
  }
};

// A packer works on squares of pixels, of its own `SIDE`.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Run> LS_SHARED void with_packer(const ls_pack_args& args, Run run) {
  if (args.packing == LS_PACK_YUV420) {
    run(PackYuv420{args});
  } else if (args.packing == LS_PACK_RGBA) {
    run(PackRgba{args});
  } else {
    run(PackRgb{args});
  }
}

LS_SHARED ls_pack_args packing_of(const ls_finish_args& args) {
  const ls_level& frame = args.layers.pyramid.level[0];
  return {args.pixels, args.bytes, frame.width, frame.height, args.packing};
}

} // namespace ls
