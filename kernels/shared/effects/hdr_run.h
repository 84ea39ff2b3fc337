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

// For a loop of about one vector's length, which would otherwise be unrolled and left scalar.
#ifdef __CUDACC__
#define LS_VECTOR_LOOP LS_UNROLL_ON_GPU
#elif defined(__clang__)
#define LS_VECTOR_LOOP                                                                             \
  _Pragma("clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)")
#else
#define LS_VECTOR_LOOP _Pragma("GCC unroll 1")
#endif

// A CPU's own prefetching falls behind with this many rows in flight. The cells need not exist.
template <int Cells> LS_SHARED void prefetch_ahead([[maybe_unused]] const float* cells) {
#ifndef __CUDACC__
  constexpr size_t LINE = 64, BYTES = Cells * sizeof(float), RUNS_AHEAD = 4;
  LS_UNROLL
  for (size_t at = RUNS_AHEAD * BYTES; at < (RUNS_AHEAD + 1) * BYTES; at += LINE)
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(cells) + at));
#endif
}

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
  template <class T> LS_SHARED void copy(T* to, const T* from) const {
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
LS_SHARED void sums_to_pixels(const ls_level& frame, const ls_layer& layer, HdrRun<N>& run) {
  const int left = run.left, y = run.y;
  LS_EACH_PIXEL(run, i) {
    const float sums[] = {run.channel[0][i], run.channel[1][i], run.channel[2][i],
                          Style == LS_STYLE_LIGHT ? 0.0f : run.channel[ALPHA][i]};
    const float shade = Plain ? 1.0f : vignette(frame, layer.vignette, left + i, y);
    run.put(i, layer_pixel<Style>(layer, sums, shade));
  }
}

// layer_pair, a channel at a time, which leaves a CPU enough registers.
template <int N>
LS_SHARED void read_layer(const ls_pyramid& pyramid, const ls_layer& layer, HdrRun<N>& run) {
  const int first = run.left / 2, y = run.y;
  LS_UNROLL_ON_GPU
  for (int channel = 0; channel < 4; channel++) {
    if (channel == ALPHA && layer.style == LS_STYLE_LIGHT) break;
    const Plane plane(pyramid, layer, channel);
    const float* own = plane.light(0) + (y * pyramid.level[0].stride + run.left);
    prefetch_ahead<2 * N>(own);
    if (layer.style == LS_STYLE_RASTER) {
      run.copy(run.channel[channel], own);
      continue;
    }
    // channel_pair in two loops, so that a CPU need not part the even and odd cells of level 0.
    const float* near = plane.light(1) + (y / 2 * pyramid.level[1].stride + first);
    const float* far = near + (y % 2 * 2 - 1) * pyramid.level[1].stride;
    prefetch_ahead<N>(far);
    // It may read on into the rows of padding.
    float* sums = run.channel[channel];
    for (int pair = 0; pair < N; pair++) {
      const Pair above = upsampled(near + pair, far + pair);
      sums[2 * pair] = above.left, sums[2 * pair + 1] = above.right;
    }
    const float keep = layer.keep[0];
    for (int i = 0; i < 2 * N; i++) sums[i] += keep * even(own)[i];
  }
  const ls_level& frame = pyramid.level[0];
  if (layer.style == LS_STYLE_RASTER) {
    sums_to_pixels<LS_STYLE_RASTER, true>(frame, layer, run);
  } else if (layer.style != LS_STYLE_LIGHT) {
    sums_to_pixels<LS_STYLE_PHOTO, false>(frame, layer, run);
  } else if (layer.vignette != 0.0f) {
    sums_to_pixels<LS_STYLE_LIGHT, false>(frame, layer, run);
  } else {
    sums_to_pixels<LS_STYLE_LIGHT, true>(frame, layer, run);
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
    prefetch_ahead<2 * N>(to);
    run.copy(to, run.channel[channel]);
  }
}

} // namespace ls
