// A frame's backdrop. A picture's is flooded from the border, but a flood would leak on one frame
// and not on the next. Here every step is an average, so the result changes only as the frame does.
//
// The frame is cut into patches. A plain patch is backdrop if much of the border has its colour,
// and a cell is backdrop if such patches near it have its own.
#pragma once
#include "maps.h"

namespace ls {

// They use the ring's scratch: `ring` for their colours, `plain`, `weight`, `share` and `seed`.
struct Patches : Findings {
  static constexpr int SIDE = 8; // in coarse cells
  static_assert((COARSE_SIDE / SIDE) * (COARSE_SIDE / SIDE) <= MOST_IN_RING);

  LS_SHARED int across() const { return ceil_div(coarse.width, SIDE); }
  LS_SHARED int down() const { return ceil_div(coarse.height, SIDE); }
  LS_SHARED int count() const { return across() * down(); }
  LS_SHARED float v(int row) const { return (float(row) + 0.5f) / float(down()); }

  // Visits those on the border.
  template <class Visit> LS_SHARED void each_outer(const Visit& visit) const {
    for (int row = 0; row < down(); row++) {
      const int step = row == 0 || row == down() - 1 ? 1 : at_least(across() - 1, 1);
      for (int column = 0; column < across(); column += step) visit(row * across() + column);
    }
  }
};

struct ReadPatch : Patches {
  int32_t finds_backdrop;

  // As the ring's: a subject is most often cut by the bottom, and least often by the top.
  LS_SHARED float border_weight(int column, int row) const {
    const float ends = (row == 0 ? 0.42f : 0.0f) + (row == down() - 1 ? 0.1f : 0.0f);
    const float sides = float((column == 0) + (column == across() - 1)) * (0.38f - 0.28f * v(row));
    return ends / float(across()) + sides / float(down());
  }

  LS_SHARED void operator()(int column, int row) const {
    Vec3 sum = grey(0.0f);
    float plain = 0.0f, total = 0.0f;
    for (int i = 0; i < SIDE * SIDE; i += 2) {
      const int x = column * SIDE + i % SIDE + i / SIDE % 2, y = row * SIDE + i / SIDE;
      const float own = smoothstep(0.04f, 0.012f, coarse[LS_MAP_SPARE].at(x, y)) *
                        square(coarse[LS_MAP_COVER].at(x, y));
      // Its plain part gives its colour, if it has one.
      sum = sum + coarse.colour(LS_MAP_RED, x, y) * (own + 0.01f);
      plain += own, total += own + 0.01f;
    }
    const int index = row * across() + column;
    totals->ring[index] = sum * (1.0f / total);
    totals->plain[index] = finds_backdrop ? plain * (2.0f / (SIDE * SIDE)) : 0.0f;
    totals->weight[index] = border_weight(column, row);
  }
};

struct SharePatch : Patches {
  LS_SHARED void operator()(int index) const {
    float sum = 0.0f;
    each_outer([&](int other) {
      sum += totals->weight[other] * totals->plain[other] *
             likeness(totals->ring[index], totals->ring[other], 0.14f);
    });
    totals->share[index] = sum;
  }
};

struct FindPatchSurround : Patches {
  LS_SHARED void operator()(int) const {
    float most = 0.0f;
    each_outer(
        [&](int index) { most = at_least(most, totals->share[index] * totals->plain[index]); });
    totals->surround = most;
  }
};

struct ChoosePatch : Patches {
  LS_SHARED void operator()(int column, int row) const {
    const int index = row * across() + column;
    const Vec3 colour = totals->ring[index];
    // Unless it lies all round, a backdrop is high up. What is dark outshines nothing.
    const float likely = smoothstep(0.9f, 0.45f, v(row)) * smoothstep(0.25f, 0.4f, largest(colour));
    totals->seed[index] = totals->plain[index] * at_least(likely, studio_share(*totals)) *
                          smoothstep(0.06f, 0.24f, totals->share[index]);
  }
};

struct VoteBackdrop : Patches {
  static constexpr float REACH = 2.5f; // in patches, at which a vote counts half
  static constexpr float TOLERANCE = 0.07f;
  int32_t has_depth;

