// The tracer's maps: a fixed grid over the picture, whatever its resolution.
#pragma once
#include "picture.h"

namespace ls {

// The further planes of the coarse maps.
enum {
  PAPER_MAP = LS_MAPS,            // three planes: the colours without thin dark marks
  EXPECTED_MAP = PAPER_MAP + 3,   // three planes: the colour that the backdrop would have here
  FOREIGN_MAP = EXPECTED_MAP + 3, // how unlike any plain part of the border it is
  COST_MAP,                       // of the backdrop's way through it
  ZONE_MAP,                       // the backdrop, with the marks on it and what they enclose
  FRINGE_MAP,                     // that zone, a little wider
  STRUCTURE_MAP, // how much there is to see around here within that zone, such as clouds
  MARK_MAP,      // the lightness of its darkest part, and later the strength of that as a mark
  SALIENCE_MAP,
  SKIN_MAP, // the share of what is around here that has its colour
  FACE_MAP, // the same, where the border has no such colour
  BASE_MAP, // the brightness of the subject around here
  RISE_MAP, // nearness less its mean to the left and right. A figure has some, and a floor has none
  COARSE_MAPS
};

static_assert(int(COARSE_MAPS) <= int(LS_COARSE_MAPS));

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

  LS_SHARED float between(int name, float u, float v) const {
    return corners_at((*this)[name], u, v).blended;
  }

  // From three planes in a row.
  LS_SHARED Vec3 colour(int first, int x, int y) const {
    return {(*this)[first].at(x, y), (*this)[first + 1].at(x, y), (*this)[first + 2].at(x, y)};
  }

  LS_SHARED Vec3 colour_between(int first, float u, float v) const {
    return {between(first, u, v), between(first + 1, u, v), between(first + 2, u, v)};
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

// Of sRGB colours from 0 to 1.
LS_SHARED float lightness(Vec3 colour) { return dot(colour, {0.3f, 0.55f, 0.15f}); }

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

// The greatest, or the least, of some evenly spaced cells along one axis.
struct RankFilter {
  Maps maps;
  int from, to, across, down, taps;
  uint32_t flip; // all ones for the least

  LS_SHARED void operator()(int x, int y) const {
    uint32_t most = 0;
    for (int tap = -taps; tap <= taps; tap++) {
      most = at_least(most, flip ^ maps.raw(from, clamp(x + tap * across, 0, maps.width - 1),
                                            clamp(y + tap * down, 0, maps.height - 1)));
    }
    maps.plane(to)[y * maps.width + x] = uint16_t(flip ^ most);
  }
};

template <class Device>
void dilate(Device& device, Maps maps, int from, int to, int taps, int stride = 1,
            uint32_t flip = 0) {
  device.each(maps.width, maps.height,
              RankFilter{maps, from, LS_MAP_BLURRING, stride, 0, taps, flip});
  device.each(maps.width, maps.height,
              RankFilter{maps, LS_MAP_BLURRING, to, 0, stride, taps, flip});
}

template <class Device> void erode(Device& device, Maps maps, int from, int to, int taps) {
  dilate(device, maps, from, to, taps, 1, 0xffff);
}

} // namespace ls
