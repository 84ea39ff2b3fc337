// The tracer's first stage: maps of the picture's colours, mask, edges, nearness, backdrop and
// subject.
#pragma once
#include "depth_edges.h"
#include "guessed_relief.h"

namespace ls {

struct ReadPicture {
  ls_picture picture;
  Maps maps;
  int32_t is_flat;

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

  LS_SHARED void read_colour(int x, int y) const {
    Vec3 levels = levels_at(picture, maps.u(x), maps.v(y));
    maps.store_colour(LS_MAP_RED, x, y, levels * (1.0f / 255.0f));
    maps.store(LS_MAP_LUMA, x, y, luma_of(levels) * (1.0f / 255.0f));
  }

  LS_SHARED void operator()(int x, int y) const {
    if (!is_flat) read_colour(x, y);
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

// In colour, by Sobel's operator.
struct FindEdges {
  Maps maps;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    Neighbours<N> red(maps, LS_MAP_RED, first, y), green(maps, LS_MAP_GREEN, first, y),
        blue(maps, LS_MAP_BLUE, first, y);
    float edge[N];
    each_lane<N>([&](int i) LS_INLINE {
      auto at = [&](int across, int down) LS_INLINE {
        return Vec3{red.at(i, across, down), green.at(i, across, down), blue.at(i, across, down)};
      };
      Vec3 rising = at(1, -1) - at(-1, 1), falling = at(1, 1) - at(-1, -1);
      Vec3 across = (at(1, 0) - at(-1, 0)) * 2.0f + falling + rising,
           down = (at(0, 1) - at(0, -1)) * 2.0f + falling - rising;
      edge[i] = 0.25f * sqrtf(difference2(across, grey(0.0f)) + difference2(down, grey(0.0f)));
    });
    maps.store_run<N>(LS_MAP_EDGE, first, count, y, edge);
  }
};

struct ReduceMaps : Findings {
  int32_t has_depth;

  LS_SHARED void operator()(int column, int row) const {
    const int left = column * maps.width / coarse.width, top = row * maps.height / coarse.height;
    auto mean = [&](int name) {
      float sum = 0.0f;
      for (int i = 0; i < LS_COARSE * LS_COARSE; i++)
        sum += maps[name].at(left + i % LS_COARSE, top + i / LS_COARSE);
      coarse.store(name, column, row, sum / (LS_COARSE * LS_COARSE));
    };
    for (int name = LS_MAP_RED; name <= LS_MAP_COVER; name++) mean(name);
    mean(LS_MAP_EDGE);
    if (has_depth) mean(LS_MAP_NEAR);
    Vec3 palest = grey(0.0f);
    float darkest = 1.0f;
    for (int i = 0; i < LS_COARSE * LS_COARSE; i++) {
      Vec3 colour = maps.colour(LS_MAP_RED, left + i % LS_COARSE, top + i / LS_COARSE);
      palest = lightness(colour) > lightness(palest) ? colour : palest;
      darkest = at_most(darkest, lightness(colour));
    }
    coarse.store_colour(PAPER_MAP, column, row, palest);
    coarse.store(MARK_MAP, column, row, darkest);
  }
};

struct FindRise : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float rise = coarse[LS_MAP_NEAR].at(x, y) - coarse[LS_MAP_SPARE].at(x, y);
    coarse.store(RISE_MAP, x, y, smoothstep(0.02f, 0.22f, rise));
  }
};

template <class Device> void find_rise(Device& device, const Findings& found) {
  box_blur(device, found.coarse, LS_MAP_NEAR, LS_MAP_SPARE, found.coarse.width / 2, 2);
  device.each(found.coarse.width, found.coarse.height, FindRise{found});
}

// All that the later stages read of a flat picture.
struct LayFlat : Findings {
  LS_SHARED void operator()(int x, int y) const {
    maps.store(LS_MAP_NEAR, x, y, 0.5f);
    maps.store(LS_MAP_BACKDROP, x, y, 0.0f);
    if (x < coarse.width && y < coarse.height) coarse.store(SALIENCE_MAP, x, y, 0.0f);
    if (x == 0 && y == 0) totals->isolation = 1.0f, totals->subject_share = 1.0f;
  }
};

struct SumSurvey : Findings {
  uint32_t* blocks;
  float* summary;

  LS_SHARED void operator()(int column, int row) const {
    if (column == 0 && row == 0) {
      summary[0] = totals->isolation;
      summary[1] = totals->subject_share;
    }
    uint32_t covers = 0, saliences = 0, best = 0, nearness = 0;
    for (int y = row * LS_BLOCK; y < at_most((row + 1) * LS_BLOCK, maps.height); y++) {
      for (int x = column * LS_BLOCK; x < at_most((column + 1) * LS_BLOCK, maps.width); x++) {
        uint32_t cover = maps.raw(LS_MAP_COVER, x, y);
        float interest = square(coarse[SALIENCE_MAP].at(x / LS_COARSE, y / LS_COARSE)) *
                         (1.0f - maps[LS_MAP_BACKDROP].at(x, y));
        uint32_t salience = uint32_t(round_within(64.0f * float(cover) * interest, 8.0e6f));
        covers += cover;
        saliences += salience;
        nearness = salience >= best ? maps.raw(LS_MAP_NEAR, x, y) : nearness;
        best = at_least(best, salience);
      }
    }
    uint32_t* out = blocks + 3 * (row * maps.blocks_across() + column);
    out[0] = covers;
    out[1] = saliences;
    out[2] = nearness;
  }
};

template <class Device> void survey(Device& device, const ls_survey_args& args) {
  const Findings found(args.findings);
  const Maps maps = found.maps, coarse = found.coarse;
  device.each(maps.width, maps.height, ReadPicture{args.picture, maps, args.is_flat});
  if (args.is_flat) {
    device.each(maps.width, maps.height, LayFlat{found});
    return device.each(maps.blocks_across(), maps.blocks_down(),
                       SumSurvey{found, args.blocks, args.summary});
  }
  device.each_batch(maps.width, maps.height, FindEdges{maps});
  if (args.picture.depth) sharpen_depth_edges(device, maps);
  device.each(coarse.width, coarse.height, ReduceMaps{found, args.picture.depth != nullptr});
  if (args.picture.depth) find_rise(device, found);
  find_backdrop(device, args);
  find_matte(device, found);
  device.each(coarse.width, coarse.height, ReadSubject{found});
  find_subject(device, found, args.picture.depth != nullptr);
  if (!args.picture.depth) guess_relief(device, found);
  device.each(maps.blocks_across(), maps.blocks_down(),
              SumSurvey{found, args.blocks, args.summary});
}

} // namespace ls
