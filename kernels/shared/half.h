// Sixteen-bit floats, as their bits.
#pragma once
#include "exact.h"

namespace ls {

LS_SHARED float from_half(uint16_t half) {
  uint32_t size = half & 0x7fffu, sign = uint32_t(half & 0x8000u) << 16;
  uint32_t normal = (size << 13) + ((size >= 0x7c00u ? 224u : 112u) << 23);
  return from_bits(sign | (size < 0x400u ? bits_of(float(size) * 0x1p-24f) : normal));
}

// To the nearest, with ties to even.
LS_SHARED uint16_t to_half(float value) {
  uint32_t size = bits_of(value) & 0x7fffffffu, sign = bits_of(value) >> 16 & 0x8000u;
  if (size > 0x7f800000u) return 0x7fffu;
  // Adding a half leaves just the bits that a subnormal keeps.
  uint32_t small = bits_of(from_bits(size) + 0.5f) - bits_of(0.5f);
  uint32_t normal = (size - (112u << 23) + 0xfffu + (size >> 13 & 1u)) >> 13;
  return uint16_t(sign | (size < 113u << 23 ? small : at_most(normal, 0x7c00u)));
}

} // namespace ls
