// A raster is a layer that blends in sRGB, as capture viewers, browsers and design tools do. The
// compositor blends in linear light. So a raster holds its result over the background, in linear
// light, less the share of the background that the compositor will add.
#pragma once
#include "pixel.h"

namespace ls {

// sRGB ends at white. A photo's highlights above it are carried past a blend in linear light.
LS_SHARED Vec3 above_white(Vec3 colour) {
  return {at_least(colour.x - 1.0f, 0.0f), at_least(colour.y - 1.0f, 0.0f),
          at_least(colour.z - 1.0f, 0.0f)};
}

template <bool Precise> struct Backdrop {
  Vec3 srgb, linear;
  int transparent; // a bool would stop GCC from vectorising

  template <class T> static LS_SHARED T decoded(T value) {
    return Precise ? precise_linear(value) : linear_light(value);
  }

  LS_SHARED explicit Backdrop(const ls_backdrop& backdrop)
      : srgb(vec3(backdrop.srgb)), linear(decoded(srgb)), transparent(backdrop.transparent) {}

  // `own` is premultiplied sRGB. A transparent frame's alpha goes through the sRGB curve later.
  LS_SHARED Rgba raster_of(Vec3 own, float transmittance) const {
    float alpha = 1.0f - transmittance, curved = !ON_GPU || transparent ? decoded(alpha) : 0.0f;
    return {decoded(own + srgb * transmittance) - linear * transmittance,
            transparent ? curved : alpha};
  }

  // The inverse of raster_of: premultiplied sRGB, and its alpha.
  LS_SHARED Rgba in_srgb(Rgba raster) const {
    float alpha = transparent ? precise_srgb(raster.alpha) : raster.alpha;
    return {precise_srgb(raster.colour + linear * (1.0f - alpha)) - srgb * (1.0f - alpha), alpha};
  }

  // The same pixel of a raster, with a surface between it and the background.
  LS_SHARED Rgba rebased(Rgba raster, Rgba between) const {
    Rgba own = in_srgb(raster);
    Vec3 behind = photo_over(between, linear);
    Vec3 shown = precise_linear(own.colour + precise_srgb(behind) * (1.0f - own.alpha));
    shown = shown + above_white(behind) * linear_light(1.0f - own.alpha);
    return {shown - behind * (1.0f - raster.alpha), raster.alpha};
  }
};

struct RasterCells {
  float* origin;
  int cells, stride;

  LS_SHARED RasterCells(const ls_pyramid& pyramid, float* light)
      : origin(light + pyramid.level[0].origin), cells(pyramid.cells),
        stride(pyramid.level[0].stride) {}

  LS_SHARED float* at(int channel, int x, int y) const {
    return origin + (channel * cells + y * stride + x);
  }

  template <bool Accumulates> LS_SHARED void write(int x, int y, Rgba pixel, float share) const {
    const float values[] = {pixel.colour.x, pixel.colour.y, pixel.colour.z, pixel.alpha};
    LS_UNROLL
    for (int channel = 0; channel < 4; channel++) {
      float& cell = *at(channel, x, y);
      cell = Accumulates ? cell + values[channel] * share : values[channel] * share;
    }
  }
};

} // namespace ls
