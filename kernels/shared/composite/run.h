// A run of a row's pixels with an array for each channel, and how a layer is read into one. It
// holds N pairs, since layers are read in pairs. On a GPU, N is 1.
#pragma once
#include "../batch.h"
#include "pixel.h"

namespace ls {

constexpr int ALPHA = 3;

// In pixels. A CPU's own prefetching falls behind with this many rows in flight.
constexpr int PREFETCH_AHEAD = 256;

template <int N> struct RgbaRun {
  alignas(N > 1 ? 64 : 4) float channel[4][2 * N];

  LS_SHARED Vec3 colour(int i) const { return {channel[0][i], channel[1][i], channel[2][i]}; }

  template <bool HasAlpha = true> LS_SHARED Rgba get(int i) const {
    return {colour(i), HasAlpha ? channel[ALPHA][i] : 0.0f};
  }

  LS_SHARED void put(int i, Vec3 colour) {
    channel[0][i] = colour.x;
    channel[1][i] = colour.y;
    channel[2][i] = colour.z;
  }

  template <bool HasAlpha = true> LS_SHARED void put(int i, Rgba pixel) {
    put(i, pixel.colour);
    if (HasAlpha) channel[ALPHA][i] = pixel.alpha;
  }

  LS_SHARED void clear_alpha() {
    for (int i = 0; i < 2 * N; i++) channel[ALPHA][i] = 0.0f;
  }
};

// layer_pair in two loops, so that a CPU need not part the even and odd cells of level 0. Past a
// row's end it reads the rows of padding that follow the last. Light leaves alpha as it was.
template <int Style, bool Plain, int N>
LS_SHARED void read_layer(const ls_pyramid& pyramid, const ls_layer& layer, int left, int y,
                          RgbaRun<N>& run) {
  alignas(N > 1 ? 64 : 8) float above[CHANNELS<Style>][2 * N];
  const float* own[CHANNELS<Style>];
  LS_UNROLL
  for (int channel = 0; channel < CHANNELS<Style>; channel++) {
    const Plane plane(pyramid, layer, channel);
    own[channel] = even(plane.light(0) + (y * pyramid.level[0].stride + left));
    prefetch_run<2 * N>(own[channel], PREFETCH_AHEAD);
    if constexpr (Style != LS_STYLE_RASTER) {
      int stride = pyramid.level[1].stride;
      const float* near = plane.light(1) + ((y >> 1) * stride + left / 2);
      const float* far = near + ((y & 1) * 2 - 1) * stride;
      prefetch_run<N>(far, PREFETCH_AHEAD / 2);
      LS_VECTORISE
      for (int i = 0; i < N; i++) put_pair(above[channel] + 2 * i, upsampled(near + i, far + i));
    }
  }
  LS_VECTORISE
  for (int i = 0; i < 2 * N; i++) {
    float sums[CHANNELS<Style>];
    LS_UNROLL
    for (int channel = 0; channel < CHANNELS<Style>; channel++) {
      sums[channel] = Style == LS_STYLE_RASTER
                          ? own[channel][i]
                          : above[channel][i] + layer.keep[0] * own[channel][i];
    }
    float shade = Plain ? 1.0f : vignette(pyramid.level[0], layer.vignette, left + i, y);
    run.template put<Style != LS_STYLE_LIGHT>(i, layer_pixel<Style>(layer, sums, shade));
  }
}

} // namespace ls
