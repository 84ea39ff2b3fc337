// A hidden layer's depth and colours, from its sources.
#pragma once
#include "sources.h"

namespace ls {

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
    for (int tap = 0; tap < 27; tap++) {
      int reach = 2 << tap / 9, at_x = x + reach * (tap % 3 - 1),
          at_y = y + reach * (tap / 3 % 3 - 1);
      found |= int32_t(maps[FRONT_MAP].at(at_x, at_y) - own > LEAST_TEAR) &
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

} // namespace ls
