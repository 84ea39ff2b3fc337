// Four floats, such as a colour and its alpha. A CPU holds them in one vector, and a GPU does the
// same arithmetic on each in turn.
#pragma once
#include "../exact.h"

namespace ls {

#ifdef __CUDACC__
struct Lanes {
  float lane[4];

  LS_SHARED float operator[](int i) const { return lane[i]; }
  LS_SHARED Lanes operator*(float by) const { return *this * Lanes{by, by, by, by}; }
  LS_SHARED Lanes operator*(Lanes b) const {
    return {lane[0] * b[0], lane[1] * b[1], lane[2] * b[2], lane[3] * b[3]};
  }
  LS_SHARED Lanes operator+(Lanes b) const {
    return {lane[0] + b[0], lane[1] + b[1], lane[2] + b[2], lane[3] + b[3]};
  }
};

// From four words of 16 bits.
LS_SHARED Lanes lanes_of(const uint64_t* texel) {
  uint32_t low = uint32_t(*texel), high = uint32_t(*texel >> 32);
  return {float(low & 0xffff), float(low >> 16), float(high & 0xffff), float(high >> 16)};
}

// The sum over a square of 4 by 4 texels.
LS_SHARED Lanes weighted_texels(const uint64_t* texel, int stride, Lanes across,
                                const float* down) {
  auto column = [&](int x) {
    auto tap = [&](int y) { return lanes_of(texel + y * stride + x) * down[y]; };
    return ((tap(0) + tap(1)) + (tap(2) + tap(3))) * across[x];
  };
  return (column(0) + column(1)) + (column(2) + column(3));
}
#else
using Lanes = float __attribute__((vector_size(16)));

LS_SHARED Lanes lanes_of(const uint64_t* texel) {
  auto word = [&](int i) { return float(int32_t(*texel >> 16 * i & 0xffff)); };
  return Lanes{word(0), word(1), word(2), word(3)};
}

// A row of four texels is one vector of words, each of which holds two channels.
LS_SHARED Lanes weighted_texels(const uint64_t* texel, int stride, Lanes across,
                                const float* down) {
  using Words = uint32_t __attribute__((vector_size(32)));
  using Signed = int32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  Floats even[4], odd[4];
  LS_UNROLL
  for (int y = 0; y < 4; y++) {
    Words row;
    memcpy(&row, texel + y * stride, sizeof row);
    even[y] = __builtin_convertvector(Signed(row & 0xffff), Floats) * down[y];
    odd[y] = __builtin_convertvector(Signed(row >> 16), Floats) * down[y];
  }
  const Floats by = __builtin_shufflevector(across, across, 0, 0, 1, 1, 2, 2, 3, 3);
  const Floats a = ((even[0] + even[1]) + (even[2] + even[3])) * by,
               b = ((odd[0] + odd[1]) + (odd[2] + odd[3])) * by;
  const Floats pairs = __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13) +
                       __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
  return __builtin_shufflevector(pairs, pairs, 0, 1, 2, 3) +
         __builtin_shufflevector(pairs, pairs, 4, 5, 6, 7);
}
#endif

} // namespace ls
