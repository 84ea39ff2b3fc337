// Takes blocks of pixels from layers to sRGB.
#pragma once
#include "../../shared/composite/run.h"

namespace ls {

constexpr int BLOCK = 64; // pixels
using RgbaBlock = RgbaRun<BLOCK / 2>;

// Each turn takes in one block and gives out the pixels of the block LAG turns earlier. The roots
// of one block then overlap the plain arithmetic of another.
template <int First, int Second, bool Transparent> struct Encoder {
  static constexpr int LAG = 2;
  RgbaBlock shown[4] = {}, roots[2] = {};

  LS_SHARED void take_turn(unsigned turn, const RgbaBlock* layers, Vec3 background, int left, int y,
                           uint32_t* pixels) {
    LS_VECTORISE
    for (int i = 0; i < BLOCK; i++) {
      Rgba first = layers[0].get<First == LS_STYLE_PHOTO>(i);
      Rgba second = Second == NO_LAYER ? Rgba{} : layers[1].get<Second == LS_STYLE_PHOTO>(i);
      shown[turn % 4].put<Transparent>(i, composite<First, Second>(first, second, background));
    }
    LS_VECTORISE
    for (int i = 0; i < BLOCK; i++) {
      roots[(turn + 1) % 2].put<Transparent>(i,
                                             roots_of(shown[(turn - 1) % 4].get<Transparent>(i)));
      pixels[i] = encode_pixel(shown[(turn - 2) % 4].get<Transparent>(i),
                               roots[turn % 2].get<Transparent>(i), Transparent, left + i, y);
    }
  }
};

} // namespace ls
