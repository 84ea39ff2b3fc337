// The tracer's second stage: how much each place matters, and so how many points it gets.
#pragma once
#include "maps.h"

namespace ls {

// The emphasis map holds emphasis over this.
constexpr float MAX_EMPHASIS = 4.0f;

struct Weigh {
  ls_weigh_args args;

  // Fades along a rounded rectangle. A figure that stands out in depth fades later.
  LS_SHARED float feather(const Maps& maps, int x, int y, float rise) const {
    float across = fabsf(2.0f * maps.u(x) - 1.0f), down = fabsf(2.0f * maps.v(y) - 1.0f);
    float inside = 1.0f - across * across * across - down * down * down;
    float soft = square(smoothstep(-0.15f, 0.95f, inside));
    float late = smoothstep(0.0f, 0.14f, inside) * smoothstep(1.0f, 0.6f, across);
    return mix(soft, at_least(soft, late), rise);
  }

  LS_SHARED void operator()(int x, int y) const {
    Maps maps = args.maps;
    float edge = maps[LS_MAP_EDGE].at(x, y), luma = maps[LS_MAP_LUMA].at(x, y);
    if (args.ink) luma = 1.0f - luma;
    float rise = maps[LS_MAP_RISE].at(x, y) * args.depth_trust;
    float behind = args.subject - maps[LS_MAP_NEAR].at(x, y);
    float emphasis = 0.42f + 1.4f * edge / (edge + 2.0f * args.typical_edge + 0.02f);
    // Smooth areas get less emphasis: sky, walls, and what the photographer left out of focus.
    float busy = maps[LS_MAP_BUSY].at(x, y);
    emphasis *= (0.4f + 1.1f * busy / (busy + args.typical_edge + 0.002f)) * (0.42f + 0.9f * luma);
    emphasis *= mix(1.0f, 0.2f, smoothstep(0.05f, 0.5f, behind)) * (0.65f + 0.85f * rise);
    if (args.feather) emphasis *= feather(maps, x, y, rise);
    maps.store(LS_MAP_EMPHASIS, x, y, emphasis * (1.0f / MAX_EMPHASIS));
    // The floor leaves no place without points; the ceiling keeps the ranking's tiles large.
    float density = clamp(0.6f * emphasis * (0.25f + luma), 0.002f, 1.0f);
    maps.store(LS_MAP_DENSITY + LS_ERAS - 1, x, y, args.even ? 1.0f : density);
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
  Maps maps = args.maps;
  device.each(maps.width, maps.height, Weigh{args});
  const int radius[LS_ERAS - 1] = {14, 5, 1};
  for (int era = LS_ERAS - 2; era >= 0; era--) {
    soft_blur(device, maps, LS_MAP_DENSITY + LS_ERAS - 1, LS_MAP_DENSITY + era, radius[era]);
  }
  device.each(maps.blocks_across(), maps.blocks_down(), SumDensity{maps, args.blocks});
}

} // namespace ls
