// The backdrop's first spread. It starts from the plain colours that take up much of the border,
// and goes inwards until edges or other colours stop it.
#pragma once
#include <initializer_list>

#include "sweeps.h"
#include "totals.h"

namespace ls {

// The cells along the border: the top, the left, the right and the bottom.
struct Ring : Findings {
  static constexpr int INSET = 3; // past a thin frame, or a scan's edge

  struct Place {
    int x, y;
    float weight; // a subject is most often cut by the bottom, and least often by the top
    float least;  // the share of the border that its colour needs
  };

  LS_SHARED int length() const { return 2 * (coarse.width + coarse.height); }

  LS_SHARED Place place(int i) const {
    const int width = coarse.width, height = coarse.height;
    const int left = at_most(INSET, width / 8), top = at_most(INSET, height / 8);
    if (i < width) return {i, top, 0.42f / float(width), 0.08f};
    if (i >= width + 2 * height)
      return {i - width - 2 * height, height - 1 - top, 0.1f / float(width), 0.45f};
    int y = (i - width) % height;
    return {i - width < height ? left : width - 1 - left, y,
            (0.38f - 0.28f * coarse.v(y)) / float(height), 0.16f};
  }

  LS_SHARED float roughness_at(Place at) const { return coarse[LS_MAP_SPARE].at(at.x, at.y); }
};

struct ReadRing : Ring {
  int32_t finds_backdrop;

  LS_SHARED void operator()(int i) const {
    const Place at = place(i);
    bool is_whole = finds_backdrop && coarse[LS_MAP_COVER].at(at.x, at.y) > 0.99f;
    totals->weight[i] = at.weight;
    totals->ring[i] = coarse.colour(LS_MAP_RED, at.x, at.y);
    totals->plain[i] = is_whole ? smoothstep(0.04f, 0.012f, roughness_at(at)) : 0.0f;
  }
};

struct ShareRing : Ring {
  LS_SHARED void operator()(int i) const {
    float sum = 0.0f;
    for (int other = 0; other < length(); other += 2)
      sum += 2.0f * totals->weight[other] * totals->plain[other] *
             likeness(totals->ring[i], totals->ring[other], 0.14f);
    totals->share[i] = sum * totals->plain[i];
  }
};

struct FindSurround : Ring {
  LS_SHARED void operator()(int) const {
    float most = 0.0f;
    int best = 0;
    for (int i = 0; i < length(); i++) {
      best = totals->share[i] > most ? i : best;
      most = at_least(most, totals->share[i]);
    }
    totals->surround = most;
    totals->surround_colour = totals->ring[best];
  }
};

// How surely one backdrop lies all round the subject.
LS_SHARED float studio_share(const SurveyTotals& totals) {
  return smoothstep(0.45f, 0.65f, totals.surround);
}

struct ChooseSeeds : Ring {
  LS_SHARED void operator()(int i) const {
    float share = totals->share[i], least = place(i).least;
    // Unless it lies all round, a backdrop is high up, as a sky or a wall is. And what is dark
    // outshines nothing, and may be hair or fur.
    float likely = smoothstep(0.6f, 0.35f, coarse.v(place(i).y)) *
                   smoothstep(0.25f, 0.4f, largest(totals->ring[i]));
    totals->seed[i] = at_least(likely, studio_share(*totals)) *
                      smoothstep(least, least + 0.12f, share) *
                      smoothstep(0.25f, 0.6f, share / (totals->surround + 1.0e-6f));
  }
};

struct FindRoughness : Ring {
  LS_SHARED void operator()(int) const {
    Mean mean{};
    for (int i = 0; i < length(); i += 4) mean.add(roughness_at(place(i)), totals->seed[i]);
    totals->roughness = mean;
  }
};

struct FirstCosts : Ring {
  int32_t has_depth;

  LS_SHARED void operator()(int x, int y) const {
    const Vec3 colour = coarse.colour(LS_MAP_RED, x, y);
    float seeded = 0.0f, plain = 0.0f;
    for (int i = 0; i < length(); i += 8) {
      float alike = likeness(colour, totals->ring[i], 0.2f);
      seeded = at_least(seeded, alike * smoothstep(0.0f, 0.3f, totals->seed[i]));
      plain += alike * 8.0f * totals->weight[i];
    }
    coarse.store(FOREIGN_MAP, x, y, smoothstep(0.2f, 0.0f, plain));
    // The backdrop's own grain, or its clouds, cost nothing.
    float free = 0.003f + 2.0f * totals->roughness.value();
    float cost = at_least(coarse[LS_MAP_EDGE].at(x, y) - free, 0.0f) / (0.015f + 5.0f * free);
    // Another colour costs more, unless it comes as smoothly as a sky's does.
    float abrupt =
        at_least(smoothstep(0.005f, 0.014f, coarse[LS_MAP_EDGE].at(x, y)), skin_in(colour));
    cost += mix(0.004f, 0.1f, abrupt) * smoothstep(0.5f, 0.1f, seeded) +
            (has_depth ? coarse[RISE_MAP].at(x, y) : 0.0f);
    coarse.store(STRUCTURE_MAP, x, y, cost + 1.0f - coarse[LS_MAP_COVER].at(x, y));
    coarse.store(LS_MAP_BACKDROP, x, y, 0.0f);
  }
};

// One side of the ring at a time, since the sides cross.
struct PlantSeeds : Ring {
  int first;

  LS_SHARED void operator()(int index) const {
    const Place at = place(first + index);
    float seed = totals->seed[first + index] - coarse[COST_MAP].at(at.x, at.y);
    coarse.store(LS_MAP_BACKDROP, at.x, at.y,
                 at_least(seed, coarse[LS_MAP_BACKDROP].at(at.x, at.y)));
  }
};

constexpr int GAP = 2; // cells to each side

// The costs of the last few cells, up to the true edges.
struct CloseIn : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(LS_MAP_BACKDROP, x, y, smoothstep(0.0f, 0.6f, coarse[LS_MAP_BACKDROP].at(x, y)));
    coarse.store(COST_MAP, x, y, coarse[STRUCTURE_MAP].at(x, y) + 0.25f / (GAP + 1));
  }
};

// Fills the coarse LS_MAP_BACKDROP.
template <class Device> void spread_from_border(Device& device, const ls_survey_args& args) {
  const Ring ring{args.findings};
  const Maps coarse = ring.coarse;
  box_blur(device, coarse, LS_MAP_EDGE, LS_MAP_SPARE, 2, 2);
  device.each(ring.length(), ReadRing{ring, args.finds_backdrop});
  device.each(ring.length(), ShareRing{ring});
  device.each(1, FindSurround{ring});
  device.each(ring.length(), ChooseSeeds{ring});
  device.each(1, FindRoughness{ring});
  device.each(coarse.width, coarse.height, FirstCosts{ring, args.picture.depth != nullptr});
  // Wider edges close the gaps in an outline, through which it would flood a pale subject.
  dilate(device, coarse, STRUCTURE_MAP, COST_MAP, GAP);
  int first = 0;
  for (int side : {coarse.width, coarse.height, coarse.height, coarse.width}) {
    device.each(side, PlantSeeds{ring, first});
    first += side;
  }
  sweep(device, coarse, LS_MAP_BACKDROP, 3, Spread{});
  device.each(coarse.width, coarse.height, CloseIn{ring});
  sweep(device, coarse, LS_MAP_BACKDROP, 1, Spread{});
}

} // namespace ls
