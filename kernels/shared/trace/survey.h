// The tracer's first stage: maps of the picture. It finds brightness, mask cover, edges, nearness
// with sharp depth edges, and how far each place rises above its surroundings.
#pragma once
#include "depth_edges.h"

namespace ls {

struct ReadPicture {
  ls_picture picture;
  Maps maps;

  // The mask's exact mean over a cell, and its peak. Lengths are in 1/(map size) of a pixel.
  LS_SHARED void read_mask(int x, int y) const {
    int64_t left = int64_t(x) * picture.width, right = left + picture.width;
    int64_t top = int64_t(y) * picture.height, bottom = top + picture.height, sum = 0;
    int32_t peak = 0;
    for (int64_t row = top / maps.height; row * maps.height < bottom; row++) {
      int64_t tall = at_most((row + 1) * maps.height, bottom) - at_least(row * maps.height, top);
      for (int64_t column = left / maps.width; column * maps.width < right; column++) {
        int64_t wide =
            at_most((column + 1) * maps.width, right) - at_least(column * maps.width, left);
        int32_t level = picture.mask[row * picture.width + column];
        sum += level * tall * wide;
        peak = at_least(peak, level);
      }
    }
    int64_t area = int64_t(picture.width) * picture.height;
    maps.plane(LS_MAP_COVER)[y * maps.width + x] = uint16_t((sum * 257 + area - 1) / area);
    maps.plane(LS_MAP_COVER_PEAK)[y * maps.width + x] = uint16_t(peak * 257);
  }

  LS_SHARED void operator()(int x, int y) const {
    Vec3 levels = levels_at(picture, maps.u(x), maps.v(y));
    maps.store_colour(LS_MAP_RED, x, y, levels * (1.0f / 255.0f));
    // Half of it is the strongest channel, so that a deep red or blue counts as bright.
    float luma = 0.5f * (dot(levels, {0.2126f, 0.7152f, 0.0722f}) + largest(levels));
    maps.store(LS_MAP_LUMA, x, y, luma * (1.0f / 255.0f));
    if (picture.mask) {
      read_mask(x, y);
    } else {
      maps.store(LS_MAP_COVER, x, y, 1.0f);
      maps.store(LS_MAP_COVER_PEAK, x, y, 1.0f);
    }
    if (picture.depth) {
      Map depth{picture.depth, picture.depth_width, picture.depth_height};
      maps.store(LS_MAP_SPARE, x, y, corners_at(depth, maps.u(x), maps.v(y)).blended);
    }
  }
};

struct FindEdges {
  Maps maps;

  LS_SHARED void operator()(int x, int y) const {
    Map luma = maps[LS_MAP_SPARE];
    float across = luma.at(x + 1, y) - luma.at(x - 1, y),
          down = luma.at(x, y + 1) - luma.at(x, y - 1);
    maps.store(LS_MAP_EDGE, x, y, sqrtf(across * across + down * down));
  }
};

// With no depth map: a dome, on which what is bright and what is sharp come forward.
struct GuessRelief {
  Maps maps;

  LS_SHARED void operator()(int x, int y) const {
    float dome = 1.0f / (1.0f + 1.2f * maps.off_centre2(x, y));
    float busy = maps[LS_MAP_BUSY].at(x, y), bright = maps[LS_MAP_SPARE].at(x, y);
    maps.store(LS_MAP_NEAR, x, y,
               0.15f + 0.4f * dome + 0.24f * busy / (busy + 0.03f) + 0.04f * bright);
  }
};

// Rise is nearness less its mean to the left and right. A figure has some, and a floor has none.
struct FindRise {
  Maps maps;

  LS_SHARED void operator()(int x, int y) const {
    float rise = maps[LS_MAP_NEAR].at(x, y) - maps[LS_MAP_SPARE].at(x, y);
    maps.store(LS_MAP_RISE, x, y, smoothstep(0.02f, 0.22f, rise));
  }
};

struct SumSurvey {
  Maps maps;
  uint32_t* blocks;

  LS_SHARED void operator()(int column, int row) const {
    uint32_t covers = 0, edges = 0, saliences = 0, best = 0, nearness = 0;
    for (int y = row * LS_BLOCK; y < at_most((row + 1) * LS_BLOCK, maps.height); y++) {
      for (int x = column * LS_BLOCK; x < at_most((column + 1) * LS_BLOCK, maps.width); x++) {
        uint32_t cover = maps.raw(LS_MAP_COVER, x, y);
        float central = 1.0f / square(1.0f + 2.5f * maps.off_centre2(x, y));
        float interest = (0.1f + maps[LS_MAP_RISE].at(x, y)) * (0.02f + maps[LS_MAP_BUSY].at(x, y));
        uint32_t salience =
            uint32_t(round_within(64.0f * float(cover) * central * interest, 8.0e6f));
        covers += cover;
        edges += maps.raw(LS_MAP_EDGE, x, y) * cover >> 16;
        saliences += salience;
        nearness = salience >= best ? maps.raw(LS_MAP_NEAR, x, y) : nearness;
        best = at_least(best, salience);
      }
    }
    uint32_t* out = blocks + 4 * (row * maps.blocks_across() + column);
    out[0] = covers;
    out[1] = edges;
    out[2] = saliences;
    out[3] = nearness;
  }
};

template <class Device> void survey(Device& device, const ls_survey_args& args) {
  Maps maps = args.maps;
  device.each(maps.width, maps.height, ReadPicture{args.picture, maps});
  if (args.picture.depth) sharpen_depth_edges(device, maps);
  box_blur(device, maps, LS_MAP_LUMA, LS_MAP_SPARE, 1, 1);
  device.each(maps.width, maps.height, FindEdges{maps});
  soft_blur(device, maps, LS_MAP_EDGE, LS_MAP_BUSY, 24);
  if (!args.picture.depth) {
    soft_blur(device, maps, LS_MAP_LUMA, LS_MAP_SPARE, 14);
    device.each(maps.width, maps.height, GuessRelief{maps});
  }
  box_blur(device, maps, LS_MAP_NEAR, LS_MAP_SPARE, maps.width / 2, 8);
  device.each(maps.width, maps.height, FindRise{maps});
  device.each(maps.blocks_across(), maps.blocks_down(), SumSurvey{maps, args.blocks});
}

} // namespace ls
