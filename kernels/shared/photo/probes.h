// Rays through the corners of blocks of pixels, about as dense as the depth's own cells. Pixels are
// drawn between them, and they tell a photo's points what hides them.
#pragma once
#include "../relief.h"

namespace ls {

enum Surface : int32_t { NOTHING, FRONT, BACK, MIDDLE };

// Its second hit is the one that shows through the first.
struct alignas(8) Probe {
  uint32_t depths, rest;

  // All but the surfaces are from 0 to 1.
  LS_SHARED static Probe of(float first, float second, int32_t first_surface,
                            int32_t second_surface, float opacity, float delay) {
    auto word = [](float share) { return uint32_t(round_within(share * 65535.0f, 65535.0f)); };
    int32_t bytes =
        round_within(opacity * 255.0f, 255.0f) | first_surface << 8 | second_surface << 12;
    return {word(first) | word(second) << 16, uint32_t(bytes) | word(delay) << 16};
  }

  LS_SHARED float nearness(int hit) const {
    return float(int32_t(depths >> 16 * hit & 0xffff)) * PER_WORD;
  }
  LS_SHARED int32_t surface(int hit) const { return int32_t(rest >> (8 + 4 * hit) & 15); }
  LS_SHARED float share(int hit) const {
    return float(int32_t((hit ? ~rest : rest) & 255)) * PER_BYTE;
  }
  // Of a transition's front there.
  LS_SHARED float delay() const { return float(int32_t(rest >> 16)) * PER_WORD; }
};

static_assert(sizeof(Probe) == LS_PROBE_WORDS * sizeof(uint32_t));

LS_SHARED Probe* probe_at(const ls_probes& grid, int column, int row) {
  return reinterpret_cast<Probe*>(grid.probes) + (row * grid.columns + column);
}

// In pixels, and below 0 outside.
LS_SHARED float depth_inside(const ls_border& border, float x, float y) {
  auto side = [&](int i) { return dot(vec3(border.sides + 3 * i), {x, y, 1.0f}); };
  return at_most(at_most(side(0), side(1)), at_most(side(2), side(3)));
}

LS_SHARED float share_inside(const ls_border& border, float x, float y) {
  return saturate(depth_inside(border, x, y) + 0.5f);
}

} // namespace ls
