// Measures of sRGB colours from 0 to 1.
#pragma once
#include "../exact.h"

namespace ls {

LS_SHARED float lightness(Vec3 colour) { return dot(colour, {0.3f, 0.55f, 0.15f}); }

// Half of it is the strongest channel, so that a deep red or blue counts as bright.
LS_SHARED float luma_of(Vec3 colour) {
  return 0.5f * (dot(colour, {0.2126f, 0.7152f, 0.0722f}) + largest(colour));
}

LS_SHARED float difference2(Vec3 a, Vec3 b) {
  Vec3 d = a - b;
  return square(lightness(d)) + square(d.x - d.y) + square(0.4f * (d.x + d.y) - 0.8f * d.z);
}

// 1 for equal colours, and 1/4 for those that are `tolerance` apart.
LS_SHARED float likeness(Vec3 a, Vec3 b, float tolerance) {
  return 1.0f / square(1.0f + difference2(a, b) * (1.0f / square(tolerance)));
}

// Skin of every tone lies in a narrow band of hues, and is neither grey nor vivid.
LS_SHARED float skin_in(Vec3 colour) {
  float chroma = colour.x - at_most(colour.y, colour.z),
        hue = (colour.y - colour.z) / at_least(chroma, 1.0e-3f);
  float saturation = chroma / at_least(colour.x, 1.0e-3f);
  return smoothstep(0.42f, 0.25f, fabsf(hue - 0.3f)) * smoothstep(0.07f, 0.16f, saturation) *
         smoothstep(0.75f, 0.6f, saturation) * smoothstep(0.15f, 0.3f, colour.x);
}

} // namespace ls
