// The planes that layers are composited into, and the pixels that they become.
#pragma once
#include "raster.h"

namespace ls {

struct CompositePixel {
  Rgba surface;
  Vec3 light;
};

// Its coordinates are the frame's.
struct CompositePlanes {
  float* planes;
  int width, area, first;

  LS_SHARED explicit CompositePlanes(const ls_composite& composite)
      : CompositePlanes(composite.planes, composite.rect) {}

  LS_SHARED CompositePlanes(const float* planes, const ls_rect& rect)
      : planes(const_cast<float*>(planes)), width(rect.width), area(rect.width * rect.height),
        first(rect.top * rect.width + rect.left) {}

  LS_SHARED float* at(int plane, int x, int y) const {
    return planes + (plane * area + y * width + x - first);
  }

  LS_SHARED Rgba surface(int x, int y) const {
    return {load_planes(at(LS_SURFACE, x, y), area, 0), *at(LS_ALPHA, x, y)};
  }

  LS_SHARED Vec3 light(int x, int y) const { return load_planes(at(LS_LIGHT, x, y), area, 0); }
  LS_SHARED CompositePixel get(int x, int y) const { return {surface(x, y), light(x, y)}; }

  LS_SHARED void put_light(int x, int y, Vec3 light) const {
    store_planes(at(LS_LIGHT, x, y), area, 0, light);
  }

  LS_SHARED void put(int x, int y, CompositePixel pixel) const {
    store_planes(at(LS_SURFACE, x, y), area, 0, pixel.surface.colour);
    *at(LS_ALPHA, x, y) = pixel.surface.alpha;
    put_light(x, y, pixel.light);
  }
};

// In linear light, after the background and the tone curve.
LS_SHARED Rgba shown_of(CompositePixel pixel, Vec3 background) {
  return {light_over(pixel.light, photo_over(pixel.surface, background)), pixel.surface.alpha};
}

LS_SHARED uint32_t encode_shown(Rgba shown, int transparent, int x, int y) {
  return encode_pixel(shown, roots_of(shown), true, x, y) | (transparent ? 0u : 255u << 24);
}

// Blends premultiplied sRGB over what the pixel shows. Its light is dimmed to fit under the result,
// and the surface makes up the rest.
template <bool Transparent>
LS_SHARED CompositePixel painted(CompositePixel pixel, Vec3 own, float alpha,
                                 const Backdrop<true>& backdrop) {
  Rgba shown = shown_of(pixel, backdrop.linear);
  float left = 1.0f - alpha;
  Vec3 wanted = precise_linear(own + precise_srgb(shown.colour) * left);
  wanted = wanted + above_white(shown.colour) * linear_light(left);
  Vec3 light = pixel.light * (square(left) / (1.0f + 3.0f * sqrtf(alpha) * largest(pixel.light)));
  Vec3 toned = tone_curve(light);
  auto under = [](float whole, float over) {
    return (whole - over) / at_least(1.0f - over, 1e-4f);
  };
  float covered = Transparent ? precise_linear(alpha + precise_srgb(shown.alpha) * left)
                              : alpha + shown.alpha * left;
  Vec3 surface = {under(wanted.x, toned.x), under(wanted.y, toned.y), under(wanted.z, toned.z)};
  return {{surface - backdrop.linear * (1.0f - covered), covered}, light};
}

LS_SHARED CompositePixel painted(CompositePixel pixel, Vec3 own, float alpha,
                                 const Backdrop<true>& backdrop) {
  return backdrop.transparent ? painted<true>(pixel, own, alpha, backdrop)
                              : painted<false>(pixel, own, alpha, backdrop);
}

struct ClearFloats {
  float* values;

  LS_SHARED void operator()(int index) const { values[index] = 0.0f; }
};

struct Develop {
  ls_develop_args args;

  LS_SHARED void operator()(int column, int row) const {
    int x = args.composite.rect.left + column, y = args.composite.rect.top + row;
    Rgba shown = shown_of(CompositePlanes(args.composite).get(x, y), vec3(args.background));
    args.pixels[y * args.stride + x] = encode_shown(shown, args.transparent, x, y);
  }
};

} // namespace ls
