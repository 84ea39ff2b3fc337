// Textures and surfaces. A handle is the address of an Image, which host.py mirrors.
#pragma once
#include "maths.h"

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace ls_host {

enum Fault { NONE, OUTSIDE, MISALIGNED, WRONG_TYPE, WRONG_HANDLE };

struct Image {
  char* rows;
  int width, height, size; // of a pixel, in bytes
  int lane, real;          // a lane's bytes, and whether it is a float
  int is_surface;
  int fault; // out. A GPU would stop, or give nonsense
};

inline void note(Image& image, Fault fault) {
  __atomic_store_n(&image.fault, fault, __ATOMIC_RELAXED);
}

template <class T> auto first_lane(T pixel, int) -> decltype(pixel.x);
template <class T> T first_lane(T pixel, long);

// With more or fewer lanes than the texture has.
template <class T>
__attribute__((noinline)) T read_some(Image& image, const char* pixel, bool fits) {
  T some{};
  if (fits && !image.is_surface) {
    memcpy(&some, pixel, min(sizeof some, image.size));
  } else {
    note(image, image.is_surface ? WRONG_HANDLE : WRONG_TYPE);
  }
  return some;
}

// Null where there is nothing to read or write.
template <class T> T* on_surface(cudaSurfaceObject_t surface, int x, int y, int boundary) {
  Image& image = *reinterpret_cast<Image*>(surface);
  int row = image.width * image.size, last = row - int(sizeof(T));
  if (boundary == cudaBoundaryModeClamp) {
    x = max(min(x, last), 0);
    y = max(min(y, image.height - 1), 0);
  }
  // A surface holds plain bytes, but taking uchar4 for float4, or the reverse, is surely a slip.
  bool of_bytes = sizeof(first_lane(T{}, 0)) == 1;
  if (sizeof(T) != image.size && of_bytes != (image.lane == 1)) {
    note(image, WRONG_TYPE);
  } else if (!image.is_surface || x % int(sizeof(T))) {
    note(image, image.is_surface ? MISALIGNED : WRONG_HANDLE);
  } else if (x >= 0 && x <= last && y >= 0 && y < image.height) {
    return reinterpret_cast<T*>(image.rows + (long(y) * row + x));
  } else if (boundary != cudaBoundaryModeZero) {
    note(image, OUTSIDE);
  }
  return nullptr;
}

} // namespace ls_host

// Coordinates are in pixels. It takes the nearest, and clamps at the edges.
template <class T> T tex2D(cudaTextureObject_t texture, float x, float y) {
  using Lane = decltype(ls_host::first_lane(T{}, 0));
  constexpr bool REAL = Lane(0.5) != 0;
  ls_host::Image& image = *reinterpret_cast<ls_host::Image*>(texture);
  auto within = [](float at, int side) {
    return at > 0.0f ? at < float(side) ? int(at) : side - 1 : 0;
  };
  const char* pixel =
      image.rows +
      (long(within(y, image.height)) * image.width + within(x, image.width)) * image.size;
  bool fits = image.lane == sizeof(Lane) && image.real == REAL;
  if (fits && image.size == sizeof(T) && !image.is_surface)
    return *reinterpret_cast<const T*>(pixel);
  return ls_host::read_some<T>(image, pixel, fits);
}

template <class T> void tex2D(T* out, cudaTextureObject_t texture, float x, float y) {
  *out = tex2D<T>(texture, x, y);
}

template <class T>
T surf2Dread(cudaSurfaceObject_t surface, int x, int y, int boundary = cudaBoundaryModeTrap) {
  T* pixel = ls_host::on_surface<T>(surface, x, y, boundary);
  return pixel ? *pixel : T{};
}

template <class T>
void surf2Dread(T* out, cudaSurfaceObject_t surface, int x, int y,
                int boundary = cudaBoundaryModeTrap) {
  *out = surf2Dread<T>(surface, x, y, boundary);
}

template <class T>
void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x, int y,
                 int boundary = cudaBoundaryModeTrap) {
  if (T* pixel = ls_host::on_surface<T>(surface, x, y, boundary)) *pixel = value;
}
