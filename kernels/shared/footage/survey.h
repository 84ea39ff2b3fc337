// The survey of one frame of a clip. It fills what a picture's does, in a small part of the time.
#pragma once
#include "backdrop.h"

namespace ls {

// As ReadSubject, from the coarse maps alone.
struct ReadFrameSubject : Findings {
  LS_SHARED void operator()(int x, int y) const {
    const float solid = (1.0f - coarse[ZONE_MAP].at(x, y)) * coarse[LS_MAP_COVER].at(x, y);
    coarse.store(SOLID_MAP, x, y, solid);
    const float paper = lightness(coarse.colour(PAPER_MAP, x, y));
    coarse.store(MARK_MAP, x, y,
                 mark_on(paper, coarse[MARK_MAP].at(x, y), totals->roughness.value()) *
                     coarse[FRINGE_MAP].at(x, y));
    coarse.store(BASE_MAP, x, y, solid * coarse[LS_MAP_LUMA].at(x, y));
    coarse.store(DETAIL_MAP, x, y, solid * coarse[DETAIL_MAP].at(x, y));
    coarse.store(STRUCTURE_MAP, x, y, structure_of(*totals, coarse[LS_MAP_EDGE].at(x, y)));
  }
};

// In a drawing, the paper between the lines is backdrop too, however close they are.
struct AddPaper : Findings {
  LS_SHARED void operator()(int x, int y) const {
    const Vec3 paper = coarse.colour(PAPER_MAP, x, y);
    const float alike = likeness(paper, coarse.colour(EXPECTED_MAP, x, y), 0.05f);
    const float share = smoothstep(0.5f, 0.9f, alike) * like_paper(paper) * studio_share(*totals) *
                        (1.0f - coarse[SKIN_MAP].at(x, y));
    coarse.store(FRINGE_MAP, x, y, at_least(coarse[FRINGE_MAP].at(x, y), share));
  }
};

struct FindFrameMatte : Findings {
  int32_t drops;

  LS_SHARED void operator()(int x, int y) const {
    const float backdrop = backdrop_near(around(x, y))
                               .share_for(maps.colour(LS_MAP_RED, x, y), maps[LS_MAP_EDGE].at(x, y),
                                          backdrop_tolerance(*totals));
    maps.store(LS_MAP_BACKDROP, x, y, backdrop);
    if (drops)
      maps.store(LS_MAP_COVER, x, y,
                 maps[LS_MAP_COVER].at(x, y) * smoothstep(0.8f, 0.2f, backdrop));
    maps.store(LS_MAP_COVER_PEAK, x, y, maps[LS_MAP_COVER].at(x, y));
  }
};

template <class Device> void run_map_frame(Device& device, const ls_map_frame_args& args) {
  const Findings found(args.frame.findings);
  const Maps maps = found.maps, coarse = found.coarse;
  const int32_t has_depth = args.depth != nullptr;
  device.each_batch(maps.width, maps.height, Denoise{args});
  device.each_batch(maps.width, maps.height, FindEdges{maps});
  device.each_batch(maps.width, maps.height, FindSharpness{maps});
  if (has_depth) sharpen_depth_edges(device, maps);
  device.each_batch(coarse.width, coarse.height, ReduceFrame{found, has_depth});
  if (has_depth) find_rise(device, found);
  find_patches(device, args);
}

template <class Device> void run_survey_frame(Device& device, const ls_survey_frame_args& args) {
  const Findings found(args.frames[0].findings);
  const Maps maps = found.maps, coarse = found.coarse;
  const int32_t has_depth = args.has_depth;
  auto each = [&](auto work) { device.each(coarse.width, coarse.height, work); };
  vote_backdrop(device, args);
  find_skin(device, found);
  close_paper(device, coarse);
  find_mean(device, &SurveyTotals::cover, CoverTerm{found});
  dilate(device, coarse, ZONE_MAP, FRINGE_MAP, 3);
  each(AddPaper{found});
  each(ReadFrameSubject{found});
  spread_structure(device, found);
  find_subject(device, found, has_depth);

  erode(device, coarse, ZONE_MAP, LS_MAP_BACKDROP, 1);
  if (args.blocks || args.drops_backdrop)
    device.each(maps.width, maps.height, FindFrameMatte{found, args.drops_backdrop});
  if (args.blocks)
    device.each(maps.blocks_across(), maps.blocks_down(),
                SumSurvey{found, args.blocks, args.summary});
}

} // namespace ls