  template <int N> LS_SHARED void run(int first, int lanes, int y) const {
    float own[3][N], expected[3][N] = {}, total[N] = {}, votes[N] = {}, usual[N] = {};
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      coarse.read_run<N>(LS_MAP_RED + channel, first, y, own[channel]);
    auto colour_of = [&](int i) { return Vec3{own[0][i], own[1][i], own[2][i]}; };
    for (int row = 0, index = 0; row < down(); row++) {
      const float below = square((float(y) + 0.5f) / SIDE - 0.5f - float(row));
      for (int column = 0; column < across(); column++, index++) {
        const float seed = totals->seed[index],
                    start = (float(first) + 0.5f) / SIDE - 0.5f - float(column);
        if (seed == 0.0f) continue;
        const Vec3 colour = totals->ring[index];
        // The same for any N, since these sums of eighths are exact.
        each_lane<N>([&](int i) LS_INLINE {
          const float gap2 = (square(start + float(i) / SIDE) + below) * (1.0f / square(REACH));
          const float near = seed / square(1.0f + gap2),
                      alike = likeness(colour_of(i), colour, TOLERANCE);
          const float weight = near * (alike + 0.01f);
          expected[0][i] += weight * colour.x, expected[1][i] += weight * colour.y,
              expected[2][i] += weight * colour.z;
          total[i] += weight, votes[i] += near * square(alike);
        });
      }
    }
    each_outer([&](int index) {
      const Vec3 colour = totals->ring[index];
      const float weight = totals->weight[index];
      each_lane<N>([&](int i)
                       LS_INLINE { usual[i] += weight * likeness(colour_of(i), colour, 0.2f); });
    });

    float zone[N], cover[N], rise[N] = {}, foreign[N];
    coarse.read_run<N>(LS_MAP_COVER, first, y, cover);
    if (has_depth) coarse.read_run<N>(RISE_MAP, first, y, rise);
    each_lane<N>([&](int i) {
      zone[i] = smoothstep(0.0f, 1.0f, sqrtf(votes[i])) * cover[i] * (1.0f - rise[i]);
      foreign[i] = smoothstep(0.2f, 0.0f, usual[i]);
    });
    coarse.store_run<N>(ZONE_MAP, first, lanes, y, zone);
    coarse.store_run<N>(LS_MAP_BACKDROP, first, lanes, y, zone);
    coarse.store_run<N>(FOREIGN_MAP, first, lanes, y, foreign);
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++) {
      each_lane<N>([&](int i) { expected[channel][i] /= total[i] + 1.0e-12f; });
      coarse.store_run<N>(EXPECTED_MAP + channel, first, lanes, y, expected[channel]);
    }
  }
};

struct RoughnessTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    const float edge = coarse[LS_MAP_EDGE].at(x, y);
    mean.add(edge, square(coarse[ZONE_MAP].at(x, y)) * smoothstep(0.04f, 0.012f, edge));
  }
};

// Fills ZONE_MAP, EXPECTED_MAP and FOREIGN_MAP.
template <class Device> void vote_backdrop(Device& device, const ls_survey_frame_args& args) {
  const Patches patches{args.findings};
  const Maps coarse = patches.coarse;
  box_blur(device, coarse, LS_MAP_EDGE, LS_MAP_SPARE, 1, 1);
  device.each(patches.across(), patches.down(), ReadPatch{patches, args.finds_backdrop});
  device.each(patches.count(), SharePatch{patches});
  device.each(1, FindPatchSurround{patches});
  device.each(patches.across(), patches.down(), ChoosePatch{patches});
  device.each_batch(coarse.width, coarse.height, VoteBackdrop{patches, args.depth != nullptr});
  find_mean(device, &SurveyTotals::roughness, RoughnessTerm{patches});
}

} // namespace ls
