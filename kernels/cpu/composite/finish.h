// Finishing a run of pixels in short loops. In one long loop, the CPU would wait on each
// pixel's chain of divisions and roots, and not see far enough ahead to start on the next.
#pragma once
#include "../../shared/composite/pixel.h"
#include "../pool.h"
#include "../simd.h"

namespace ls {

constexpr int RUN = 256; // pixels

struct RgbaRun {
  float red[RUN], green[RUN], blue[RUN], alpha[RUN];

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

template <int Style, bool Plain> struct ReadRun {
  int layer, left, y;

  LS_SHARED void operator()(int pair, const ls_finish_args* args, RgbaRun* run) const {
    PixelPair pixels = layer_pair<Style, Plain>(args->layers.pyramid, args->layers.layer[layer],
                                                left / 2 + pair, y);
    run->put<Style != LS_STYLE_LIGHT>(2 * pair, pixels.left);
    run->put<Style != LS_STYLE_LIGHT>(2 * pair + 1, pixels.right);
  }
};

template <int Style, bool Plain>
void read_run(Simd simd, const ls_finish_args& args, int layer, int left, int y, int count,
              RgbaRun* runs) {
  with_stored_style<Style>(args.layers.layer[layer], [&](auto style) {
    simd.loop_restrict(ReadRun<decltype(style)::value, Plain>{layer, left, y}, count / 2, &args,
                       runs + layer);
  });
}

template <int First, int Second> struct CompositeRun {
  Vec3 background;

  LS_SHARED void operator()(int i, const RgbaRun* layers, RgbaRun* shown) const {
    Rgba first = layers[0].get<First == LS_STYLE_PHOTO>(i);
    Rgba second = Second == NO_LAYER ? Rgba{} : layers[1].get<Second == LS_STYLE_PHOTO>(i);
    shown->put<true>(i, composite<First, Second>(first, second, background));
  }
};

template <bool Transparent> struct RootRun {
  LS_SHARED void operator()(int i, const RgbaRun* shown, RgbaRun* roots) const {
    roots->put<Transparent>(i, roots_of(shown->get<Transparent>(i)));
  }
};

template <bool Transparent> struct EncodeRun {
  int left, y;

  LS_SHARED void operator()(int i, const RgbaRun* shown, uint32_t* pixels) const {
    pixels[i] = encode_pixel(shown[0].get<Transparent>(i), shown[1].get<Transparent>(i),
                             Transparent, left + i, y);
  }
};

// `shown` is two runs: the pixels, and room for their roots.
template <bool Transparent>
void encode_run(Simd simd, RgbaRun* shown, int left, int y, int count, uint32_t* pixels) {
  simd.loop_restrict(RootRun<Transparent>{}, count, shown, shown + 1);
  simd.loop_restrict(EncodeRun<Transparent>{left, y}, count, shown, pixels);
}

template <int First, int Second, bool Plain>
void finish_row(Simd simd, const ls_finish_args& args, int y) {
  int width = 2 * args.layers.pyramid.level[1].width;
  alignas(64) RgbaRun layers[2], shown[2];
  for (int left = 0; left < width; left += RUN) {
    int count = at_most(width - left, RUN);
    read_run<First, Plain>(simd, args, 0, left, y, count, layers);
    if constexpr (Second != NO_LAYER)
      read_run<Second, Plain>(simd, args, 1, left, y, count, layers);
    simd.loop_restrict(CompositeRun<First, Second>{vec3(args.background)}, count, layers, shown);
    (args.transparent ? encode_run<true> : encode_run<false>)(simd, shown, left, y, count,
                                                              args.pixels + y * width + left);
  }
}

template <int First, int Second, bool Plain>
void finish_frame(Pool& pool, Simd simd, const ls_finish_args& args) {
  constexpr int ROWS = 4;
  int height = args.layers.pyramid.level[0].height;
  pool.run(ceil_div(height, ROWS), [&](int job, int) {
    int first = job * ROWS, end = at_most(first + ROWS, height);
    for (int y = first; y < end; y++) finish_row<First, Second, Plain>(simd, args, y);
    if (!args.bytes) return;
    with_packer(packing_of(args), [&](auto packer) {
      for (int y = first / packer.SIDE; y < end / packer.SIDE; y++)
        simd.loop(packer, 0, packer.args.width / packer.SIDE, y);
    });
  });
}

} // namespace ls
