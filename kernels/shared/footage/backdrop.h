// A frame's backdrop. A picture's rests on a flood from the border, which may leak on one frame and
// not on the next. Here the flood only qualifies patches. Each cell then takes an average of their
// votes, over several frames, so that the result changes about as gradually as the clip does.
#pragma once
#include "patches.h"

namespace ls {

struct Neighbouring : Patches {
  ls_survey_frame_args args;

  LS_SHARED bool has_frame(int index) const {
    return index < LS_BACKDROP_FRAMES && args.frames[index].patches;
  }

  // Another frame counts where it shows the same thing, and so not across a cut.
  LS_SHARED float share_of(int index, Vec3 own, Vec3 theirs) const {
    return args.shares[index] * likeness(own, theirs, 0.2f);
  }
};

struct AveragePatch : Neighbouring {
  LS_SHARED void operator()(int column, int row) const {
    Mean vote{}, surround{}, roughness{};
    for (int index = 0; has_frame(index); index++) {
      const Patches frame(args.frames[index]);
      const FramePatch& theirs = frame.at(column, row);
      vote.add(theirs.backdrop, share_of(index, at(column, row).colour, theirs.colour));
      surround.add(frame.patches->surround, args.shares[index]);
      roughness.add(frame.patches->roughness, args.shares[index]);
    }
    at(column, row).vote = vote.value();
    if (column == 0 && row == 0) totals->surround = surround.value(), totals->roughness = roughness;
  }
};

struct VoteBackdrop : Neighbouring {
  static constexpr int SIDE = PATCH_SIDE;
  static constexpr float REACH = 7.0f; // of a vote, in patches
  static constexpr float TOLERANCE = 0.07f;

  template <int N>
  LS_SHARED void find_flood(int first, int y, const float (*own)[N], float* flood) const {
    float total[N] = {}, theirs[4][N];
    each_lane<N>([&](int i) { flood[i] = 0.0f; });
    for (int index = 0; has_frame(index); index++) {
      const Maps other = args.frames[index].findings.coarse;
      LS_UNROLL
      for (int plane = 0; plane < 4; plane++)
        other.read_run<N>(plane < 3 ? LS_MAP_RED + plane : FLOOD_MAP, first, y, theirs[plane]);
      each_lane<N>([&](int i) LS_INLINE {
        const float weight = share_of(index, {own[0][i], own[1][i], own[2][i]},
                                      {theirs[0][i], theirs[1][i], theirs[2][i]});
        flood[i] += weight * smoothstep(0.0f, 0.4f, theirs[3][i]), total[i] += weight;
      });
    }
    each_lane<N>([&](int i) { flood[i] /= total[i]; });
  }

  template <int N> LS_SHARED void run(int first, int lanes, int y) const {
    float own[3][N], expected[3][N] = {}, total[N] = {}, votes[N] = {}, usual[N] = {};
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      coarse.read_run<N>(LS_MAP_RED + channel, first, y, own[channel]);
    auto colour_of = [&](int i) { return Vec3{own[0][i], own[1][i], own[2][i]}; };
    for (int row = 0; row < down(); row++) {
      const float below = square((float(y) + 0.5f) / SIDE - 0.5f - float(row));
      for (int column = 0; column < across(); column++) {
        const float seed = at(column, row).vote,
                    start = (float(first) + 0.5f) / SIDE - 0.5f - float(column);
        const float closest = at_least(at_least(start, -start - float(N - 1) / SIDE), 0.0f);
        if (seed == 0.0f || square(closest) + below >= square(REACH)) continue;
        const Vec3 colour = at(column, row).colour;
        // The same for any N, since these sums of eighths are exact.
        each_lane<N>([&](int i) LS_INLINE {
          const float inside =
              at_least(square(REACH) - below - square(start + float(i) / SIDE), 0.0f);
          const float near = seed * square(square(inside * (1.0f / square(REACH))));
          const float alike = likeness(colour_of(i), colour, TOLERANCE),
                      weight = near * (alike + 0.01f);
          expected[0][i] += weight * colour.x, expected[1][i] += weight * colour.y,
              expected[2][i] += weight * colour.z;
          total[i] += weight, votes[i] += near * square(alike);
        });
      }
    }
    each_outer([&](const FramePatch& patch) {
      const Vec3 colour = patch.colour;
      const float weight = patch.border;
      each_lane<N>([&](int i)
                       LS_INLINE { usual[i] += weight * likeness(colour_of(i), colour, 0.2f); });
    });

    float zone[N], cover[N], edge[N], flood[N], rise[N] = {}, foreign[N];
    coarse.read_run<N>(LS_MAP_COVER, first, y, cover);
    coarse.read_run<N>(LS_MAP_SPARE, first, y, edge);
    if (args.has_depth) coarse.read_run<N>(RISE_MAP, first, y, rise);
    find_flood<N>(first, y, own, flood);
    each_lane<N>([&](int i) LS_INLINE {
      const float share = 1.0f / (total[i] + 1.0e-12f);
      expected[0][i] *= share, expected[1][i] *= share, expected[2][i] *= share;
      // A gap in the subject counts only if it has the backdrop's very colour, and not that of
      // skin.
      const float gap =
          likeness(colour_of(i), {expected[0][i], expected[1][i], expected[2][i]}, 0.05f) *
          (1.0f - skin_in(colour_of(i)));
      const float open = at_least(flood[i], gap) * (1.0f - rise[i]);
      // What has the backdrop's colour is told from it by its texture.
      zone[i] = smoothstep(0.0f, 1.0f, sqrtf(votes[i])) * smoothstep(0.06f, 0.02f, edge[i]) *
                cover[i] * open;
      foreign[i] = smoothstep(0.2f, 0.0f, usual[i]);
    });
    coarse.store_run<N>(ZONE_MAP, first, lanes, y, zone);
    coarse.store_run<N>(LS_MAP_BACKDROP, first, lanes, y, zone);
    coarse.store_run<N>(FOREIGN_MAP, first, lanes, y, foreign);
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++) {
      coarse.store_run<N>(EXPECTED_MAP + channel, first, lanes, y, expected[channel]);
    }
  }
};

// Fills ZONE_MAP, EXPECTED_MAP and FOREIGN_MAP.
template <class Device> void vote_backdrop(Device& device, const ls_survey_frame_args& args) {
  const Neighbouring frames{args.frames[0], args};
  device.each(frames.across(), frames.down(), AveragePatch{frames});
  device.each_batch(frames.coarse.width, frames.coarse.height, VoteBackdrop{frames});
}

// The backdrop around a place.
struct NearBackdrop {
  Vec3 colour;
  float least, most; // of its share

  // At its outline, a place is backdrop as far as its colour is. One on an edge may be a mix of
  // both sides, which would ring the subject with a halo.
  LS_SHARED float share_for(Vec3 srgb, float edge, float tolerance) const {
    const float gap = sqrtf(difference2(srgb, colour)) / at_least(1.5f * tolerance, 2.2f * edge);
    return mix(least, most, smoothstep(0.9f, 0.4f, gap));
  }
};

template <class Reading> LS_SHARED NearBackdrop backdrop_near(const Reading& around) {
  return {around.colour(EXPECTED_MAP), around[LS_MAP_BACKDROP], around[FRINGE_MAP]};
}

} // namespace ls
