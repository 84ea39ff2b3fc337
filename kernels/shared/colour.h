// Between linear light and sRGB, and sRGB to BT.709 YUV.
#pragma once
#include "exact.h"

namespace ls {

constexpr float SRGB_KNEE = 0.0031308f; // in linear light. The curve is straight below it
constexpr float SRGB_SLOPE = 12.92f * 255.0f, LEAST_ROOTED = 0.003f;

template <int Power>
constexpr float SRGB_TERM = Power == 0   ? -15.678196f
                            : Power == 1 ? 41.690895f
                            : Power == 2 ? 318.6953f
                            : Power == 3 ? -144.68596f
                            : Power == 4 ? 71.649025f
                                         : -16.672417f;

// The darkest levels do not use it.
LS_SHARED float fourth_root(float linear) {
  return bounded_sqrt(bounded_sqrt(clamp(linear, LEAST_ROOTED, 1.0f)));
}

// From 0..1 to 0..255, within 0.01 of a level: a polynomial in `s`, the fourth root.
LS_SHARED float srgb_level(float linear, float s) {
  float bounded = saturate(linear);
  float curve = SRGB_TERM<3> + s * (SRGB_TERM<4> + s * SRGB_TERM<5>);
  curve = SRGB_TERM<0> + s * (SRGB_TERM<1> + s * (SRGB_TERM<2> + s * curve));
  return bounded < SRGB_KNEE ? bounded * SRGB_SLOPE : curve;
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

// A component of YUV in limited range, as a weighted sum in fixed point.
template <int Red, int Green, int Blue, int Offset, int Shift> struct YuvComponent {
  static constexpr int RED = Red, GREEN = Green, BLUE = Blue, SHIFT = Shift;
  static constexpr int BIAS = (2 * Offset + 1) << (Shift - 1); // which also rounds

  static LS_SHARED uint8_t of(int32_t red, int32_t green, int32_t blue) {
    return uint8_t((RED * red + GREEN * green + BLUE * blue + BIAS) >> SHIFT);
  }
};

// Chroma takes the sum of four pixels.
using Luma709 = YuvComponent<11966, 40254, 4064, 16, 16>;
using BlueChroma709 = YuvComponent<-6596, -22188, 28784, 128, 18>;
using RedChroma709 = YuvComponent<28784, -26145, -2639, 128, 18>;

} // namespace ls
