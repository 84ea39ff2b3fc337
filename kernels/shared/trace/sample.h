// The tracer's last stages: which points there are, in what order, and what each one holds.
//
// A point's priority is its blue-noise rank divided by the local density. Points are sorted by
// priority, so dense regions get theirs earlier.
#pragma once
#include "../relief.h"
#include "survey.h"
#include "weigh.h"

namespace ls {

LS_SHARED const ls_tile& tile_of(const ls_tiling& tiling, int index) {
  return reinterpret_cast<const ls_tile*>(tiling.tiles)[index];
}

constexpr int RANK_BITS = 20;
constexpr uint64_t NOT_CHOSEN = ~uint64_t(0);

static_assert(1 << RANK_BITS == LS_MAX_POINTS, "a key holds a rank in its low bits");

struct Candidate {
  float u, v;
  float priority; // about its index in the order; infinite if never
  float weight;   // the picture's area per point here, over the mean for an unmasked picture
};

LS_SHARED Candidate candidate_of(const ls_picture& picture, const Maps& maps,
                                 const ls_tiling& tiling, int tile, int rank) {
  float side = float(tiling.tile_side), step = side * 0x1p-16f;
  float x = float(tile_of(tiling, tile).x) + (float(tiling.ranking[2 * rank]) + 0.5f) * step;
  float y = float(tile_of(tiling, tile).y) + (float(tiling.ranking[2 * rank + 1]) + 0.5f) * step;
  Candidate candidate{x / float(maps.width), y / float(maps.height), INFINITY, 0.0f};
  if (candidate.u >= 1.0f || candidate.v >= 1.0f) return candidate;
  int32_t mask = mask_at(picture, candidate.u, candidate.v);
  if (mask == 0) return candidate;

  int column = at_most(floor_int(x), maps.width - 1), row = at_most(floor_int(y), maps.height - 1);
  float ranks_left = (float(rank) + 0.5f) * 255.0f / float(mask), start = 0.0f;
  for (int era = 0; era < LS_ERAS; era++) {
    float rate = float(maps.raw(LS_MAP_DENSITY + era, column, row)) * tiling.era_rate[era];
    float ranks = rate * (tiling.era_end[era] - start);
    if (ranks_left < ranks) {
      candidate.priority = start + ranks_left / rate;
      candidate.weight = side * side / (rate * float(maps.width * maps.height));
      break;
    }
    ranks_left -= ranks;
    start = tiling.era_end[era];
  }
  return candidate;
}

// Positive floats sort as their bits do, and the tile and rank settle ties.
LS_SHARED uint64_t key_of(const ls_sample_args& args, int tile, int rank) {
  if (rank >= tile_of(args.tiling, tile).ranks) return NOT_CHOSEN;
  float priority = candidate_of(args.picture, args.maps, args.tiling, tile, rank).priority;
  if (!(priority < args.horizon)) return NOT_CHOSEN;
  return uint64_t(bits_of(priority)) << 32 | uint32_t(tile) << RANK_BITS | uint32_t(rank);
}

// Where a picture lies in space.
struct DepthSurface {
  Maps maps;
  ls_relief relief;

  // Interpolates across a surface, but takes one side of a depth edge.
  LS_SHARED float nearness_at(float u, float v) const {
    Corners corners = corners_at(maps[LS_MAP_NEAR], u, v);
    float low = 1.0f, high = 0.0f, closest = corners.value[0];
    for (float value : corners.value) {
      low = at_most(value, low);
      high = at_least(value, high);
      closest = fabsf(value - corners.blended) < fabsf(closest - corners.blended) ? value : closest;
    }
    return high - low > SURFACE_STEP ? closest : corners.blended;
  }

  LS_SHARED Vec3 position_of(float u, float v, float nearness) const {
    return position_in(relief, u, v, nearness);
  }

  LS_SHARED float slope_at(float u, float v, float du, float dv, float here) const {
    return surface_slope(nearness_at(u - du, v - dv), here, nearness_at(u + du, v + dv));
  }

  LS_SHARED void locate(float u, float v, Vec3& position, Vec3& normal) const {
    float du = 4.0f / float(maps.width), dv = 4.0f / float(maps.height);
    float nearness = nearness_at(u, v);
    position = position_of(u, v, nearness);
    Vec3 right = position_of(u + du, v, nearness + slope_at(u, v, du, 0.0f, nearness)) - position;
    Vec3 down = position_of(u, v + dv, nearness + slope_at(u, v, 0.0f, dv, nearness)) - position;
    normal = normalised(cross(down, right));
  }
};

struct Place {
  ls_place_args args;

  LS_SHARED void operator()(int index) const {
    Maps maps = args.grading.findings.maps;
    uint32_t which = uint32_t(args.keys[index]);
    Candidate point = candidate_of(args.picture, maps, args.tiling, int(which >> RANK_BITS),
                                   int(which & (LS_MAX_POINTS - 1)));
    const float u = point.u, v = point.v;
    Vec3 position, normal;
    DepthSurface{maps, args.relief}.locate(u, v, position, normal);
    const Graded graded = grade_at(args.grading, u, v, colour_at(args.picture, u, v));
    const float density = maps[LS_MAP_DENSITY + LS_ERAS - 1].at(floor_int(u * float(maps.width)),
                                                                floor_int(v * float(maps.height)));
    const Vec3 colour = args.grading.grade == LS_AS_LIGHT
                            ? as_stored(args.picture, without_flare(graded, density))
                            : graded.colour;
    const float values[LS_PLANES] = {
        position.x, position.y, position.z, normal.x, normal.y,     normal.z,        colour.x,
        colour.y,   colour.z,   u,          v,        point.weight, graded.emphasis, float(index)};
    LS_UNROLL
    for (int plane = 0; plane < LS_PLANES; plane++)
      args.cloud.planes[plane * args.cloud.count + index] = values[plane];
  }
};

} // namespace ls
