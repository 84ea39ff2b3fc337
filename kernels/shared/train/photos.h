// A training photo's texels: undistorting them, and reducing them for the early steps.
#pragma once
#include "../photo/texture.h"

namespace ls {

constexpr uint32_t IGNORED_TEXEL = uint32_t(LS_IGNORED) << 24;

LS_SHARED bool is_ignored(uint32_t texel) { return texel >> 24 == LS_IGNORED; }
LS_SHARED float byte_of(uint32_t texel, int channel) {
  return float(int32_t(texel >> 8 * channel & 255));
}

struct Undistort {
  ls_undistort_args args;

  LS_SHARED void operator()(int column, int row) const {
    const float *from = args.source_lens, *to = args.target_lens, *k = args.radial,
                *p = args.tangential;
    const float x = (float(column) + 0.5f - to[2]) / to[0], y = (float(row) + 0.5f - to[3]) / to[1];
    const float r2 = x * x + y * y;
    const float bend = (1.0f + r2 * (k[0] + r2 * (k[1] + r2 * k[2]))) /
                       (1.0f + r2 * (k[3] + r2 * (k[4] + r2 * k[5])));
    const float u = x * bend + 2.0f * p[0] * x * y + p[1] * (r2 + 2.0f * x * x);
    const float v = y * bend + 2.0f * p[1] * x * y + p[0] * (r2 + 2.0f * y * y);
    args.target.texels[row * args.target.width + column] =
        texel_at(u * from[0] + from[2], v * from[1] + from[3]);
  }

private:
  LS_SHARED uint32_t texel_at(float x, float y) const {
    const ls_photo& photo = args.source;
    bool ignored =
        !((x >= 0.0f) & (x <= float(photo.width)) & (y >= 0.0f) & (y <= float(photo.height)));
    const int left = floor_int(x - 0.5f), top = floor_int(y - 0.5f);
    const Cubic across(x - 0.5f - float(left), 1.0f), down(y - 0.5f - float(top), 1.0f);
    float sums[4] = {};
    LS_UNROLL
    for (int tap = 0; tap < 16; tap++) {
      const uint32_t texel =
          photo.texels[clamp(top - 1 + tap / 4, 0, photo.height - 1) * photo.width +
                       clamp(left - 1 + tap % 4, 0, photo.width - 1)];
      ignored |= is_ignored(texel);
      LS_UNROLL
      for (int channel = 0; channel < 4; channel++)
        sums[channel] += byte_of(texel, channel) * (across.weight[tap % 4] * down.weight[tap / 4]);
    }
    uint32_t texel = 0;
    LS_UNROLL
    for (int channel = 0; channel < 4; channel++)
      texel |= uint32_t(round_within(sums[channel], channel < 3 ? 255.0f : float(LS_OPAQUE)))
               << 8 * channel;
    return ignored ? IGNORED_TEXEL : texel;
  }
};

struct ReducePhoto {
  ls_reduce_args args;

  LS_SHARED void operator()(int column, int row) const {
    const int side = args.factor;
    const uint32_t area = uint32_t(side * side);
    const uint32_t* first = args.source.texels + side * (row * args.source.width + column);
    uint32_t sums[4] = {}, mean = 0;
    bool ignored = false;
    for (int y = 0; y < side; y++) {
      for (int x = 0; x < side; x++) {
        const uint32_t texel = first[y * args.source.width + x];
        ignored |= is_ignored(texel);
        LS_UNROLL
        for (int channel = 0; channel < 4; channel++) sums[channel] += texel >> 8 * channel & 255;
      }
    }
    LS_UNROLL
    for (int channel = 0; channel < 4; channel++)
      mean |= (sums[channel] + area / 2) / area << 8 * channel;
    args.target.texels[row * args.target.width + column] = ignored ? IGNORED_TEXEL : mean;
  }
};

} // namespace ls
