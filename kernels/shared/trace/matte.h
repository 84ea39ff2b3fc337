// The backdrop's exact outline, on the fine maps and as a mask.
#pragma once
#include "backdrop.h"

namespace ls {

struct FindDifference : Findings {
  LS_SHARED void operator()(int x, int y) const {
    // Only cells near the outline are read.
    if (!coarse.raw(LS_MAP_SPARE, x * coarse.width / maps.width, y * coarse.height / maps.height))
      return maps.store(LS_MAP_SPARE, x, y, 0.0f);
    Vec3 expected = around(x, y).colour(EXPECTED_MAP);
    maps.store(LS_MAP_SPARE, x, y, sqrtf(difference2(maps.colour(LS_MAP_RED, x, y), expected)));
  }
};

struct FindOutline : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(LS_MAP_SPARE, x, y,
                 coarse[FRINGE_MAP].at(x, y) - coarse[LS_MAP_BACKDROP].at(x, y));
  }
};

// At the zone's outline, a cell is backdrop as far as its colour is. One that lies half way between
// the backdrop's colour and its neighbour's is a mix, which would ring the subject with a halo.
struct FindMatte : Findings {
  LS_SHARED void operator()(int x, int y) const {
    const Between here = around(x, y);
    float most = at_least(maps[LS_MAP_BACKDROP].at(x, y), 1.5f * backdrop_tolerance(*totals));
    float alike = smoothstep(0.9f, 0.4f, maps[LS_MAP_SPARE].at(x, y) / most);
    maps.store(LS_MAP_BACKDROP, x, y, mix(here[LS_MAP_BACKDROP], here[FRINGE_MAP], alike));
  }
};

template <class Device> void find_matte(Device& device, const Findings& found) {
  const Maps maps = found.maps, coarse = found.coarse;
  dilate(device, coarse, ZONE_MAP, FRINGE_MAP, 2);
  erode(device, coarse, ZONE_MAP, LS_MAP_BACKDROP, 1);
  device.each(coarse.width, coarse.height, FindOutline{found});
  dilate(device, coarse, LS_MAP_SPARE, LS_MAP_SPARE, 2);
  device.each(maps.width, maps.height, FindDifference{found});
  dilate(device, maps, LS_MAP_SPARE, LS_MAP_BACKDROP, 2);
  device.each(maps.width, maps.height, FindMatte{found});
}

struct CutOut {
  ls_cut_out_args args;

  LS_SHARED void operator()(int x, int y) const {
    const Findings found(args.findings);
    float u = (float(x) + 0.5f) / float(args.picture.width),
          v = (float(y) + 0.5f) / float(args.picture.height);
    float mark = mark_at(*found.totals, EightBit{args.picture}.levels(x, y) * (1.0f / 255.0f),
                         {found.coarse, u, v});
    float kept = at_least(smoothstep(0.8f, 0.2f, Between(found.maps, u, v)[LS_MAP_BACKDROP]),
                          smoothstep(0.05f, 0.4f, mark));
    const int64_t at = pixel_index(args.picture, x, y);
    args.mask[at] = uint8_t(
        round_within(kept * (args.picture.mask ? float(args.picture.mask[at]) : 255.0f), 255.0f));
  }
};

} // namespace ls
