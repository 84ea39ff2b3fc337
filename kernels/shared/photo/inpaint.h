// Builds a layered depth image: behind each depth edge, the background goes on from its own side.
//
// The cells on the far side of a depth edge are sources. Each cell takes its hidden depth and
// colour from the source with the best ratio of drop to distance, which jump flooding finds.
#pragma once
#include <initializer_list>
#include <utility>

#include "../trace/maps.h"
#include "layers.h"

namespace ls {

// The maps that this stage works in.
enum { FRONT_MAP = LS_MAP_DENSITY, SMALL_CEILING_MAP, LARGE_CEILING_MAP, JOINED_MAP };

// A sliver between a nearer and a farther surface would float, so it joins the nearer one.
struct JoinSlivers {
  Maps maps;
  int from, to;

  LS_SHARED void operator()(int x, int y) const {
    float own = maps[from].at(x, y), low = own, high = own;
    LS_UNROLL
    for (int way = 0; way < 9; way++) {
      float value = maps[from].at(x + 2 * (way % 3 - 1), y + 2 * (way / 3 - 1));
      low = at_most(low, value);
      high = at_least(high, value);
    }
    maps.store(to, x, y, high - own > LEAST_TEAR && own - low > LEAST_TEAR ? high : own);
  }
};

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

  LS_SHARED void operator()(int x, int y) const {
    float own = float(maps.raw(FRONT_MAP, x, y)) * PER_WORD, best_pull = 0.0f, best_gap2 = 1.0f;
    uint32_t best = from[y * maps.width + x];
    LS_UNROLL
    for (int way = 0; way < 9; way++) {
      InpaintSource source{from[clamp(y + jump * (way / 3 - 1), 0, maps.height - 1) * maps.width +
                                clamp(x + jump * (way % 3 - 1), 0, maps.width - 1)]};
      float gap2 = square(float(source.x() - x)) + square(float(source.y() - y));
      // The back prefers a deep source, and the middle a close one.
      float drop = at_least(own - source.nearness() - 0.5f * SURFACE_STEP, 0.0f);
      float pull = is_back ? square(drop * drop * drop) : drop;
      // So that it joins what it continues, the middle's source keeps itself.
      pull = !is_back & (gap2 == 0.0f) & (source.word != InpaintSource::NONE) ? 1.0f : pull;
      bool is_better = pull * best_gap2 > best_pull * gap2;
      best = is_better ? source.word : best;
      best_pull = is_better ? pull : best_pull;
      best_gap2 = is_better ? gap2 : best_gap2;
    }
    to[y * maps.width + x] = best;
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

// The front's transparency, by how much of the neighbourhood was another surface before dilation.
struct FindOutlines {
  Maps maps;

  LS_SHARED void operator()(int x, int y) const {
    float share = 0.0f, front = maps[FRONT_MAP].at(x, y);
    LS_UNROLL
    for (int way = 0; way < 9; way++) {
      int across = way % 3 - 1, down = way / 3 - 1;
      bool is_own = maps[JOINED_MAP].at(x + across, y + down) > front - 1.5f * LEAST_TEAR;
      share += is_own ? float((across ? 1 : 2) * (down ? 1 : 2)) / 16.0f : 0.0f;
    }
    maps.store(LS_MAP_SPARE, x, y, smoothstep(0.7f, 0.1f, share));
  }
};

struct StartCells {
  Maps maps;
  DepthLayers layers;

  LS_SHARED void operator()(int x, int y) const {
    auto byte = [&](int map) { return (maps.raw(map, x, y) + 256) / 257; };
    uint32_t opacity = byte(JOINED_MAP) ? 254 - at_most(byte(LS_MAP_SPARE), 254u) : 255;
    layers.cells[y * maps.width + x] = {maps.raw(FRONT_MAP, x, y),
                                        byte(SMALL_CEILING_MAP) | byte(LARGE_CEILING_MAP) << 8 |
                                            opacity << 24};
  }
};

// A hidden colour is a smooth guess from the background nearby, plus the fine texture of that
// background, mirrored at the edge.
struct Continuation {
  static constexpr float MOST_UNCOVERED = 400.0f; // cells, behind a drop of 1: twice any named move
  Maps maps;
  const uint32_t* sources;
  Texture hidden;

  LS_SHARED InpaintSource source_of(int x, int y) const {
    return {sources[clamp(y, 0, maps.height - 1) * maps.width + clamp(x, 0, maps.width - 1)]};
  }

  // In cells. It is 0 where nothing is hidden, or is too far in to be worth the work.
  LS_SHARED float gap_at(int x, int y) const {
    InpaintSource source = source_of(x, y);
    float gap = sqrtf(square(float(source.x() - x)) + square(float(source.y() - y)));
    return gap < MOST_UNCOVERED * (maps[FRONT_MAP].at(x, y) - source.nearness()) ? gap : 0.0f;
  }

  LS_SHARED Lanes texel_at(int x, int y) const {
    return hidden.encoded(linear_light(maps.colour(LS_MAP_RED, x, y)), maps[LS_MAP_COVER].at(x, y));
  }

  LS_SHARED Lanes stored_at(const uint64_t* colours, int x, int y) const {
    return lanes_of(colours + clamp(y, 0, maps.height - 1) * maps.width +
                    clamp(x, 0, maps.width - 1));
  }

  // How surely a surface at one nearness belongs to the background at another.
  LS_SHARED static float trust(float nearness, float background) {
    float ahead = nearness - background;
    return smoothstep(0.08f, 0.03f, ahead) * mix(0.05f, 1.0f, smoothstep(-0.2f, -0.05f, ahead));
  }
};

struct AddDepth : Continuation {
  DepthLayers layers;
  bool is_back; // which comes first

  LS_SHARED void operator()(int x, int y) const {
    DepthCell& cell = layers.cells[y * maps.width + x];
    InpaintSource source = source_of(x, y);
    bool has_source = source.word != InpaintSource::NONE;
    uint32_t depth = maps.raw(FRONT_MAP, has_source ? source.x() : x, has_source ? source.y() : y);
    if (is_back) {
      cell.depths |= depth << 16;
      if (cell.front() - cell.back() < LEAST_TEAR) cell.bytes |= 255u << 24;
    } else if (gap_at(x, y) > 0.0f && depth > cell.depths >> 16) {
      cell.bytes |= (depth + 128) / 257 << 16;
    }
  }
};

// At a depth edge, the mean of the background just outside it. Elsewhere, a cell's own colour.
struct SourceColours : Continuation {
  uint64_t* to;

  LS_SHARED void operator()(int x, int y) const {
    const bool is_at_edge = is_source(maps, x, y);
    Lanes sum = texel_at(x, y);
    float weights = 1.0f;
    for (int tap = 0; is_at_edge && tap < 25; tap++) {
      int at_x = x + 2 * (tap % 5 - 2), at_y = y + 2 * (tap / 5 - 2);
      float weight = trust(maps[FRONT_MAP].at(at_x, at_y), maps[FRONT_MAP].at(x, y));
      sum = sum + texel_at(at_x, at_y) * weight;
      weights += weight;
    }
    to[y * maps.width + x] = texel_of(sum * (1.0f / weights));
  }
};

struct SpreadColours : Continuation {
  const uint64_t* from;
  uint64_t* to;

  LS_SHARED void operator()(int x, int y) const {
    InpaintSource source = source_of(x, y);
    bool is_own = source.word == InpaintSource::NONE;
    to[y * maps.width + x] =
        from[is_own ? y * maps.width + x : source.y() * maps.width + source.x()];
  }
};

// Blurs what is hidden, the more the farther in it is.
struct SmoothColours : Continuation {
  const uint64_t* from;
  uint64_t* to;
  float reach; // per cell of the gap

  LS_SHARED void operator()(int x, int y) const {
    int stride = floor_int(reach * gap_at(x, y) + 0.7f);
    float background = source_of(x, y).nearness(), weights = 1.0e-3f;
    Lanes sum = stored_at(from, x, y) * weights;
    for (int tap = 0; stride && tap < 9; tap++) {
      int at_x = x + stride * (tap % 3 - 1), at_y = y + stride * (tap / 3 - 1);
      // Where the background itself shows, the layer holds something deeper.
      bool is_hidden = maps[FRONT_MAP].at(at_x, at_y) - background > 0.6f * LEAST_TEAR;
      float weight = is_hidden ? trust(source_of(at_x, at_y).nearness(), background) : 0.0f;
      sum = sum + stored_at(from, at_x, at_y) * weight;
      weights += weight;
    }
    to[y * maps.width + x] = texel_of(sum * (1.0f / weights));
  }
};

struct AddTexture : Continuation {
  static constexpr float FOLD = 40.0f; // cells: the mirror goes no farther out, but turns back
  static constexpr float STRONGEST =
      0.08f * FULL_TEXEL; // more is an object's edge, and not texture
  const uint64_t* smooth;

  // Single sources are jagged, so it takes the mean of those nearby that lie the same way.
  LS_SHARED Vec3 way_out(int x, int y, float gap) const {
    InpaintSource own = source_of(x, y);
    int reach = 1 + floor_int(0.25f * gap);
    Vec3 sum = grey(0.0f);
    for (int tap = 0; tap < 9; tap++) {
      int at_x = clamp(x + (tap % 3 - 1) * reach, 0, maps.width - 1);
      int at_y = clamp(y + (tap / 3 - 1) * reach, 0, maps.height - 1);
      InpaintSource other = source_of(at_x, at_y);
      Vec3 way = {float(other.x() - at_x), float(other.y() - at_y), 1.0f};
      bool agrees = way.x * float(own.x() - x) + way.y * float(own.y() - y) > 0.0f &&
                    fabsf(other.nearness() - own.nearness()) < 0.1f;
      sum = sum + way * (agrees ? 1.0f : 0.0f);
    }
    return sum * (1.0f / sum.z);
  }

  // Whether the layer goes on from this cell under a neighbour. Its filter then reads this cell
  // too.
  LS_SHARED bool is_joint(int x, int y) const {
    float own = maps[FRONT_MAP].at(x, y);
    bool found = false;
    LS_UNROLL
    for (int tap = 0; tap < 18; tap++) {
      int reach = tap < 9 ? 2 : 4, at_x = x + reach * (tap % 3 - 1),
          at_y = y + reach * (tap / 3 % 3 - 1);
      found |= (maps[FRONT_MAP].at(at_x, at_y) - own > LEAST_TEAR) &
               (fabsf(source_of(at_x, at_y).nearness() - own) < LEAST_TEAR);
    }
    return found;
  }

  // A change in brightness.
  LS_SHARED float texture_for(int x, int y, float gap) const {
    Vec3 way = way_out(x, y, gap);
    float length = at_least(sqrtf(square(way.x) + square(way.y)), 0.5f),
          turns = length * (0.5f / FOLD);
    float out = 2.0f * FOLD * fabsf(turns - float(floor_int(turns + 0.5f))),
          along = (length + out + 1.0f) / length;
    int column = floor_int(float(x) + 0.5f + way.x * along),
        row = floor_int(float(y) + 0.5f + way.y * along);
    float background = source_of(x, y).nearness(), own = maps[LS_MAP_LUMA].at(column, row),
          sum = 0.0f;
    for (int tap = 0; tap < 9; tap++) {
      int at_x = column + 4 * (tap % 3 - 1), at_y = row + 4 * (tap / 3 - 1);
      sum += (own - maps[LS_MAP_LUMA].at(at_x, at_y)) *
             trust(maps[FRONT_MAP].at(at_x, at_y), background);
    }
    float change = sum * (FULL_TEXEL / 9.0f) * trust(maps[FRONT_MAP].at(column, row), background);
    return change / (1.0f + square(change / (2.0f * STRONGEST)));
  }

  LS_SHARED void operator()(int column, int row) const {
    int x = clamp(column - LS_TEXTURE_PAD, 0, maps.width - 1),
        y = clamp(row - LS_TEXTURE_PAD, 0, maps.height - 1);
    Lanes colour = stored_at(smooth, x, y);
    float gap = gap_at(x, y),
          change = gap > 0.0f ? texture_for(x, y, gap) * (colour[3] / FULL_TEXEL) : 0.0f;
    *hidden.at(column - LS_TEXTURE_PAD, row - LS_TEXTURE_PAD) =
        texel_of(is_joint(x, y) ? texel_at(x, y) : colour + Lanes{change, change, change, 0.0f});
  }
};

// Ends in `sources`, since the number of jumps is even.
template <class Device>
void flood(Device& device, Maps maps, uint32_t* sources, uint32_t* spare, bool is_back) {
  device.each(maps.width, maps.height, FindSources{maps, sources});
  // Short jumps first, so that thin edges are not missed.
  for (int jump : {1, 2, 128, 64, 32, 16, 8, 4, 2, 1}) {
    device.each(maps.width, maps.height, FloodSources{maps, sources, spare, jump, is_back});
    std::swap(sources, spare);
  }
}

template <class Device>
void continue_layer(Device& device, const ls_inpaint_args& args, const uint32_t* sources,
                    bool is_back) {
  const Maps maps = args.maps;
  auto each = [&](auto work) { device.each(maps.width, maps.height, work); };
  uint64_t *colours = args.colours, *other = colours + maps.width * maps.height;
  const Continuation common{maps, sources, is_back ? args.layers.back : args.layers.middle};
  each(AddDepth{common, args.layers, is_back});
  each(SourceColours{common, other});
  each(SpreadColours{common, other, colours});
  for (float reach : {0.6f, 0.25f, 0.1f}) {
    each(SmoothColours{common, colours, other, reach});
    std::swap(colours, other);
  }
  device.each(maps.width + 2 * LS_TEXTURE_PAD, maps.height + 2 * LS_TEXTURE_PAD,
              AddTexture{common, colours});
}

template <class Device> void run_inpaint(Device& device, const ls_inpaint_args& args) {
  const Maps maps = args.maps;
  auto each = [&](auto work) { device.each(maps.width, maps.height, work); };
  each(JoinSlivers{maps, LS_MAP_NEAR, JOINED_MAP});
  // An outline's pixels hold some of both sides, so the front takes them all.
  dilate(device, maps, JOINED_MAP, FRONT_MAP, 2, 1);
  dilate(device, maps, FRONT_MAP, SMALL_CEILING_MAP, SMALL_CEILING, 1);
  dilate(device, maps, SMALL_CEILING_MAP, LARGE_CEILING_MAP, 2,
         (LARGE_CEILING - SMALL_CEILING) / 2);
  each(FindOutlines{maps});
  dilate(device, maps, LS_MAP_SPARE, JOINED_MAP, 1, 1);
  each(StartCells{maps, args.layers});
  uint32_t *back = args.sources, *middle = back + maps.width * maps.height,
           *spare = middle + maps.width * maps.height;
  flood(device, maps, back, spare, true);
  flood(device, maps, middle, spare, false);
  each(MergeSources{maps, middle, back});
  continue_layer(device, args, back, true);
  continue_layer(device, args, middle, false);
}

} // namespace ls
