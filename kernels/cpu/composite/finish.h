// ls_finish on the CPU. Rows go by in blocks, which are short enough that the wait for one block's
// memory overlaps the arithmetic of another.
#pragma once
#include "../pool.h"
#include "light_encoder.h"
#include "pack.h"

namespace ls {

// `Reader` gives the frame's even width and its background, and reads a block of its layers.
template <class Reader, class Encoder> struct FinishRows {
  int first, end;

  LS_SHARED void operator()(const typename Reader::Args* args, uint32_t* pixels) const {
    const int width = Reader::width(*args);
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
      if (read.y < end) Reader::read(*args, read.left, read.y, layers);
      const bool is_whole = write.left >= 0 && write.left + BLOCK <= width;
      uint32_t* const row = pixels + write.y * width;
      uint32_t* const out = is_whole ? row + write.left : spare;
      prefetch_run<BLOCK>(out, 4 * BLOCK);
      encoder.take_turn(turn, layers, Reader::background(*args), write.left, write.y, out);
      if (!is_whole && write.left >= 0)
        memcpy(row + write.left, spare, size_t(width - write.left) * sizeof *row);
    }
  }
};

template <int First, int Second, bool Plain> struct LayerReader {
  using Args = ls_finish_args;

  static LS_SHARED int width(const Args& args) { return 2 * args.layers.pyramid.level[1].width; }
  static LS_SHARED Vec3 background(const Args& args) { return vec3(args.background); }

  static LS_SHARED void read(const Args& args, int left, int y, RgbaBlock* blocks) {
    read_stored<First>(args.layers, 0, left, y, blocks[0]);
    if constexpr (Second != NO_LAYER) read_stored<Second>(args.layers, 1, left, y, blocks[1]);
  }

  template <int Style>
  static LS_SHARED void read_stored(const ls_layers& layers, int index, int left, int y,
                                    RgbaBlock& block) {
    with_stored_style<Style>(layers.layer[index], [&](auto style) LS_INLINE {
      read_layer<decltype(style)::value, Plain>(layers.pyramid, layers.layer[index], left, y,
                                                block);
    });
  }
};

template <class Reader, int First, int Second, bool Plain = false>
void finish_rows(Simd simd, const typename Reader::Args& args, bool transparent, uint32_t* pixels,
                 int first, int end) {
  if constexpr (!Plain) {
    if (transparent)
      return simd.call(FinishRows<Reader, Encoder<First, Second, true>>{first, end}, &args, pixels);
  }
  const FinishRows<Reader, Encoder<First, Second, false>> rows{first, end};
  if constexpr (First == LS_STYLE_LIGHT) {
    simd.call_narrow(rows, FinishRows<Reader, avx2::LightEncoder<Second>>{first, end}, &args,
                     pixels);
  } else {
    simd.call(rows, &args, pixels);
  }
}

// Each band has whole pairs of rows, as YUV 4:2:0 needs.
template <class Work> void each_band(Pool& pool, int height, const Work& work) {
  constexpr int ROWS = 4;
  pool.run(ceil_div(height, ROWS),
           [&](int job, int) { work(job * ROWS, at_most((job + 1) * ROWS, height)); });
}

template <int First, int Second, bool Plain>
void finish_frame(Pool& pool, Simd simd, const ls_finish_args& args) {
  each_band(pool, args.layers.pyramid.level[0].height, [&](int first, int end) {
    finish_rows<LayerReader<First, Second, Plain>, First, Second, Plain>(
        simd, args, args.transparent, args.pixels, first, end);
    if (args.bytes) pack_rows(simd, packing_of(args), first, end);
  });
}

} // namespace ls
