// A run of a row's pixels in linear light, with an array for each channel, and how it is read and
// written. It holds N pairs, since layers are read in pairs. On a GPU, N is 1.
#pragma once
#include "../batch.h"
#include "../composite/around_effects.h"

namespace ls {

constexpr int ALPHA = 3;

// A step of a loop over the run's pixels. A GPU needs a fixed length to keep the run in registers.
#ifdef __CUDACC__
#define LS_EACH_OF(count, most, i) for (int i = 0; i < (most); i++)
#else
#define LS_EACH_OF(count, most, i) for (int i = 0; i < (count); i++)
#endif
#define LS_EACH_PIXEL(run, i) LS_EACH_OF((run).count, 2 * N, i)

// For a loop of about one vector's length, which GCC would otherwise unroll and leave scalar.
#if defined(__CUDACC__) || defined(__clang__)
#define LS_VECTOR_LOOP LS_UNROLL_ON_GPU
#else
#define LS_VECTOR_LOOP _Pragma("GCC unroll 1")
#endif

template <int N> struct HdrRun {
  alignas(N > 1 ? 64 : 4) float channel[4][2 * N];
  int left, y;
  int count; // it is even, and so may include the pixel that pads a row

  LS_SHARED HdrRun(int first_pair, int pairs_left, int y)
      : left(2 * first_pair), y(y), count(2 * at_most(pairs_left, N)) {}

  LS_SHARED Vec3 colour(int i) const { return {channel[0][i], channel[1][i], channel[2][i]}; }
  LS_SHARED Rgba get(int i) const { return {colour(i), channel[ALPHA][i]}; }

  LS_SHARED void put(int i, Vec3 colour) {
    channel[0][i] = colour.x;
    channel[1][i] = colour.y;
    channel[2][i] = colour.z;
  }

  LS_SHARED void put(int i, Rgba pixel) {
    put(i, pixel.colour);
    channel[ALPHA][i] = pixel.alpha;
  }

  // One channel. A copy of a fixed length is much quicker on a CPU.
  LS_SHARED void copy(float* to, const float* from) const {
    write_run<2 * N>(to, N > 1 ? count : 2, from);
  }

  LS_SHARED void clear_alpha() {
    for (int i = 0; i < 2 * N; i++) channel[ALPHA][i] = 0.0f;
  }
};

// The start of a row in one of an image's planes.
LS_SHARED float* plane_row(const ls_image& image, int height, int channel, int y) {
  return static_cast<float*>(image.rows) + (channel * height + y) * image.stride;
}

template <int Style, bool Plain, int N>
LS_SHARED void read_layer_as(const ls_pyramid& pyramid, const ls_layer& layer, HdrRun<N>& run) {
  const int first = run.left / 2, y = run.y;
  LS_EACH_OF(run.count / 2, N, pair) {
    PixelPair pixels = layer_pair<Style, Plain>(pyramid, layer, first + pair, y);
    run.put(2 * pair, pixels.left);
    run.put(2 * pair + 1, pixels.right);
  }
}

template <int N>
LS_SHARED void read_layer(const ls_pyramid& pyramid, const ls_layer& layer, HdrRun<N>& run) {
  if (layer.style == LS_STYLE_RASTER) {
    read_layer_as<LS_STYLE_RASTER, true>(pyramid, layer, run);
  } else if (layer.style != LS_STYLE_LIGHT) {
    read_layer_as<LS_STYLE_PHOTO, false>(pyramid, layer, run);
  } else if (layer.vignette != 0.0f) {
    read_layer_as<LS_STYLE_LIGHT, false>(pyramid, layer, run);
  } else {
    read_layer_as<LS_STYLE_LIGHT, true>(pyramid, layer, run);
  }
}

template <int N> LS_SHARED void read_layers(const ls_layers& layers, HdrRun<N>& run) {
  HdrRun<N> second(run.left / 2, run.count / 2, run.y);
  LS_UNROLL_ON_GPU
  for (int index = 0; index < 2; index++) {
    if (index == 0 || layers.count == 2)
      read_layer(layers.pyramid, layers.layer[index], index ? second : run);
  }
  if (layers.count != 2) return;
  // Light has no alpha, so it is left as its sum.
  LS_EACH_PIXEL(run, i) run.put(i, at_most_opaque(added(run.get(i), second.get(i))));
}

template <int N> LS_SHARED void read_frame(const ls_hdr_frame& frame, HdrRun<N>& run) {
  const ls_image& image = frame.image;
  if (!image.rows && !image.surface) return read_layers(frame.layers, run);
  if (image.format == LS_PLANAR) {
    if (!frame.has_alpha) run.clear_alpha();
    LS_UNROLL_ON_GPU
    for (int channel = 0; channel < 4; channel++) {
      if (channel == ALPHA && !frame.has_alpha) break;
      run.copy(run.channel[channel], plane_row(image, frame.height, channel, run.y) + run.left);
    }
    return;
  }
  // An effect's own image has no padding.
  const int count = at_most(run.count, frame.width - run.left);
  LS_EACH_OF(count, 2 * N, i) {
    Floats pixel = i < count ? load<Floats>(image, run.left + i, run.y) : Floats{};
    run.put(i, Rgba{{pixel.red, pixel.green, pixel.blue}, pixel.alpha});
  }
  if (N > 1 && count < run.count) run.put(count, Rgba{});
}

// The image's rows are padded to an even width.
template <int N>
LS_SHARED void write_image(const ls_image& image, int height, bool has_alpha,
                           const HdrRun<N>& run) {
  if (image.format != LS_PLANAR) {
    Floats* to = static_cast<Floats*>(image.rows) + (run.y * image.stride + run.left);
    LS_EACH_PIXEL(run, i) to[i] = floats_of(run.get(i));
    return;
  }
  LS_UNROLL_ON_GPU
  for (int channel = 0; channel < 4; channel++) {
    if (channel == ALPHA && !has_alpha) break;
    run.copy(plane_row(image, height, channel, run.y) + run.left, run.channel[channel]);
  }
}

} // namespace ls
