// Blocks of pixels, and the stages that take them from layers to sRGB.
#pragma once
#include "../../shared/batch.h"
#include "../../shared/composite/pixel.h"
#include "../simd.h"

namespace ls {

constexpr int BLOCK = 64; // pixels

struct alignas(64) RgbaBlock {
  float red[BLOCK], green[BLOCK], blue[BLOCK], alpha[BLOCK];

  template <bool HasAlpha> LS_SHARED void put(int i, Rgba pixel) {
    red[i] = pixel.colour.x;
    green[i] = pixel.colour.y;
    blue[i] = pixel.colour.z;
    if (HasAlpha) alpha[i] = pixel.alpha;
  }

  template <bool HasAlpha> LS_SHARED Rgba get(int i) const {
    return {{red[i], green[i], blue[i]}, HasAlpha ? alpha[i] : 0.0f};
  }
};

// layer_pair, for a block. Past a row's end it reads the rows of padding that follow the last.
template <int Style, bool Plain>
LS_SHARED void read_block(const ls_pyramid& pyramid, const ls_layer& layer, int left, int y,
                          RgbaBlock& block) {
  constexpr int AHEAD = 256; // pixels
  alignas(64) float above[CHANNELS<Style>][BLOCK];
  const float* own[CHANNELS<Style>];
  LS_UNROLL
  for (int channel = 0; channel < CHANNELS<Style>; channel++) {
    const Plane plane(pyramid, layer, channel);
    own[channel] = plane.light(0) + (y * pyramid.level[0].stride + left);
    prefetch_run<BLOCK>(own[channel], AHEAD);
    if constexpr (Style != LS_STYLE_RASTER) {
      int stride = pyramid.level[1].stride;
      const float* near = plane.light(1) + ((y >> 1) * stride + left / 2);
      const float* far = near + ((y & 1) * 2 - 1) * stride;
      prefetch_run<BLOCK / 2>(far, AHEAD / 2);
      LS_VECTORISE
      for (int i = 0; i < BLOCK / 2; i++)
        put_pair(above[channel] + 2 * i, upsampled(near + i, far + i));
    }
  }
  LS_VECTORISE
  for (int i = 0; i < BLOCK; i++) {
    float sums[CHANNELS<Style>];
    LS_UNROLL
    for (int channel = 0; channel < CHANNELS<Style>; channel++) {
      sums[channel] = Style == LS_STYLE_RASTER
                          ? own[channel][i]
                          : above[channel][i] + layer.keep[0] * own[channel][i];
    }
    float shade = Plain ? 1.0f : vignette(pyramid.level[0], layer.vignette, left + i, y);
    block.put<Style != LS_STYLE_LIGHT>(i, layer_pixel<Style>(layer, sums, shade));
  }
}

// Each turn takes in one block and gives out the pixels of the block LAG turns earlier. The roots
// of one block then overlap the plain arithmetic of another.
template <int First, int Second, bool Transparent> struct Encoder {
  static constexpr int LAG = 2;
  RgbaBlock shown[4] = {}, roots[2] = {};

  LS_SHARED void take_turn(unsigned turn, const RgbaBlock* layers, Vec3 background, int left, int y,
                           uint32_t* pixels) {
    LS_VECTORISE
    for (int i = 0; i < BLOCK; i++) {
      Rgba first = layers[0].get<First == LS_STYLE_PHOTO>(i);
      Rgba second = Second == NO_LAYER ? Rgba{} : layers[1].get<Second == LS_STYLE_PHOTO>(i);
      shown[turn % 4].put<Transparent>(i, composite<First, Second>(first, second, background));
    }
    LS_VECTORISE
    for (int i = 0; i < BLOCK; i++) {
      roots[(turn + 1) % 2].put<Transparent>(i,
                                             roots_of(shown[(turn - 1) % 4].get<Transparent>(i)));
      pixels[i] = encode_pixel(shown[(turn - 2) % 4].get<Transparent>(i),
                               roots[turn % 2].get<Transparent>(i), Transparent, left + i, y);
    }
  }
};

} // namespace ls
