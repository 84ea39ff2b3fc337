// Square patches of a frame, and how surely each belongs to its backdrop.
#pragma once
#include "maps.h"

namespace ls {

// The coarse map that holds how far the backdrop reaches from the border.
enum { FLOOD_MAP = LS_MAP_COVER_PEAK };

constexpr int PATCH_SIDE = 8; // in coarse cells

struct FramePatch {
  Vec3 colour;
  float plain, roughness;
  float border;   // its weight among those on the border
  float share;    // of the border that has its colour
  float backdrop; // judged from its own frame
  float vote;     // and from the neighbouring frames too
};

struct FramePatches {
  float surround, roughness; // as in SurveyTotals, from this frame alone
  FramePatch all[(COARSE_SIDE / PATCH_SIDE) * (COARSE_SIDE / PATCH_SIDE)];
};

static_assert(sizeof(FramePatches) <= LS_PATCH_FLOATS * sizeof(float));

struct Patches : Findings {
  FramePatches* patches;

  LS_SHARED Patches(const ls_frame_maps& frame)
      : Findings(frame.findings), patches(reinterpret_cast<FramePatches*>(frame.patches)) {}

  LS_SHARED int across() const { return ceil_div(coarse.width, PATCH_SIDE); }
  LS_SHARED int down() const { return ceil_div(coarse.height, PATCH_SIDE); }
  LS_SHARED float v(int row) const { return (float(row) + 0.5f) / float(down()); }
  LS_SHARED FramePatch& at(int column, int row) const {
    return patches->all[row * across() + column];
  }

  // Visits every other cell of one.
  template <class Visit> LS_SHARED void each_cell(int column, int row, const Visit& visit) const {
    constexpr int SIDE = PATCH_SIDE;
    for (int i = 0; i < SIDE * SIDE; i += 2)
      visit(column * SIDE + i % SIDE + i / SIDE % 2, row * SIDE + i / SIDE);
  }

  // Visits those on the border.
  template <class Visit> LS_SHARED void each_outer(const Visit& visit) const {
    for (int row = 0; row < down(); row++) {
      const int step = row == 0 || row == down() - 1 ? 1 : at_least(across() - 1, 1);
      for (int column = 0; column < across(); column += step) visit(at(column, row));
    }
  }

  // LS_MAP_SPARE holds the edges, a little blurred.
  LS_SHARED float plainness(int x, int y) const {
    return smoothstep(0.04f, 0.012f, coarse[LS_MAP_SPARE].at(x, y)) *
           square(coarse[LS_MAP_COVER].at(x, y));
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
    Mean roughness{};
    float total = 0.0f;
    each_cell(column, row, [&](int x, int y) LS_INLINE {
      const float own = plainness(x, y);
      // Its plain part gives its colour, if it has one.
      sum = sum + coarse.colour(LS_MAP_RED, x, y) * (own + 0.01f);
      total += own + 0.01f;
      roughness.add(coarse[LS_MAP_SPARE].at(x, y), own);
    });
    const float plain =
        finds_backdrop ? roughness.weight * (2.0f / (PATCH_SIDE * PATCH_SIDE)) : 0.0f;
    at(column, row) = {sum * (1.0f / total),
                       plain,
                       roughness.value(),
                       border_weight(column, row),
                       0.0f,
                       0.0f,
                       0.0f};
  }
};

struct SharePatch : Patches {
  LS_SHARED void operator()(int column, int row) const {
    const Vec3 colour = at(column, row).colour;
    float sum = 0.0f;
    each_outer([&](const FramePatch& other) {
      sum += other.border * other.plain * likeness(colour, other.colour, 0.14f);
    });
    at(column, row).share = sum;
  }
};

struct FindPatchSurround : Patches {
  LS_SHARED void operator()(int) const {
    float most = 0.0f;
    Mean roughness{};
    each_outer([&](const FramePatch& patch) {
      most = at_least(most, patch.share * patch.plain);
      roughness.add(patch.roughness, square(patch.share * patch.plain));
    });
    totals->surround = patches->surround = most;
    patches->roughness = roughness.value();
  }
};

// A plain patch may be backdrop if much of the border has its colour.
struct ChoosePatch : Patches {
  LS_SHARED void operator()(int column, int row) const {
    FramePatch& patch = at(column, row);
    // Unless it lies all round, a backdrop is high up. What is dark outshines nothing.
    const float likely =
        smoothstep(0.9f, 0.45f, v(row)) * smoothstep(0.25f, 0.4f, largest(patch.colour));
    patch.backdrop = patch.plain * at_least(likely, studio_share(*totals)) *
                     smoothstep(0.06f, 0.24f, patch.share);
  }
};

struct StartFlood : Patches {
  static constexpr int INSET = 4; // past a thin frame

  LS_SHARED void operator()(int x, int y) const {
    // The backdrop's own grain, or its clouds, cost nothing.
    const float free = 0.004f + 2.0f * patches->roughness;
    const float cost = at_least(coarse[LS_MAP_SPARE].at(x, y) - free, 0.0f) / (0.03f + 8.0f * free);
    coarse.store(COST_MAP, x, y, cost + 1.0f - coarse[LS_MAP_COVER].at(x, y));
    float start = 0.0f;
    if (at_most(at_most(x, coarse.width - 1 - x), at_most(y, coarse.height - 1 - y)) < INSET) {
      const FramePatch& patch = at(x / PATCH_SIDE, y / PATCH_SIDE);
      start = sqrtf(patch.backdrop) * plainness(x, y) *
              likeness(coarse.colour(LS_MAP_RED, x, y), patch.colour, 0.2f);
    }
    coarse.store(FLOOD_MAP, x, y, start);
  }
};

// A face may have the colour of the wall behind it.
struct KeepReachedPatch : Patches {
  LS_SHARED void operator()(int column, int row) const {
    Mean reached{};
    each_cell(column, row, [&](int x, int y) LS_INLINE {
      reached.add(smoothstep(0.0f, 0.5f, coarse[FLOOD_MAP].at(x, y)), plainness(x, y));
    });
    at(column, row).backdrop *= reached.value();
  }
};

template <class Device> void find_patches(Device& device, const ls_map_frame_args& args) {
  const Patches patches(args.frame);
  const Maps coarse = patches.coarse;
  auto each = [&](auto work) { device.each(patches.across(), patches.down(), work); };
  box_blur(device, coarse, LS_MAP_EDGE, LS_MAP_SPARE, 1, 1);
  each(ReadPatch{patches, args.finds_backdrop});
  each(SharePatch{patches});
  device.each(1, FindPatchSurround{patches});
  each(ChoosePatch{patches});
  device.each(coarse.width, coarse.height, StartFlood{patches});
  sweep(device, coarse, FLOOD_MAP, 2, Spread{});
  each(KeepReachedPatch{patches});
}

} // namespace ls
