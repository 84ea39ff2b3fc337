// Pixels of 16 bits a channel, as pixel.h has them in 8. They need no dither.
#pragma once
#include "composite.h"

namespace ls {

constexpr uint32_t DEEP_WHITE = 65535, DEEP_PER_LEVEL = 257;

LS_SHARED uint32_t deep_lane(uint64_t pixel, int lane) {
  return uint32_t(pixel >> 16 * lane) & DEEP_WHITE;
}

LS_SHARED uint32_t deep_alpha_of(uint64_t pixel) {
  return at_least(at_least(deep_lane(pixel, 0), deep_lane(pixel, 1)),
                  at_least(deep_lane(pixel, 2), deep_lane(pixel, 3)));
}

// Effects after the tone curve work on bytes, so the change that they made to those is added.
template <bool AfterEffects> struct DevelopDeep {
  ls_develop_args args;

  // Where an effect has painted black or white, no trace of the frame may remain.
  LS_SHARED static int32_t changed(int32_t deep, int32_t before, int32_t after) {
    bool is_extreme = after != before && (after == 0 || after == 255);
    int32_t moved =
        clamp(deep + (after - before) * int32_t(DEEP_PER_LEVEL), 0, int32_t(DEEP_WHITE));
    return is_extreme ? after * int32_t(DEEP_PER_LEVEL) : moved;
  }

  LS_SHARED void operator()(int column, int row) const {
    int x = args.composite.rect.left + column, y = args.composite.rect.top + row;
    Rgba shown = shown_of(CompositePlanes(args.composite).get(x, y), vec3(args.background));
    const float lanes[] = {shown.colour.x, shown.colour.y, shown.colour.z,
                           at_least(shown.alpha, float(1 - args.transparent))};
    uint32_t before = 0, after = 0, words[4];
    if constexpr (AfterEffects) {
      before = encode_shown(shown, args.transparent, x, y);
      after = args.pixels[y * args.stride + x];
    }
    LS_UNROLL
    for (int lane = 0; lane < 4; lane++) {
      int32_t deep = round_within(precise_srgb(lanes[lane]) * float(DEEP_WHITE), float(DEEP_WHITE));
      if constexpr (AfterEffects)
        deep = changed(deep, int32_t(before >> 8 * lane & 255), int32_t(after >> 8 * lane & 255));
      words[lane] = uint32_t(deep);
    }
    args.deep[y * args.stride + x] =
        uint64_t(words[2] | words[3] << 16) << 32 | (words[0] | words[1] << 16);
  }
};

struct DeepTitle {
  ls_title_args args;

  LS_SHARED void operator()(int x, int y) const {
    constexpr uint64_t OPAQUE = 255u * LS_FULL_OPACITY;
    uint64_t* pixel = args.deep + (args.top + y) * args.stride + args.left + x;
    uint64_t alpha = args.coverage[y * args.width + x] * uint64_t(args.opacity), blended = 0;
    LS_UNROLL
    for (int lane = 0; lane < 4; lane++) {
      uint32_t ink = lane == 3 ? DEEP_WHITE : (args.colour >> 8 * lane & 255) * DEEP_PER_LEVEL;
      uint32_t behind = lane == 3 ? deep_alpha_of(*pixel) : deep_lane(*pixel, lane);
      blended |= (ink * alpha + behind * (OPAQUE - alpha) + OPAQUE / 2) / OPAQUE << 16 * lane;
    }
    *pixel = blended;
  }
};

template <int Lanes> struct PackDeep {
  ls_pack_deep_args args;

  LS_SHARED void operator()(int x, int y) const {
    uint64_t pixel = args.deep[y * (args.width + (args.width & 1)) + x];
    uint16_t* out = args.words + Lanes * (y * args.width + x);
    uint32_t alpha = deep_alpha_of(pixel);
    LS_UNROLL
    for (int lane = 0; lane < 3; lane++) {
      uint32_t level = deep_lane(pixel, lane);
      out[lane] =
          uint16_t(Lanes == 4 ? (level * DEEP_WHITE + alpha / 2) / (alpha ? alpha : 1) : level);
    }
    if constexpr (Lanes == 4) out[3] = uint16_t(alpha);
  }
};

// BT.709 in limited range. It works on squares of four pixels, so both sides must be even.
struct PackYuv420P10 {
  ls_pack_deep_args args;

  LS_SHARED void operator()(int column, int row) const {
    constexpr float PER_LEVEL = 1.0f / float(DEEP_WHITE);
    const Vec3 weights = {0.2126f, 0.7152f, 0.0722f};
    Vec3 sum = grey(0.0f);
    LS_UNROLL
    for (int corner = 0; corner < 4; corner++) {
      int at = (2 * row + corner / 2) * args.width + 2 * column + corner % 2;
      uint64_t pixel = args.deep[at];
      Vec3 colour = Vec3{float(int32_t(deep_lane(pixel, 0))), float(int32_t(deep_lane(pixel, 1))),
                         float(int32_t(deep_lane(pixel, 2)))} *
                    PER_LEVEL;
      args.words[at] = uint16_t(round_within(64.0f + 876.0f * dot(colour, weights), 1023.0f));
      sum = sum + colour;
    }
    int area = args.width * args.height;
    float luma = dot(sum, weights);
    uint16_t* chroma = args.words + area + row * (args.width / 2) + column;
    chroma[0] = uint16_t(round_within(512.0f + (sum.z - luma) * (224.0f / 1.8556f), 1023.0f));
    chroma[area / 4] =
        uint16_t(round_within(512.0f + (sum.x - luma) * (224.0f / 1.5748f), 1023.0f));
  }
};

template <class Device> void run_pack_deep(Device& device, const ls_pack_deep_args& args) {
  if (args.packing == LS_PACK_YUV420P10) {
    device.each(args.width / 2, args.height / 2, PackYuv420P10{args});
  } else if (args.packing == LS_PACK_RGBA16) {
    device.each(args.width, args.height, PackDeep<4>{args});
  } else {
    device.each(args.width, args.height, PackDeep<3>{args});
  }
}

} // namespace ls
