// The tracer's maps: a fixed grid over the picture, whatever its resolution.
#pragma once
#include "../batch.h"
#include "colours.h"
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

// 0 at the centre of the picture and 1 at the middle of each side.
LS_SHARED float off_centre2(float u, float v) {
  return square(2.0f * u - 1.0f) + square(2.0f * v - 1.0f);
}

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

  // For a batch: N cells of a row, from 0 to 1.
  template <int N> LS_SHARED void read_run(int name, int first, int y, float* values) const {
    uint16_t spare[N];
    const uint16_t* run =
        run_at<N>(plane(name) + clamp(y, 0, height - 1) * width, width, first, spare);
    LS_EACH_LANE(i) values[i] = float(run[i]) * (1.0f / 65535.0f);
  }

  template <int N>
  LS_SHARED void store_run(int name, int first, int count, int y, const float* values) const {
    uint16_t run[N];
    each_lane<N>([&](int i) { run[i] = uint16_t(round_within(values[i] * 65535.0f, 65535.0f)); });
    write_run<N>(plane(name) + y * width + first, count, run);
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

  LS_SHARED float off_centre2(int x, int y) const { return ls::off_centre2(u(x), v(y)); }
};

// A batch's cells of one map, with those around them.
template <int N> struct Neighbours {
  uint16_t spare[3][N + 2];
  const uint16_t* rows[3];

  LS_SHARED Neighbours(const Maps& maps, int name, int first, int y) {
    LS_UNROLL
    for (int row = 0; row < 3; row++) {
      const uint16_t* cells =
          maps.plane(name) + clamp(y + row - 1, 0, maps.height - 1) * maps.width;
      rows[row] = run_at<N + 2>(cells, maps.width, first - 1, spare[row]);
    }
  }

  LS_SHARED float at(int i, int across, int down) const {
    return float(rows[down + 1][i + across + 1]) * (1.0f / 65535.0f);
  }
};

// One cell of some maps, read as a place between them is.
struct OnCell {
  Maps maps;
  int index;

  LS_SHARED float operator[](int name) const {
    return float(maps.plane(name)[index]) * (1.0f / 65535.0f);
  }
  LS_SHARED Vec3 colour(int first) const {
    return {(*this)[first], (*this)[first + 1], (*this)[first + 2]};
  }
};

// A place between the cells of some maps, at which any of them can be read.
class Between {
public:
  LS_SHARED Between(const Maps& maps, float u, float v) : maps(maps) {
    // Shifted to be positive, so that conversion rounds down.
    float x = saturate(u) * float(maps.width) + 0.5f, y = saturate(v) * float(maps.height) + 0.5f;
    float across = x - float(int(x)), down = y - float(int(y));
    LS_UNROLL
    for (int i = 0; i < 4; i++) {
      cell[i] = clamp(int(y) - 1 + i / 2, 0, maps.height - 1) * maps.width +
                clamp(int(x) - 1 + i % 2, 0, maps.width - 1);
      weight[i] =
          (i % 2 ? across : 1.0f - across) * (i / 2 ? down : 1.0f - down) * (1.0f / 65535.0f);
    }
  }

  LS_SHARED float operator[](int name) const {
    auto part = [&](int i) { return float(maps.plane(name)[cell[i]]) * weight[i]; };
    return at_most((part(0) + part(1)) + (part(2) + part(3)), 1.0f);
  }

  LS_SHARED Vec3 colour(int first) const {
    return {(*this)[first], (*this)[first + 1], (*this)[first + 2]};
  }

private:
  Maps maps;
  int cell[4];
  float weight[4];
};

} // namespace ls
