// ls_finish on the CPU. Rows go by in blocks, which are short enough that the wait for one block's
// memory overlaps the arithmetic of another.
#pragma once
#include "../pool.h"
#include "light_encoder.h"
#include "pack.h"

namespace ls {

template <int First, int Second, bool Plain, class Encoder> struct FinishRows {
  int first, end;

  LS_SHARED void operator()(const ls_finish_args* args, uint32_t* pixels) const {
    const int width = 2 * args->layers.pyramid.level[1].width;
    struct Place {
      int left, y;
    } read{0, first}, write{-Encoder::LAG * BLOCK, first};
    auto advance = [&](Place& place) {
      if ((place.left += BLOCK) >= width) place = {0, place.y + 1};
    };
    Encoder encoder;
    RgbaBlock layers[2];
    alignas(64) uint32_t spare[BLOCK];
    for (unsigned turn = 0; write.y < end; turn++, advance(read), advance(write)) {
      if (read.y < end) {
        read_layer<First>(args->layers, 0, read.left, read.y, layers[0]);
        if constexpr (Second != NO_LAYER)
          read_layer<Second>(args->layers, 1, read.left, read.y, layers[1]);
      }
      const bool is_whole = write.left >= 0 && write.left + BLOCK <= width;
      uint32_t* const row = pixels + write.y * width;
      uint32_t* const out = is_whole ? row + write.left : spare;
      prefetch_run<BLOCK>(out, 4 * BLOCK);
      encoder.take_turn(turn, layers, vec3(args->background), write.left, write.y, out);
      if (!is_whole && write.left >= 0)
        memcpy(row + write.left, spare, size_t(width - write.left) * sizeof *row);
    }
  }

  template <int Style>
  static LS_SHARED void read_layer(const ls_layers& layers, int index, int left, int y,
                                   RgbaBlock& block) {
    with_stored_style<Style>(layers.layer[index], [&](auto style) LS_INLINE {
      read_block<decltype(style)::value, Plain>(layers.pyramid, layers.layer[index], left, y,
                                                block);
    });
  }
};

template <int First, int Second, bool Plain>
void finish_rows(Simd simd, const ls_finish_args& args, int first, int end) {
  if constexpr (!Plain) {
    if (args.transparent)
      return simd.call(FinishRows<First, Second, Plain, Encoder<First, Second, true>>{first, end},
                       &args, args.pixels);
  }
#if defined(__x86_64__)
  if constexpr (First == LS_STYLE_LIGHT) {
    if (simd.vectors == LS_AVX2)
      return avx2_call(FinishRows<First, Second, Plain, avx2::LightEncoder<Second>>{first, end},
                       &args, args.pixels);
  }
#endif
  simd.call(FinishRows<First, Second, Plain, Encoder<First, Second, false>>{first, end}, &args,
            args.pixels);
}

template <int First, int Second, bool Plain>
void finish_frame(Pool& pool, Simd simd, const ls_finish_args& args) {
  constexpr int ROWS = 4;
  int height = args.layers.pyramid.level[0].height;
  pool.run(ceil_div(height, ROWS), [&](int job, int) {
    int first = job * ROWS, end = at_most(first + ROWS, height);
    finish_rows<First, Second, Plain>(simd, args, first, end);
    if (args.bytes) pack_rows(simd, packing_of(args), first, end);
  });
}

} // namespace ls
