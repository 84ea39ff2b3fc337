// The tracer's second stage: how much each place matters, and so how many points it gets.
#pragma once
#include "grade.h"

namespace ls {

LS_SHARED float density_for(const Graded& graded, float shade, float care) {
  float light = graded.emphasis * at_least(graded.emphasis, 0.15f) * (shade + 0.001f);
  // The floor leaves no place without points; the ceiling keeps the ranking's tiles large.
  return clamp(sqrtf(light) * care, 0.002f, 1.0f) * graded.presence;
}

// A detail that is too fine for the maps gets few points, and each of them would flare.
LS_SHARED Vec3 without_flare(const Graded& graded, float density) {
  return graded.colour *
         at_most(6.0f * density / density_for(graded, largest(graded.colour), 0.5f), 1.0f);
}

// Works on squares of four cells, and goes by the one most like the subject, or like ink. A
// drawing's lines are thinner than that, so each of its cells has its own density.
struct Weigh : Findings {
  ls_grading grading;
  int32_t even;

  LS_SHARED float density_at(int x, int y) const {
    const Vec3 srgb = maps.colour(LS_MAP_RED, x, y);
    const Graded graded = grade_at(grading, maps.u(x), maps.v(y), linear_light(srgb));
    float shade =
        grading.grade == LS_AS_INK ? square(1.0f - lightness(srgb)) : largest(graded.colour);
    float edge = maps[LS_MAP_EDGE].at(x, y), detail = edge / (edge + totals->edge.value() + 0.01f);
    float care =
        0.5f + 0.6f * detail + 0.5f * skin_in(srgb) * (1.0f - maps[LS_MAP_BACKDROP].at(x, y));
    return density_for(graded, shade, care);
  }

  LS_SHARED void operator()(int column, int row) const {
    auto x = [&](int i) { return at_most(2 * column + i % 2, maps.width - 1); };
    auto y = [&](int i) { return at_most(2 * row + i / 2, maps.height - 1); };
    auto plainness = [&](int i) {
      return maps.raw(LS_MAP_BACKDROP, x(i), y(i)) * (1 + (maps.raw(LS_MAP_LUMA, x(i), y(i)) >> 8));
    };
    if (!even && totals->paper_share * totals->isolation > 0.5f) {
      for (int i = 0; i < 4; i++)
        maps.store(LS_MAP_DENSITY + LS_ERAS - 1, x(i), y(i), density_at(x(i), y(i)));
      return;
    }
    int best = 0;
    for (int i = 1; i < 4 && !even; i++) {
      if (plainness(i) < plainness(best)) best = i;
    }
    float density = even ? 1.0f : density_at(x(best), y(best));
    for (int i = 0; i < 4; i++) maps.store(LS_MAP_DENSITY + LS_ERAS - 1, x(i), y(i), density);
  }
};

struct SumDensity {
  Maps maps;
  uint32_t* blocks;

  LS_SHARED void operator()(int column, int row) const {
    uint32_t* out = blocks + 2 * LS_ERAS * (row * maps.blocks_across() + column);
    for (int era = 0; era < LS_ERAS; era++) {
      uint64_t mass = 0;
      uint32_t peak = 0;
      for (int y = row * LS_BLOCK; y < at_most((row + 1) * LS_BLOCK, maps.height); y++) {
        for (int x = column * LS_BLOCK; x < at_most((column + 1) * LS_BLOCK, maps.width); x++) {
          uint32_t density = maps.raw(LS_MAP_DENSITY + era, x, y);
          mass += density * maps.raw(LS_MAP_COVER, x, y);
          peak = at_least(peak, density * maps.raw(LS_MAP_COVER_PEAK, x, y));
        }
      }
      out[era] = uint32_t((mass + 65534) / 65535);
      out[LS_ERAS + era] = (peak + 65534) / 65535;
    }
  }
};

// Detail finer than the points' spacing would turn blue noise into white noise, so each earlier era
// (range of the priority order) follows a more blurred copy of the density.
template <class Device> void weigh(Device& device, const ls_weigh_args& args) {
  Maps maps = args.grading.findings.maps;
  device.each(ceil_div(maps.width, 2), ceil_div(maps.height, 2),
              Weigh{args.grading.findings, args.grading, args.even});
  const int radius[LS_ERAS - 1] = {14, 5, 1};
  for (int era = LS_ERAS - 2; era >= 0; era--) {
    soft_blur(device, maps, LS_MAP_DENSITY + LS_ERAS - 1, LS_MAP_DENSITY + era, radius[era]);
  }
  device.each(maps.blocks_across(), maps.blocks_down(), SumDensity{maps, args.blocks});
}

} // namespace ls
