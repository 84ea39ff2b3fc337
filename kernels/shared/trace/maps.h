// The tracer's maps: a fixed grid over the picture, whatever its resolution.
#pragma once
#include "picture.h"

namespace ls {

struct Maps : ls_maps {
  LS_SHARED Maps(const ls_maps& maps) : ls_maps(maps) {}
  LS_SHARED uint16_t* plane(int name) const { return cells + name * width * height; }
  LS_SHARED Map operator[](int name) const { return {plane(name), width, height}; }
  LS_SHARED uint32_t raw(int name, int x, int y) const { return plane(name)[y * width + x]; }
  LS_SHARED float u(int x) const { return (float(x) + 0.5f) / float(width); }
  LS_SHARED float v(int y) const { return (float(y) + 0.5f) / float(height); }
  LS_SHARED int blocks_across() const { return ceil_div(width, LS_BLOCK); }
  LS_SHARED int blocks_down() const { return ceil_div(height, LS_BLOCK); }

  LS_SHARED void store(int name, int x, int y, float value) const {
    plane(name)[y * width + x] = uint16_t(round_within(value * 65535.0f, 65535.0f));
  }

  // From three planes in a row.
  LS_SHARED Vec3 colour(int first, int x, int y) const {
    return {(*this)[first].at(x, y), (*this)[first + 1].at(x, y), (*this)[first + 2].at(x, y)};
  }

  LS_SHARED void store_colour(int first, int x, int y, Vec3 value) const {
    store(first, x, y, value.x);
    store(first + 1, x, y, value.y);
    store(first + 2, x, y, value.z);
  }

  // 0 at the centre of the picture and 1 at the middle of each side.
  LS_SHARED float off_centre2(int x, int y) const {
    return square(2.0f * u(x) - 1.0f) + square(2.0f * v(y) - 1.0f);
  }
};

// A box blur along one axis. Each call slides a running sum over one stretch of one line.
struct BoxBlur {
  static constexpr int STRETCH = 32;
  const uint16_t* from;
  uint16_t* to;
  int length, step, line_step, radius;

  LS_SHARED void operator()(int line, int stretch) const {
    const uint16_t* source = from + line * line_step;
    int first = stretch * STRETCH, last = length - 1;
    uint32_t sum = 0, taps = uint32_t(2 * radius + 1);
    for (int i = first - radius; i < first + radius; i++) sum += source[clamp(i, 0, last) * step];
    for (int i = first; i < at_most(first + STRETCH, length); i++) {
      sum += source[at_most(i + radius, last) * step];
      to[line * line_step + i * step] = uint16_t((sum + taps / 2) / taps);
      sum -= source[at_least(i - radius, 0) * step];
    }
  }
};

// `from` and `to` may be the same map.
template <class Device>
void box_blur(Device& device, Maps maps, int from, int to, int across, int down) {
  uint16_t* between = maps.plane(LS_MAP_BLURRING);
  device.each(maps.height, ceil_div(maps.width, BoxBlur::STRETCH),
              BoxBlur{maps.plane(from), between, maps.width, 1, maps.width, across});
  device.each(maps.width, ceil_div(maps.height, BoxBlur::STRETCH),
              BoxBlur{between, maps.plane(to), maps.height, maps.width, 1, down});
}

template <class Device> void soft_blur(Device& device, Maps maps, int from, int to, int radius) {
  box_blur(device, maps, from, to, radius, radius);
  box_blur(device, maps, to, to, radius, radius);
}

} // namespace ls
