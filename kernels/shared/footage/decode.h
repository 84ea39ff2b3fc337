// From a frame's stored planes to sRGB, as maps or as a photo's texture.
#pragma once
#include "../colour.h"
#include "../photo/texture.h"
#include "resample.h"

namespace ls {

LS_SHARED Vec3 times_matrix(const float* rows, Vec3 value) {
  return {dot(vec3(rows), value), dot(vec3(rows + 3), value), dot(vec3(rows + 6), value)};
}

// A batch of pixels. Their colours are in the frame's own signal, until `linearise`.
template <int N> struct FramePixels {
  float colour[3][N], alpha[N];

  LS_SHARED Vec3 at(int i) const { return {colour[0][i], colour[1][i], colour[2][i]}; }
  LS_SHARED void put(int i, Vec3 rgb) {
    colour[0][i] = rgb.x, colour[1][i] = rgb.y, colour[2][i] = rgb.z;
  }

  LS_SHARED FramePixels(const ls_decode_args& args, int first, int y) {
    LS_UNROLL_ON_GPU
    for (int plane = 0; plane < 3; plane++) {
      each_lane<N>([&](int i) { colour[plane][i] = 0.0f; });
      if (args.plane[plane].samples)
        filter_row<N>(args.plane[plane], args.width, first, y, colour[plane]);
    }
    each_lane<N>([&](int i) { alpha[i] = 1.0f; });
    if (args.plane[3].samples) {
      filter_row<N>(args.plane[3], args.width, first, y, alpha);
      each_lane<N>([&](int i) { put(i, at(i) * (1.0f / at_least(alpha[i], 1.0e-4f))); });
    }
    each_lane<N>([&](int i) { put(i, times_matrix(args.to_rgb, at(i))); });
    if (args.cover) {
      uint16_t cover[N];
      read_run<N>(args.cover + int64_t(y) * args.width, args.width, first, cover);
      each_lane<N>([&](int i) { alpha[i] *= float(cover[i]) / 65535.0f; });
    }
  }

  // As formats/pictures/colour.py does for a picture.
  LS_SHARED void linearise(const ls_decode_args& args) {
    if (!args.curve) return each_lane<N>([&](int i) LS_INLINE { put(i, linear_light(at(i))); });
    LS_UNROLL_ON_GPU
    for (int channel = 0; channel < 3; channel++) {
      LS_EACH_LANE(i) {
        const float place = saturate(colour[channel][i]) * float(LS_CURVE_STEPS);
        const int32_t step = at_most(int32_t(place), LS_CURVE_STEPS - 1);
        colour[channel][i] = mix(args.curve[step], args.curve[step + 1], place - float(step));
      }
    }
    each_lane<N>([&](int i) { put(i, times_matrix(args.gamut, at(i))); });
    if (args.shoulder >= 1.0f) return;
    each_lane<N>([&](int i) {
      const float peak = at_least(largest(at(i)), args.shoulder), room = 1.0f - args.shoulder;
      const float over = (peak - args.shoulder) / room;
      put(i, at(i) * ((args.shoulder + room * over / (1.0f + over)) / peak));
    });
  }
};

struct DecodeColours {
  ls_decode_args args;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    FramePixels<N> pixels(args, first, y);
    if (args.curve) pixels.linearise(args);
    LS_UNROLL_ON_GPU
    for (int plane = 0; plane < 4; plane++) {
      float* values = plane < 3 ? pixels.colour[plane] : pixels.alpha;
      if (args.curve && plane < 3)
        each_lane<N>([&](int i) { values[i] = srgb_level(values[i]) * (1.0f / 255.0f); });
      uint16_t cells[N];
      each_lane<N>(
          [&](int i) { cells[i] = uint16_t(round_within(values[i] * 65535.0f, 65535.0f)); });
      write_run<N>(args.colours + (int64_t(plane) * args.height + y) * args.width + first, count,
                   cells);
    }
  }
};

// Its rows include the padding.
struct DecodeTexture {
  ls_decode_args args;

  template <int N> LS_SHARED void run(int first, int count, int row) const {
    const int y = row - LS_TEXTURE_PAD;
    FramePixels<N> pixels(args, first - LS_TEXTURE_PAD, clamp(y, 0, args.height - 1));
    pixels.linearise(args);
    uint64_t texels[N];
    each_lane<N>([&](int i) LS_INLINE {
      const float full = saturate(pixels.alpha[i]) * FULL_TEXEL;
      auto word = [&](float share) { return uint32_t(round_within(share * full, FULL_TEXEL)); };
      auto root = [&](int channel) { return word(sqrtf(saturate(pixels.colour[channel][i]))); };
      texels[i] = uint64_t(root(2) | word(1.0f) << 16) << 32 | (root(0) | root(1) << 16);
    });
    write_run<N>(Texture(args.texture).at(first - LS_TEXTURE_PAD, y), count, texels);
  }
};

template <class Device> void run_decode(Device& device, const ls_decode_args& args) {
  for (int index = 0; index < 4; index++) {
    const ls_frame_plane &plane = args.plane[index],
                         alpha = index < 3 ? args.plane[3] : ls_frame_plane{};
    const int is_chroma = index == 1 || index == 2;
    if (plane.samples)
      device.each_batch(plane.width, args.height,
                        FilterColumns{plane, alpha, args.height, is_chroma * args.shift[0],
                                      is_chroma * args.shift[1]});
  }
  if (args.colours) return device.each_batch(args.width, args.height, DecodeColours{args});
  device.each_batch(Texture(args.texture).stride(), args.height + 2 * LS_TEXTURE_PAD,
                    DecodeTexture{args});
}

} // namespace ls
