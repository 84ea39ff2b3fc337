// A star as a round disc with a bright rim. Its edge softens in step with its radius, and it is
// drawn at the level that just resolves that edge, which bounds its cost.
#pragma once
#include "stamp.h"

namespace ls {

constexpr float EDGE_PER_RADIUS = 1.0f / 16.0f; // the edge's deviation
constexpr float NARROWEST_STAR = 0.62f;         // px²; a finer one would move in visible steps
constexpr float MAX_STAR_POWER = 0x1p34f;

static_assert((double(LS_MAX_POINTS) * double(MAX_POWER) +
               double(LS_MAX_STARS) * double(MAX_STAR_POWER)) *
                      TAP_SUM * TAP_SUM <
                  0x1p62,
              "every point and star on one cell must stay within what sum_to_float reads");

struct Disc {
  int level;
  int left, top, side; // the square of cells that holds it; no cells if it does not show
  float x, y, outer2, edge_scale;
  Vec3 power; // per unit of weight, once normalised
};

LS_SHARED int stamp_count(const ls_draw_args& draw) {
  return draw.round_end ? 0 : draw.body.cloud.count;
}

LS_SHARED int star_count(const ls_draw_args& draw) {
  return draw.round_end ? at_most<int>(draw.round_end, LS_MAX_STARS) : draw.stars.cloud.count;
}

// A large stamp is squarish, so a few large points are drawn as stars are, with the same variance.
LS_SHARED Splat round_point(const ls_draw_args& draw, int index) {
  constexpr float SOFTNESS = 0.07f; // the share of that which its edge has
  Splat splat = splat_of<LS_STYLE_LIGHT>(draw, {draw.body, draw.round_end - 1 - index});
  splat.blur = sqrtf(square(splat.blur) + 4.0f * (1.0f - SOFTNESS) * splat.variance);
  splat.variance *= SOFTNESS;
  splat.power = {at_most(splat.power.x, MAX_POWER), at_most(splat.power.y, MAX_POWER),
                 at_most(splat.power.z, MAX_POWER)};
  return splat;
}

LS_SHARED Splat star_splat(const ls_draw_args& draw, int star) {
  return draw.round_end ? round_point(draw, star) : splat_of<STARS>(draw, {draw.stars, star});
}

// Like any splat, a star lies on two levels: part 0 is on the finer and part 1 on the coarser.
LS_SHARED Disc disc_of(const ls_draw_args& draw, const Splat& splat, int part) {
  float variance = at_least(splat.variance, NARROWEST_STAR);
  float largest_radius = 0.5f * two_to(draw.target.pyramid.levels - 2) / EDGE_PER_RADIUS;
  float radius = at_most(sqrtf(square(splat.blur) + variance), largest_radius);
  LevelChoice choice =
      choose_level(variance + square(radius * EDGE_PER_RADIUS), draw.target.pyramid.levels);
  float share = draw.share * (part ? choice.coarse_share : 1.0f - choice.coarse_share);

  Disc disc;
  disc.level = choice.level + part;
  float shrink = two_to(-disc.level);
  // A smoothstep of half-width w blurs like a variance of w²/5.
  float edge = sqrtf(5.0f * (part ? NARROWEST : choice.variance));
  // The outer radius tends to r + edge, and stays tighter while the disc is mostly edge.
  float r = radius * shrink, inner = at_least(r - edge, 0.0f);
  float outer = sqrtf(r * r + edge * edge + 2.0f * r * edge * r / (r + edge));
  disc.x = clamp(splat.x * shrink, -1.0e5f, 1.0e5f);
  disc.y = clamp(splat.y * shrink, -1.0e5f, 1.0e5f);
  disc.outer2 = square(outer);
  disc.edge_scale = 1.0f / (disc.outer2 - square(inner));
  disc.power =
      Vec3{clamp(splat.power.x, 0.0f, MAX_STAR_POWER), clamp(splat.power.y, 0.0f, MAX_STAR_POWER),
           clamp(splat.power.z, 0.0f, MAX_STAR_POWER)} *
      share;
  disc.left = floor_int(disc.x - outer + 0.5f);
  disc.top = floor_int(disc.y - outer + 0.5f);
  disc.side = floor_int(2.0f * outer) + 1;

  const ls_level& level = draw.target.pyramid.level[disc.level];
  bool visible = largest(disc.power) > 0.0f && disc.left + disc.side > -REACH &&
                 disc.left <= level.width + REACH && disc.top + disc.side > -REACH &&
                 disc.top <= level.height + REACH;
  disc.side = visible ? disc.side : 0;
  return disc;
}

LS_SHARED Disc disc_of(const ls_draw_args& draw, int star, int part) {
  return disc_of(draw, star_splat(draw, star), part);
}

LS_SHARED int32_t disc_weight(const Disc& disc, int column, int row) {
  float distance2 = square(float(disc.left + column) + 0.5f - disc.x) +
                    square(float(disc.top + row) + 0.5f - disc.y);
  float inside = saturate((disc.outer2 - distance2) * disc.edge_scale);
  float rim = 0.75f + 0.45f * square(at_most(distance2 / disc.outer2, 1.0f));
  return round_within(4096.0f * inside * inside * (3.0f - 2.0f * inside) * rim, 8192.0f);
}

// Dividing by the weights' own total keeps a star's light constant as it moves and blurs.
LS_SHARED void normalise(Disc& disc, int32_t total) {
  disc.power = disc.power * (float(TAP_SUM * TAP_SUM) / float(at_least(total, 1)));
}

constexpr float MAX_DISC_ADDEND = MAX_STAR_POWER * (TAP_SUM * TAP_SUM);

LS_SHARED uint64_t disc_addend(float power_per_weight, int32_t weight) {
  return wide_within(power_per_weight * float(weight), MAX_DISC_ADDEND);
}

// The cells of a disc's square that are drawn. The far ends are included.
struct Box {
  int left, top, right, bottom;
};

LS_SHARED Box drawn_box(const Disc& disc, const ls_level& level) {
  return {at_least(disc.left, -REACH), at_least(disc.top, -REACH),
          at_most(disc.left + disc.side - 1, level.width + REACH),
          at_most(disc.top + disc.side - 1, level.height + REACH)};
}

} // namespace ls
