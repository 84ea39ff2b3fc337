// Between linear light and sRGB, and sRGB to BT.709 YUV.
#pragma once
#include "exact.h"

namespace ls {

constexpr float SRGB_KNEE = 0.0031308f; // in linear light. The curve is straight below it

// The darkest levels do not use it.
LS_SHARED float fourth_root(float linear) {
  return bounded_sqrt(bounded_sqrt(clamp(linear, 0.003f, 1.0f)));
}

// From 0..1 to 0..255, within 0.01 of a level: a polynomial in `s`, the fourth root.
LS_SHARED float srgb_level(float linear, float s) {
  float bounded = saturate(linear);
  float curve =
      -15.678196f +
      s * (41.690895f + s * (318.6953f + s * (-144.68596f + s * (71.649025f + s * -16.672417f))));
  return bounded < SRGB_KNEE ? bounded * (12.92f * 255.0f) : curve;
}

LS_SHARED float srgb_level(float linear) { return srgb_level(linear, fourth_root(linear)); }

// From 0..1 to 0..1, within 0.002 of a level: the power 2.4 as a square times a root's polynomial.
LS_SHARED float linear_light(float srgb) {
  float bounded = saturate(srgb), base = (bounded + 0.055f) * (1.0f / 1.055f),
        s = bounded_sqrt(base);
  float curve = base * base *
                (0.037265674f +
                 s * (1.3224621f + s * (-0.75370846f +
                                        s * (0.6785891f + s * (-0.37261439f + s * 0.088009887f)))));
  return bounded <= 0.04045f ? bounded * (1.0f / 12.92f) : curve;
}

LS_SHARED Vec3 linear_light(Vec3 srgb) {
  return {linear_light(srgb.x), linear_light(srgb.y), linear_light(srgb.z)};
}

// These two are good to 16 bits, after a step of Newton's method on y^12 = x^5. Both are 0..1.
LS_SHARED float precise_srgb(float linear) {
  float x = clamp(linear, SRGB_KNEE, 1.0f), y = (srgb_level(x) * (1.0f / 255.0f) + 0.055f) / 1.055f;
  float y4 = square(square(y)), ratio = square(square(x)) * x / (square(y4) * y4);
  float curve = y * (11.0f + ratio) * (1.055f / 12.0f) - 0.055f;
  return linear < SRGB_KNEE ? at_least(linear, 0.0f) * 12.92f : at_most(curve, 1.0f);
}

LS_SHARED float precise_linear(float srgb) {
  float bounded = clamp(srgb, 0.04045f, 1.0f), x = linear_light(bounded);
  float y4 = square(square((bounded + 0.055f) / 1.055f));
  float curve = x * (4.0f + square(y4) * y4 / (square(square(x)) * x)) * 0.2f;
  return srgb <= 0.04045f ? at_least(srgb, 0.0f) / 12.92f : srgb >= 1.0f ? 1.0f : curve;
}

LS_SHARED Vec3 precise_srgb(Vec3 linear) {
  return {precise_srgb(linear.x), precise_srgb(linear.y), precise_srgb(linear.z)};
}

LS_SHARED Vec3 precise_linear(Vec3 srgb) {
  return {precise_linear(srgb.x), precise_linear(srgb.y), precise_linear(srgb.z)};
}

// Limited range, in 16-bit fixed point. Chroma takes the sum of four pixels.
LS_SHARED uint8_t luma_709(int32_t red, int32_t green, int32_t blue) {
  return uint8_t((11966 * red + 40254 * green + 4064 * blue + (16 << 16) + (1 << 15)) >> 16);
}

LS_SHARED uint8_t blue_chroma_709(int32_t red, int32_t green, int32_t blue) {
  return uint8_t((-6596 * red - 22188 * green + 28784 * blue + (128 << 18) + (1 << 17)) >> 18);
}

LS_SHARED uint8_t red_chroma_709(int32_t red, int32_t green, int32_t blue) {
  return uint8_t((28784 * red - 26145 * green - 2639 * blue + (128 << 18) + (1 << 17)) >> 18);
}

} // namespace ls
