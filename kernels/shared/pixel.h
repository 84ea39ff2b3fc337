// A pixel, from a shot's layer to the bytes of a frame: tone, background, dither and packing.
#pragma once
#include "colour.h"
#include "pyramid.h"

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

template <int Style> LS_SHARED Rgba layer_pixel(const ls_layer& layer, const float* sums) {
  if constexpr (Style == LS_STYLE_PHOTO) {
    float alpha = saturate(sums[3] * layer.gain * (1.0f / OPAQUE_COVERAGE));
    return {vec3(sums) * (alpha * layer.exposure / at_least(sums[3], 1.0e-12f)), alpha};
  } else {
    return {vec3(sums) * (layer.gain * layer.exposure), 0.0f};
  }
}

template <int Style> LS_SHARED PixelPair layer_pair(const ls_layer& layer, int pair, int y) {
  float left[CHANNELS<Style>], right[CHANNELS<Style>];
  int cell = cell_at(layer.pyramid.level[0], 2 * pair, y);
  LS_UNROLL
  for (int channel = 0; channel < CHANNELS<Style>; channel++) {
    const float* plane = layer.light + int64_t(channel) * layer.pyramid.cells;
    Pair above = doubled(plane, layer.pyramid.level[1], pair, y);
    left[channel] = above.left + layer.keep * plane[cell];
    right[channel] = above.right + layer.keep * plane[cell + 1];
  }
  return {layer_pixel<Style>(layer, left), layer_pixel<Style>(layer, right)};
}

// Close to 1 - exp(-light), as film saturates.
LS_SHARED float roll_off(float light) {
  float x = clamp(light, 0.0f, 1.0e4f);
  return 1.0f - 1.0f / (1.0f + x * (1.0f + x * (0.5f + x * (1.0f / 6.0f))));
}

// Light past white spills into the other channels, so that any bright colour burns to white.
LS_SHARED Vec3 tone(Vec3 light) {
  float spill = 0.08f * at_least(largest(light) - 1.5f, 0.0f);
  return {roll_off(light.x + spill), roll_off(light.y + spill), roll_off(light.z + spill)};
}

// Under half a level, so a colour that 8 bits can hold comes through exactly. The pattern stands
// still, which an encoder codes once.
LS_SHARED float dither(int x, int y) {
  return 0.94f * (uniform(uint32_t(x) * 0xc13fa9a9u + uint32_t(y) * 0x91e10da5u) - 0.5f);
}

template <int Style> LS_SHARED uint32_t finish_pixel(Rgba pixel, Vec3 background, int x, int y) {
  Vec3 shown;
  if constexpr (Style == LS_STYLE_PHOTO) {
    shown = pixel.colour + background * (1.0f - pixel.alpha);
  } else {
    shown = background + tone(pixel.colour) * (grey(1.0f) - background);
  }
  float noise = dither(x, y);
  return uint32_t(round_within(srgb_level(shown.x) + noise, 255.0f) |
                  round_within(srgb_level(shown.y) + noise, 255.0f) << 8 |
                  round_within(srgb_level(shown.z) + noise, 255.0f) << 16);
}

template <int Style> struct Flatten {
  ls_flatten_args args;

  LS_SHARED void operator()(int pair, int y) const {
    PixelPair* row =
        reinterpret_cast<PixelPair*>(args.rgba) + y * args.layer.pyramid.level[1].width;
    row[pair] = layer_pair<Style>(args.layer, pair, y);
  }
};

template <int Style> struct Finish {
  ls_finish_args args;

  LS_SHARED void operator()(int pair, int y) const {
    PixelPair pixels = layer_pair<Style>(args.layer, pair, y);
    uint32_t* out = args.pixels + 2 * (y * args.layer.pyramid.level[1].width + pair);
    out[0] = finish_pixel<Style>(pixels.left, vec3(args.background), 2 * pair, y);
    out[1] = finish_pixel<Style>(pixels.right, vec3(args.background), 2 * pair + 1, y);
  }
};

struct PackRgb {
  ls_pack_args args;

  LS_SHARED void operator()(int x, int y) const {
    uint32_t pixel = args.pixels[y * (args.width + (args.width & 1)) + x];
    uint8_t* out = args.bytes + 3 * (y * args.width + x);
    out[0] = uint8_t(pixel);
    out[1] = uint8_t(pixel >> 8);
    out[2] = uint8_t(pixel >> 16);
  }
};

// Works on squares of four pixels, so both sides must be even.
struct PackYuv420 {
  ls_pack_args args;

  LS_SHARED void operator()(int column, int row) const {
    int32_t reds = 0, greens = 0, blues = 0;
    LS_UNROLL
    for (int corner = 0; corner < 4; corner++) {
      int at = (2 * row + corner / 2) * args.width + 2 * column + corner % 2;
      int32_t pixel = int32_t(args.pixels[at]);
      int32_t red = pixel & 255, green = pixel >> 8 & 255, blue = pixel >> 16 & 255;
      args.bytes[at] = luma_709(red, green, blue);
      reds += red;
      greens += green;
      blues += blue;
    }
    int area = args.width * args.height;
    uint8_t* chroma = args.bytes + area + row * (args.width / 2) + column;
    chroma[0] = blue_chroma_709(reds, greens, blues);
    chroma[area / 4] = red_chroma_709(reds, greens, blues);
  }
};

} // namespace ls
