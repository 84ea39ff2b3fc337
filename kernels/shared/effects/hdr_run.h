// A run of pixels in linear light on its way through an effect, and how it is read and written.
#pragma once
#include "../composite/around_effects.h"
#include "../composite/run.h"

namespace ls {

// A step of a loop over the run's pixels. A GPU needs a fixed length to keep the run in registers.
#ifdef __CUDACC__
#define LS_EACH_OF(count, most, i) for (int i = 0; i < (most); i++)
#else
#define LS_EACH_OF(count, most, i) for (int i = 0; i < (count); i++)
#endif
#define LS_EACH_PIXEL(run, i) LS_EACH_OF((run).count, 2 * N, i)

template <int N> struct HdrRun : RgbaRun<N> {
  int left, y;
  int count; // it is even, and so may include the pixel that pads a row

  LS_SHARED HdrRun(int first_pair, int pairs_left, int y)
      : left(2 * first_pair), y(y), count(2 * at_most(pairs_left, N)) {}

  // One channel. A copy of a fixed length is much quicker on a CPU.
  template <class T> LS_SHARED void copy(T* to, const T* from) const {
    write_run<2 * N>(to, N > 1 ? count : 2, from);
  }
};

// The start of a row in one of an image's planes.
LS_SHARED float* plane_row(const ls_image& image, int height, int channel, int y) {
  return static_cast<float*>(image.rows) + (channel * height + y) * image.stride;
}

template <int N>
LS_SHARED void read_any_layer(const ls_pyramid& pyramid, const ls_layer& layer, HdrRun<N>& run) {
  if (layer.style == LS_STYLE_RASTER) {
    read_layer<LS_STYLE_RASTER, true>(pyramid, layer, run.left, run.y, run);
  } else if (layer.style != LS_STYLE_LIGHT) {
    read_layer<LS_STYLE_PHOTO, false>(pyramid, layer, run.left, run.y, run);
  } else {
    layer.vignette != 0.0f ? read_layer<LS_STYLE_LIGHT, false>(pyramid, layer, run.left, run.y, run)
                           : read_layer<LS_STYLE_LIGHT, true>(pyramid, layer, run.left, run.y, run);
    run.clear_alpha();
  }
}

template <int N> LS_SHARED void read_layers(const ls_layers& layers, HdrRun<N>& run) {
  HdrRun<N> second(run.left / 2, run.count / 2, run.y);
  LS_UNROLL_ON_GPU
  for (int index = 0; index < 2; index++) {
    if (index == 0 || layers.count == 2)
      read_any_layer(layers.pyramid, layers.layer[index], index ? second : run);
  }
  if (layers.count != 2) return;
  // Light has no alpha, so it is left as its sum.
  LS_EACH_PIXEL(run, i) run.put(i, at_most_opaque(added(run.get(i), second.get(i))));
}

// For a frame that has no alpha, the run's may be left as it was.
template <int N> LS_SHARED void read_frame(const ls_hdr_frame& frame, HdrRun<N>& run) {
  const ls_image& image = frame.image;
  if (!image.rows && !image.surface) return read_layers(frame.layers, run);
  if (image.format == LS_PLANAR) {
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
    float* to = plane_row(image, height, channel, run.y) + run.left;
    prefetch_run<2 * N>(to, PREFETCH_AHEAD);
    run.copy(to, run.channel[channel]);
  }
}

} // namespace ls
