// Textures and surfaces. A kernel is compiled for the formats of its launch, which host.py gives in
// LS_FORMATS, so the checks of types cost nothing. A handle is an index into them.
#pragma once
#include "maths.h"
#include "threads.h"

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace ls_host {

enum Fault { NONE, OUTSIDE, MISALIGNED, WRONG_TYPE, WRONG_HANDLE };

struct Format {
  int size;       // of a pixel, in bytes
  int lane, real; // a lane's bytes, and whether it is a float
  int is_surface;
  int fills_area; // it has the size of the launch's area
};

// The last one stands for any number that is no handle.
constexpr Format FORMATS[] = {LS_FORMATS{}};
constexpr int IMAGE_COUNT = sizeof FORMATS / sizeof(Format) - 1;
constexpr unsigned long long FIRST_HANDLE = 1ull << 40;

struct Image {
  char* rows;
  int width, height;
  int fault; // out. A GPU would stop, or give nonsense
};

static thread_local Image images[IMAGE_COUNT + 1];

inline int index_of(unsigned long long handle) {
  return int(min(handle - FIRST_HANDLE, 1ull * IMAGE_COUNT));
}

template <class T> auto first_lane(T pixel, int) -> decltype(pixel.x);
template <class T> T first_lane(T pixel, long);

// Four bytes move as one word, which a compiler can vectorise.
template <class T> T load(const T* place) { return *place; }
template <class T> void store(T* place, T pixel) { *place = pixel; }

inline uchar4 load(const uchar4* place) {
  const unsigned word = *reinterpret_cast<const unsigned*>(place);
  return make_uchar4(word, word >> 8, word >> 16, word >> 24);
}

inline void store(uchar4* place, uchar4 pixel) {
  *reinterpret_cast<unsigned*>(place) =
      pixel.x | pixel.y << 8 | pixel.z << 16 | unsigned(pixel.w) << 24;
}

// The pixel nearest to a texture's coordinate. Where that is the thread's own, the compiler sees
// that the first test holds, and drops the rest.
inline int nearest(int at, int side, bool has_own, int own) {
  return has_own && at == own ? own : max(min(at, side - 1), 0);
}

inline int nearest(unsigned at, int side, bool has_own, int own) {
  return has_own && int(at) == own ? own : int(min(at, unsigned(side - 1)));
}

template <class Real> int nearest(Real given, int side, bool has_own, int own) {
  const float at = float(given);
  if (has_own && same_bits<int>(at) == same_bits<int>(float(own) + 0.5f)) return own;
  const float positive = at > 0.0f ? at : 0.0f, last = float(side - 1);
  return int(positive < last ? positive : last);
}

// Calls `use` with the pixel's address, unless there is nothing to read or write.
template <class T, class Use>
void on_surface(cudaSurfaceObject_t surface, int x, int y, int boundary, Use use) {
  const int index = index_of(surface);
  const Format format = FORMATS[index];
  // A surface holds plain bytes, but taking uchar4 for float4, or the reverse, is surely a slip.
  const bool of_bytes = sizeof(first_lane(T{}, 0)) == 1;
  if (format.size && sizeof(T) != format.size && of_bytes != (format.lane == 1)) {
    images[index].fault = WRONG_TYPE;
    return;
  }
  if (!format.is_surface) {
    images[index].fault = WRONG_HANDLE;
    return;
  }
  const int row = images[index].width * format.size, last = row - int(sizeof(T));
  if (is_inside && format.fills_area && sizeof(T) == format.size && x == int(own_x * sizeof(T)) &&
      y == own_y)
    return use(reinterpret_cast<T*>(images[index].rows + long(own_y) * row) + own_x);
  if (boundary == cudaBoundaryModeClamp) {
    x = max(min(x, last), 0);
    y = max(min(y, images[index].height - 1), 0);
  }
  if (x % int(sizeof(T))) {
    images[index].fault = MISALIGNED;
  } else if (x >= 0 && x <= last && y >= 0 && y < images[index].height) {
    use(reinterpret_cast<T*>(images[index].rows + (long(y) * row + x)));
  } else if (boundary != cudaBoundaryModeZero) {
    images[index].fault = OUTSIDE;
  }
}

// Coordinates are in pixels. It takes the nearest, and clamps at the edges.
template <class T, class X, class Y> T texel(cudaTextureObject_t texture, X x, Y y) {
  using Lane = decltype(first_lane(T{}, 0));
  constexpr bool REAL = Lane(0.5) != 0;
  const int index = index_of(texture);
  const Format format = FORMATS[index];
  const bool is_texture = format.size && !format.is_surface;
  if (!is_texture || format.lane != sizeof(Lane) || format.real != REAL) {
    images[index].fault = is_texture ? WRONG_TYPE : WRONG_HANDLE;
    return T{};
  }
  const bool has_own = is_inside && format.fills_area;
  const int width = images[index].width, height = images[index].height;
  const long row = nearest(y, height, has_own, own_y);
  const char* start = images[index].rows + row * width * format.size;
  const int column = nearest(x, width, has_own, own_x);
  if (format.size == sizeof(T)) return load(reinterpret_cast<const T*>(start) + column);
  // With more or fewer lanes than the texture has.
  T some{};
  memcpy(&some, start + column * format.size, min(sizeof some, format.size));
  return some;
}

} // namespace ls_host

template <class T, class X, class Y> T tex2D(cudaTextureObject_t texture, X x, Y y) {
  return ls_host::texel<T>(texture, x, y);
}

template <class T, class X, class Y> void tex2D(T* out, cudaTextureObject_t texture, X x, Y y) {
  *out = tex2D<T>(texture, x, y);
}

template <class T>
T surf2Dread(cudaSurfaceObject_t surface, int x, int y, int boundary = cudaBoundaryModeTrap) {
  T pixel{};
  ls_host::on_surface<T>(surface, x, y, boundary,
                         [&](const T* place) { pixel = ls_host::load(place); });
  return pixel;
}

template <class T>
void surf2Dread(T* out, cudaSurfaceObject_t surface, int x, int y,
                int boundary = cudaBoundaryModeTrap) {
  *out = surf2Dread<T>(surface, x, y, boundary);
}

template <class T>
void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x, int y,
                 int boundary = cudaBoundaryModeTrap) {
  ls_host::on_surface<T>(surface, x, y, boundary, [&](T* place) { ls_host::store(place, value); });
}
