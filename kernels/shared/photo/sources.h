// The cells on the far side of a depth edge are sources. Each cell takes its hidden depth and
// colour from the source with the best ratio of drop to distance, which jump flooding finds.
#pragma once
#include <initializer_list>
#include <utility>

#include "../trace/filters.h"
#include "layers.h"

namespace ls {

// The maps that this stage works in.
enum { FRONT_MAP = LS_MAP_DENSITY, SMALL_CEILING_MAP, LARGE_CEILING_MAP, JOINED_MAP };

// A source's column, row and nearness, in one word. NONE is nearer than every cell.
struct InpaintSource {
  static constexpr uint32_t NONE = ~0u;
  static_assert(LS_MAP_SIDE == 1 << 10);
  uint32_t word;

  LS_SHARED static uint32_t at(int x, int y, uint32_t nearness) {
    return uint32_t(x) | uint32_t(y) << 10 | nearness >> 4 << 20;
  }
  LS_SHARED int x() const { return int(word & 1023); }
  LS_SHARED int y() const { return int(word >> 10 & 1023); }
  LS_SHARED float nearness() const { return float(int(word >> 20)) * (1.0f / 4095.0f); }
};

LS_SHARED bool is_source(const Maps& maps, int x, int y) {
  const Map front = maps[FRONT_MAP];
  float beside = at_least(at_least(front.at(x - 1, y), front.at(x + 1, y)),
                          at_least(front.at(x, y - 1), front.at(x, y + 1)));
  return beside - front.at(x, y) > 0.6f * LEAST_TEAR;
}

struct FindSources {
  Maps maps;
  uint32_t* sources;

  LS_SHARED void operator()(int x, int y) const {
    sources[y * maps.width + x] = is_source(maps, x, y)
                                      ? InpaintSource::at(x, y, maps.raw(FRONT_MAP, x, y))
                                      : InpaintSource::NONE;
  }
};

struct FloodSources {
  Maps maps;
  const uint32_t* from;
  uint32_t* to;
  int jump;
  int32_t is_back;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    uint16_t own[N];
    uint32_t best[N], words[N];
    float best_pull[N], best_gap2[N];
    read_run<N>(maps.plane(FRONT_MAP) + y * maps.width, maps.width, first, own);
    read_run<N>(from + y * maps.width, maps.width, first, best);
    each_lane<N>([&](int i) { best_pull[i] = 0.0f, best_gap2[i] = 1.0f; });
    for (int way = 0; way < 9; way++) {
      const uint32_t* row = from + clamp(y + jump * (way / 3 - 1), 0, maps.height - 1) * maps.width;
      read_run<N>(row, maps.width, first + jump * (way % 3 - 1), words);
      each_lane<N>([&](int i) {
        const InpaintSource source{words[i]};
        float gap2 = square(float(source.x() - first - i)) + square(float(source.y() - y));
        // The back prefers a deep source, and the middle a close one.
        float drop =
            at_least(float(own[i]) * PER_WORD - source.nearness() - 0.5f * SURFACE_STEP, 0.0f);
        // So that it joins what it continues, the middle's source keeps itself.
        float close = pick((gap2 == 0.0f) & (source.word != InpaintSource::NONE), 1.0f, drop);
        float pull = pick(is_back, square(drop * drop * drop), close);
        int32_t is_better = pull * best_gap2[i] > best_pull[i] * gap2;
        best[i] = pick(is_better, source.word, best[i]);
        best_pull[i] = pick(is_better, pull, best_pull[i]);
        best_gap2[i] = pick(is_better, gap2, best_gap2[i]);
      });
    }
    for (int i = 0; i < at_most(count, N); i++) to[y * maps.width + first + i] = best[i];
  }
};

// Where the two layers are about as deep, the middle's source is the better, since it is closer.
struct MergeSources {
  Maps maps;
  const uint32_t* middle;
  uint32_t* back;

  LS_SHARED void operator()(int x, int y) const {
    const int at = y * maps.width + x;
    float apart = InpaintSource{middle[at]}.nearness() - InpaintSource{back[at]}.nearness();
    if (apart < 1.5f * LEAST_TEAR) back[at] = middle[at];
  }
};

// Ends in `sources`, since the number of jumps is even.
template <class Device>
void flood(Device& device, Maps maps, uint32_t* sources, uint32_t* spare, bool is_back) {
  device.each(maps.width, maps.height, FindSources{maps, sources});
  // Short jumps first, so that thin edges are not missed.
  for (int jump : {1, 2, 128, 64, 32, 16, 8, 4, 2, 1}) {
    device.each_batch(maps.width, maps.height, FloodSources{maps, sources, spare, jump, is_back});
    std::swap(sources, spare);
  }
}

} // namespace ls
