// The survey of one frame of a clip. It fills what a picture's does, in a small part of the time.
#pragma once
#include "backdrop.h"
#include "cells.h"

namespace ls {

// As ReadSubject, from the coarse maps alone.
struct ReadFrameSubject : Findings {
  LS_SHARED void operator()(int x, int y) const {
    const float solid = (1.0f - coarse[ZONE_MAP].at(x, y)) * coarse[LS_MAP_COVER].at(x, y);
    coarse.store(SOLID_MAP, x, y, solid);
    coarse.store(MARK_MAP, x, y,
                 mark_at(*totals, grey(coarse[MARK_MAP].at(x, y)), OwnCell{coarse, x, y}));
    coarse.store(BASE_MAP, x, y, solid * coarse[LS_MAP_LUMA].at(x, y));
    coarse.store(DETAIL_MAP, x, y, solid * coarse[DETAIL_MAP].at(x, y));
    coarse.store(STRUCTURE_MAP, x, y, structure_of(*totals, coarse[LS_MAP_EDGE].at(x, y)));
  }

  struct OwnCell {
    const Maps& maps;
    int x, y;

    LS_SHARED float operator[](int name) const { return maps[name].at(x, y); }
    LS_SHARED Vec3 colour(int first) const { return maps.colour(first, x, y); }
  };
};

struct FindCoarseDifference : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(
        LS_MAP_SPARE, x, y,
        sqrtf(difference2(coarse.colour(LS_MAP_RED, x, y), coarse.colour(EXPECTED_MAP, x, y))));
  }
};

struct FindFrameMatte : Findings {
  int32_t drops;

  LS_SHARED void operator()(int x, int y) const {
    const float backdrop = backdrop_share(*totals, maps.colour(LS_MAP_RED, x, y), around(x, y));
    maps.store(LS_MAP_BACKDROP, x, y, backdrop);
    if (drops)
      maps.store(LS_MAP_COVER, x, y,
                 maps[LS_MAP_COVER].at(x, y) * smoothstep(0.8f, 0.2f, backdrop));
    maps.store(LS_MAP_COVER_PEAK, x, y, maps[LS_MAP_COVER].at(x, y));
  }
};

template <class Device> void run_survey_frame(Device& device, const ls_survey_frame_args& args) {
  const Findings found(args.findings);
  const Maps maps = found.maps, coarse = found.coarse;
  const int32_t has_depth = args.depth != nullptr;
  auto each = [&](auto work) { device.each(coarse.width, coarse.height, work); };
  device.each_batch(maps.width, maps.height, Denoise{args});
  device.each_batch(maps.width, maps.height, FindEdges{maps});
  device.each_batch(maps.width, maps.height, FindSharpness{maps});
  if (has_depth) sharpen_depth_edges(device, maps);
  device.each_batch(coarse.width, coarse.height, ReduceFrame{found, has_depth});
  if (has_depth) find_rise(device, found);
  vote_backdrop(device, args);
  find_skin(device, found);
  close_paper(device, coarse);
  find_mean(device, &SurveyTotals::cover, CoverTerm{found});
  each(ReadFrameSubject{found});
  spread_structure(device, found);
  find_subject(device, found, has_depth);

  dilate(device, coarse, ZONE_MAP, FRINGE_MAP, 2);
  erode(device, coarse, ZONE_MAP, LS_MAP_BACKDROP, 1);
  each(FindCoarseDifference{found});
  dilate(device, coarse, LS_MAP_SPARE, LS_MAP_SPARE, 1);
  device.each(coarse.width * coarse.height, InterleaveCells{coarse, args.cells, has_depth});
  if (args.blocks || args.drops_backdrop)
    device.each(maps.width, maps.height, FindFrameMatte{found, args.drops_backdrop});
  if (args.blocks)
    device.each(maps.blocks_across(), maps.blocks_down(),
                SumSurvey{found, args.blocks, args.summary});
}

} // namespace ls
