// The images that effects take and give: a composite as one linear image and back, and one image
// as another. With no effect between, they give ls_finish's pixels.
#pragma once
#include "../half.h"
#include "composite.h"

namespace ls {

struct alignas(16) Floats {
  float red, green, blue, alpha;
};

LS_SHARED Floats floats_of(Rgba pixel) {
  return {pixel.colour.x, pixel.colour.y, pixel.colour.z, pixel.alpha};
}

#ifdef __CUDA_ARCH__
template <int Size> struct Words;
template <> struct Words<4> {
  using Type = uint32_t;
};
template <> struct Words<8> {
  using Type = uint2;
};
template <> struct Words<16> {
  using Type = uint4;
};
#endif

template <class Pixel> LS_SHARED Pixel load(const ls_image& image, int x, int y) {
#ifdef __CUDA_ARCH__
  if (image.surface) {
    auto words =
        surf2Dread<typename Words<sizeof(Pixel)>::Type>(image.surface, x * sizeof(Pixel), y);
    Pixel pixel;
    memcpy(&pixel, &words, sizeof pixel);
    return pixel;
  }
#endif
  return static_cast<const Pixel*>(image.rows)[y * image.stride + x];
}

template <class Pixel> LS_SHARED void store(const ls_image& image, int x, int y, Pixel pixel) {
#ifdef __CUDA_ARCH__
  if (image.surface) {
    typename Words<sizeof(Pixel)>::Type words;
    memcpy(&words, &pixel, sizeof words);
    return surf2Dwrite(words, image.surface, x * sizeof(Pixel), y);
  }
#endif
  static_cast<Pixel*>(image.rows)[y * image.stride + x] = pixel;
}

struct Combine {
  ls_combine_args args;

  LS_SHARED void operator()(int x, int y) const {
    CompositePixel pixel = CompositePlanes(args.composite).get(x, y);
    store(args.image, x, y, floats_of({pixel.surface.colour + pixel.light, pixel.surface.alpha}));
  }
};

// What the effects changed goes to the surface and to the light, in proportion to each.
struct Split {
  ls_combine_args args;

  LS_SHARED float surface_of(float changed, float surface, float light, float alpha) const {
    if (!args.has_light || !args.has_surface) return args.has_surface ? changed : 0.0f;
    float whole = fabsf(surface) + light;
    return surface +
           (changed - (surface + light)) * (whole > 0.0f ? fabsf(surface) / whole : alpha);
  }

  LS_SHARED void operator()(int x, int y) const {
    const CompositePlanes planes(args.composite);
    const auto [old, light] = planes.get(x, y);
    Floats pixel = load<Floats>(args.image, x, y);
    Vec3 surface = {surface_of(pixel.red, old.colour.x, light.x, old.alpha),
                    surface_of(pixel.green, old.colour.y, light.y, old.alpha),
                    surface_of(pixel.blue, old.colour.z, light.z, old.alpha)};
    planes.put(x, y,
               {{surface, args.has_surface ? saturate(pixel.alpha) : 0.0f},
                Vec3{pixel.red, pixel.green, pixel.blue} - surface});
  }
};

template <class Pixel> struct Copy {
  ls_convert_args args;

  LS_SHARED void operator()(int x, int y) const {
    store(args.target, x, y, load<Pixel>(args.source, x, y));
  }
};

template <class Pixel> struct Clear {
  ls_image target;

  LS_SHARED void operator()(int x, int y) const { store(target, x, y, Pixel{}); }
};

template <class Packer> struct PackImage {
  ls_image source;
  bool clears;
  Packer packer;

  LS_SHARED void operator()(int column, int row) const {
    constexpr int SIDE = Packer::SIDE;
    auto* pixels = const_cast<uint32_t*>(packer.args.pixels);
    int stride = packer.args.width + (packer.args.width & 1);
    LS_UNROLL
    for (int corner = 0; corner < SIDE * SIDE; corner++) {
      int x = SIDE * column + corner % SIDE, y = SIDE * row + corner / SIDE;
      pixels[y * stride + x] = load<uint32_t>(source, x, y);
      if (clears) store(source, x, y, 0u);
    }
    packer(column, row);
  }
};

// From halves or floats, to floats or bytes. A float of 1 is a byte of 255.
struct Convert {
  ls_convert_args args;

  LS_SHARED Floats read(int x, int y) const {
    if (args.source.format == LS_FLOATS) return load<Floats>(args.source, x, y);
    uint64_t halves = load<uint64_t>(args.source, x, y);
    auto lane = [&](int index) { return from_half(uint16_t(halves >> 16 * index)); };
    return {lane(0), lane(1), lane(2), lane(3)};
  }

  LS_SHARED void operator()(int x, int y) const {
    Floats pixel = read(x, y);
    if (args.target.format == LS_FLOATS) return store(args.target, x, y, pixel);
    auto level = [](float value) { return uint32_t(round_within(value * 255.0f, 255.0f)); };
    store(args.target, x, y,
          level(pixel.red) | level(pixel.green) << 8 | level(pixel.blue) << 16 |
              level(pixel.alpha) << 24);
  }
};

} // namespace ls
