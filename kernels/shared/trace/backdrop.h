// Finds a picture's backdrop: a sky, a wall, a studio's sweep or a sheet of paper.
//
// It starts from the plain colours that take up much of the border, and spreads inwards until edges
// or other colours stop it. It then spreads once more, over thin dark marks and into whatever has
// its own colour, which takes in the paper inside a drawing and the sky between branches.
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
    totals->ring[i] = coarse.colour(LS_MAP_RED, at.x, at.y);
    totals->plain[i] = is_whole ? smoothstep(0.04f, 0.012f, roughness_at(at)) : 0.0f;
  }
};

struct ShareRing : Ring {
  LS_SHARED void operator()(int i) const {
    float sum = 0.0f;
    for (int other = 0; other < length(); other += 2)
      sum += 2.0f * place(other).weight * totals->plain[other] *
             likeness(totals->ring[i], totals->ring[other], 0.14f);
    totals->share[i] = sum * totals->plain[i];
  }
};

struct FindSurround : Ring {
  LS_SHARED void operator()(int) const {
    float most = 0.0f;
    for (int i = 0; i < length(); i++) most = at_least(most, totals->share[i]);
    totals->surround = most;
  }
};

struct ChooseSeeds : Ring {
  LS_SHARED void operator()(int i) const {
    float share = totals->share[i], least = place(i).least;
    totals->seed[i] = smoothstep(least, least + 0.12f, share) *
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
      plain += alike * 8.0f * place(i).weight;
    }
    coarse.store(FOREIGN_MAP, x, y, smoothstep(0.2f, 0.0f, plain));
    // The backdrop's own grain, or its clouds, cost nothing.
    float free = 0.003f + 2.0f * totals->roughness.value();
    float cost = at_least(coarse[LS_MAP_EDGE].at(x, y) - free, 0.0f) / (0.015f + 5.0f * free);
    // Another colour costs more, unless it comes as smoothly as a sky's does.
    float abrupt =
        at_least(smoothstep(0.003f, 0.012f, coarse[LS_MAP_EDGE].at(x, y)), skin_in(colour));
    cost += mix(0.01f, 0.1f, abrupt) * smoothstep(0.5f, 0.1f, seeded) +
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

struct FindSkin : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float outside =
        smoothstep(0.7f, 0.05f, coarse[LS_MAP_BACKDROP].at(x, y)) * coarse[LS_MAP_COVER].at(x, y);
    float skin = skin_in(coarse.colour(LS_MAP_RED, x, y)) * outside;
    coarse.store(SKIN_MAP, x, y, skin);
    coarse.store(FACE_MAP, x, y, skin * coarse[FOREIGN_MAP].at(x, y));
  }
};

// Ruled paper and a spreadsheet have no plain border, but one pale colour nearly all over.
struct PaleTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    float level = lightness(coarse.colour(PAPER_MAP, x, y));
    mean.add(level, smoothstep(0.6f, 0.8f, level));
  }
};

LS_SHARED float like_page(const Findings& found, int x, int y) {
  float gap2 =
      difference2(found.coarse.colour(PAPER_MAP, x, y), grey(found.totals->pale.value(-1.0f)));
  return smoothstep(0.12f, 0.08f, sqrtf(gap2)) * found.coarse[LS_MAP_COVER].at(x, y);
}

struct PageTerm : Findings {
  int32_t finds_backdrop;

  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(finds_backdrop ? like_page(*this, x, y) : 0.0f, 1.0f);
  }
};

LS_SHARED float page_share(const Totals& totals) {
  return smoothstep(0.72f, 0.8f, totals.page.value());
}

struct SumBackdropColours : Findings {
  LS_SHARED void operator()(int column, int row) const {
    Totals::Block block{};
    for (int y = row * LS_BLOCK; y < at_most((row + 1) * LS_BLOCK, coarse.height); y++) {
      for (int x = column * LS_BLOCK; x < at_most((column + 1) * LS_BLOCK, coarse.width); x++) {
        float weight = at_least(square(square(coarse[LS_MAP_BACKDROP].at(x, y))),
                                1.0e-3f * page_share(*totals) * like_page(*this, x, y));
        block = {block.colour + coarse.colour(PAPER_MAP, x, y) * weight, block.weight + weight};
      }
    }
    totals->blocks[row * COARSE_BLOCKS + column] = block;
  }
};

// How far a colour may be from the expected one, and still be the backdrop's.
LS_SHARED float backdrop_tolerance(const Totals& totals) {
  return 0.022f + 9.0f * totals.roughness.value();
}

struct SecondCosts : Findings {
  int32_t has_depth;

  // Shepard's interpolation.
  LS_SHARED Vec3 expected(int x, int y) const {
    Totals::Block sum{grey(0.0f), 1.0e-12f};
    for (int row = 0; row < coarse.blocks_down(); row++) {
      for (int column = 0; column < coarse.blocks_across(); column++) {
        float gap2 = square((float(x) + 0.5f) / LS_BLOCK - 0.5f - float(column)) +
                     square((float(y) + 0.5f) / LS_BLOCK - 0.5f - float(row));
        const Totals::Block block = totals->blocks[row * COARSE_BLOCKS + column];
        float weight = 1.0f / square(gap2 + 0.3f);
        sum = {sum.colour + block.colour * weight, sum.weight + block.weight * weight};
      }
    }
    return sum.colour * (1.0f / sum.weight);
  }

  // From the colour of the most similar part of the backdrop, since a sky has many.
  LS_SHARED float least_difference2(Vec3 colour) const {
    float least = 1.0f;
    for (int row = 0; row < coarse.blocks_down(); row++) {
      for (int column = 0; column < coarse.blocks_across(); column++) {
        const Totals::Block block = totals->blocks[row * COARSE_BLOCKS + column];
        if (block.weight > 0.25f * LS_BLOCK * LS_BLOCK)
          least = at_most(least, difference2(colour, block.colour * (1.0f / block.weight)));
      }
    }
    return least;
  }

  LS_SHARED void operator()(int x, int y) const {
    const Vec3 colour = expected(x, y), paper = coarse.colour(PAPER_MAP, x, y);
    coarse.store_colour(EXPECTED_MAP, x, y, colour);
    // A gap in a subject is more often the backdrop than a lookalike, unless it is dark or like
    // skin.
    float clear = smoothstep(0.45f, 0.65f, lightness(colour)) * (1.0f - skin_in(colour));
    float gap2 = difference2(colour, paper);
    if (clear > 0.5f && lightness(paper) > 0.45f) gap2 = at_most(gap2, least_difference2(paper));
    float unlike = smoothstep(0.5f, 1.2f, sqrtf(gap2) / backdrop_tolerance(*totals)),
          crossing = mix(0.5f, 0.04f, clear);
    // Teeth, eyes and a highlight on a forehead may all have its colour.
    unlike = at_least(unlike, smoothstep(0.4f, 0.7f, coarse[FRINGE_MAP].at(x, y)));
    float barred =
        1.0f - coarse[LS_MAP_COVER].at(x, y) + (has_depth ? coarse[RISE_MAP].at(x, y) : 0.0f);
    coarse.store(COST_MAP, x, y, unlike * crossing + barred);
    coarse.store(LS_MAP_SPARE, x, y, 1.0f - unlike);
    coarse.store(ZONE_MAP, x, y, coarse[LS_MAP_BACKDROP].at(x, y));
    // A page's paper has shadows, and a screen has panels.
    coarse.store(STRUCTURE_MAP, x, y,
                 smoothstep(0.24f, 0.16f, sqrtf(difference2(colour, paper))) * (barred < 0.5f));
  }
};

// A drawing is nearly all paper, once its thin marks are closed.
struct BlankTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(coarse[STRUCTURE_MAP].at(x, y), 1.0f);
  }
};

// And it is such marks that stopped the first spread, where a pale object has only an outline.
struct MarkedTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    float depth = lightness(coarse.colour(PAPER_MAP, x, y)) - coarse[MARK_MAP].at(x, y);
    float left = smoothstep(0.6f, 0.0f, coarse[LS_MAP_BACKDROP].at(x, y));
    mean.add(coarse[STRUCTURE_MAP].at(x, y) * smoothstep(0.06f, 0.18f, depth), left);
  }
};

LS_SHARED float drawing_share(const Totals& totals) {
  float marked = at_least(totals.marked.value(), 5.0f * totals.marked.sum / totals.blank.weight);
  return smoothstep(0.76f, 0.8f, totals.blank.value()) * smoothstep(0.15f, 0.18f, marked) *
         at_least(smoothstep(0.2f, 0.3f, totals.surround), page_share(totals));
}

// Where even the darkest part of a cell has the very colour of the backdrop.
struct FindBare : Findings {
  LS_SHARED void operator()(int x, int y) const {
    const Vec3 expected = coarse.colour(EXPECTED_MAP, x, y);
    float gap = sqrtf(difference2(expected, coarse.colour(LS_MAP_RED, x, y)));
    gap = at_least(gap, 0.7f * (lightness(expected) - coarse[MARK_MAP].at(x, y)));
    coarse.store(FRINGE_MAP, x, y,
                 smoothstep(1.1f, 0.7f, gap / at_most(backdrop_tolerance(*totals), 0.05f)));
  }
};

// Elsewhere, what the subject encloses may be a label or a white shirt. It counts as backdrop only
// if it is bare, or is a gap in a skyline.
struct FindZone : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float first = smoothstep(0.05f, 0.6f, coarse[LS_MAP_BACKDROP].at(x, y)),
          reached = coarse[ZONE_MAP].at(x, y);
    float is_drawing = drawing_share(*totals);
    float is_gap = smoothstep(0.6f, 0.9f, reached) * smoothstep(0.6f, 0.4f, totals->surround) *
                   smoothstep(0.8f, 0.5f, coarse.v(y));
    float second = smoothstep(0.1f, 0.6f, reached) * coarse[LS_MAP_SPARE].at(x, y) *
                   at_least(is_gap, coarse[FRINGE_MAP].at(x, y));
    second = at_least(second, is_drawing * coarse[STRUCTURE_MAP].at(x, y));
    float zone = at_least(first, second);
    coarse.store(ZONE_MAP, x, y, zone);
    float edge = at_least(coarse[LS_MAP_EDGE].at(x, y) - 0.006f, 0.0f);
    coarse.store(STRUCTURE_MAP, x, y, edge / (edge + 0.02f) * (1.0f - is_drawing));
  }
};

// The shadow that a dark subject casts on a pale backdrop would outshine it.
struct DarkTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    float share = lightness(coarse.colour(LS_MAP_RED, x, y)) /
                  (lightness(coarse.colour(EXPECTED_MAP, x, y)) + 0.01f);
    mean.add(smoothstep(0.6f, 0.4f, share), 1.0f - coarse[ZONE_MAP].at(x, y));
  }
};

struct ShadowCosts : Findings {
  LS_SHARED void operator()(int x, int y) const {
    const Vec3 own = coarse.colour(LS_MAP_RED, x, y), expected = coarse.colour(EXPECTED_MAP, x, y);
    float share = lightness(own) / (lightness(expected) + 0.01f);
    float is_shadow = smoothstep(0.3f, 0.5f, share) * smoothstep(1.1f, 1.02f, share) *
                      smoothstep(0.1f, 0.05f, sqrtf(difference2(own, expected * share)));
    is_shadow *= smoothstep(0.2f, 0.1f, coarse[LS_MAP_EDGE].at(x, y)) *
                 smoothstep(0.4f, 0.2f, coarse[FACE_MAP].at(x, y));
    is_shadow *=
        smoothstep(0.3f, 0.4f, totals->dark.value()) * smoothstep(0.6f, 0.7f, totals->surround);
    coarse.store(COST_MAP, x, y, mix(1.0f, 0.015f, is_shadow));
  }
};

// Where the zone ends at no edge, it fades out slowly, or the picture would look torn.
struct PrepareSoftening : Findings {
  LS_SHARED void operator()(int x, int y) const {
    constexpr float EDGE = 0.05f; // which halves what crosses a cell
    float reach = mix(24.0f, 2.0f,
                      at_least(smoothstep(0.6f, 0.85f, totals->surround), drawing_share(*totals)));
    coarse.store(ZONE_MAP, x, y, smoothstep(0.0f, 0.8f, coarse[ZONE_MAP].at(x, y)));
    coarse.store(COST_MAP, x, y,
                 1.0f - exp2_near(-1.0f / reach - square(coarse[LS_MAP_EDGE].at(x, y) / EDGE)));
  }
};

// A trace of a pale backdrop would still be grey.
struct FirmZone : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(ZONE_MAP, x, y, smoothstep(0.05f, 0.85f, coarse[ZONE_MAP].at(x, y)));
  }
};

// Away from the subject's own outline.
struct KeepInnerStructure : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(STRUCTURE_MAP, x, y,
                 coarse[STRUCTURE_MAP].at(x, y) * coarse[LS_MAP_SPARE].at(x, y));
  }
};

struct FindDifference : Findings {
  LS_SHARED void operator()(int x, int y) const {
    Vec3 expected = coarse.colour_between(EXPECTED_MAP, maps.u(x), maps.v(y));
    maps.store(LS_MAP_SPARE, x, y, sqrtf(difference2(maps.colour(LS_MAP_RED, x, y), expected)));
  }
};

// At the zone's outline, a cell is backdrop as far as its colour is. One that lies half way between
// the backdrop's colour and its neighbour's is a mix, which would ring the subject with a halo.
struct FindMatte : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float most = at_least(maps[LS_MAP_BACKDROP].at(x, y), 1.5f * backdrop_tolerance(*totals));
    float alike = smoothstep(0.9f, 0.4f, maps[LS_MAP_SPARE].at(x, y) / most);
    maps.store(LS_MAP_BACKDROP, x, y,
               mix(around(LS_MAP_BACKDROP, x, y), around(FRINGE_MAP, x, y), alike));
  }
};

template <class Device> void find_backdrop(Device& device, const ls_survey_args& args) {
  const Findings found(args.findings);
  const Maps maps = found.maps, coarse = found.coarse;
  const Ring ring{found};
  const int32_t has_depth = args.picture.depth != nullptr;
  auto each = [&](auto work) { device.each(coarse.width, coarse.height, work); };
  box_blur(device, coarse, LS_MAP_EDGE, LS_MAP_SPARE, 2, 2);
  device.each(ring.length(), ReadRing{ring, args.finds_backdrop});
  device.each(ring.length(), ShareRing{ring});
  device.each(1, FindSurround{ring});
  device.each(ring.length(), ChooseSeeds{ring});
  device.each(1, FindRoughness{ring});
  each(FirstCosts{ring, has_depth});
  // Wider edges close the gaps in an outline, through which it would flood a pale subject.
  dilate(device, coarse, STRUCTURE_MAP, COST_MAP, GAP);
  int first = 0;
  for (int side : {coarse.width, coarse.height, coarse.height, coarse.width}) {
    device.each(side, PlantSeeds{ring, first});
    first += side;
  }
  sweep(device, coarse, LS_MAP_BACKDROP, 3, Spread{});
  each(CloseIn{found});
  sweep(device, coarse, LS_MAP_BACKDROP, 1, Spread{});
  each(FindSkin{found});
  dilate(device, coarse, SKIN_MAP, SKIN_MAP, 3); // over the highlights, which are too pale to pass
  erode(device, coarse, SKIN_MAP, SKIN_MAP, 3);
  soft_blur(device, coarse, SKIN_MAP, SKIN_MAP, 3);
  soft_blur(device, coarse, FACE_MAP, FACE_MAP, 2);

  // With the brightest of each cell's colours, this is a morphological closing.
  for (int channel = PAPER_MAP; channel < PAPER_MAP + 3; channel++) {
    dilate(device, coarse, channel, channel, 1);
    erode(device, coarse, channel, channel, 2);
  }
  find_mean(device, &Totals::pale, PaleTerm{found});
  find_mean(device, &Totals::page, PageTerm{found, args.finds_backdrop});
  device.each(coarse.blocks_across(), coarse.blocks_down(), SumBackdropColours{found});
  dilate(device, coarse, SKIN_MAP, FRINGE_MAP, 3);
  each(SecondCosts{found, has_depth});
  sweep(device, coarse, ZONE_MAP, 3, Spread{});
  find_mean(device, &Totals::blank, BlankTerm{found});
  find_mean(device, &Totals::marked, MarkedTerm{found});
  each(FindBare{found});
  erode(device, coarse, FRINGE_MAP, FRINGE_MAP, 1);
  dilate(device, coarse, FRINGE_MAP, FRINGE_MAP, 2);
  each(FindZone{found});
  find_mean(device, &Totals::dark, DarkTerm{found});
  each(ShadowCosts{found});
  sweep(device, coarse, ZONE_MAP, 1, Spread{});
  each(PrepareSoftening{found});
  sweep(device, coarse, ZONE_MAP, 2, Soften{});
  each(FirmZone{found});

  erode(device, coarse, ZONE_MAP, LS_MAP_SPARE, 3);
  each(KeepInnerStructure{found});
  soft_blur(device, coarse, STRUCTURE_MAP, STRUCTURE_MAP, 6);

  dilate(device, coarse, ZONE_MAP, FRINGE_MAP, 2);
  erode(device, coarse, ZONE_MAP, LS_MAP_BACKDROP, 1);
  device.each(maps.width, maps.height, FindDifference{found});
  dilate(device, maps, LS_MAP_SPARE, LS_MAP_BACKDROP, 2);
  device.each(maps.width, maps.height, FindMatte{found});
}

// How dark a thin mark is against the backdrop around it, from 0 to 1.
LS_SHARED float mark_at(const Findings& found, Vec3 colour, float u, float v) {
  const Maps& coarse = found.coarse;
  float paper = lightness(coarse.colour_between(PAPER_MAP, u, v));
  float grain = 0.02f + 5.0f * found.totals->roughness.value();
  return saturate((paper - lightness(colour) - grain) / (paper + 0.01f)) *
         smoothstep(0.3f, 0.5f, paper) * coarse.between(ZONE_MAP, u, v);
}

struct CutOut {
  ls_cut_out_args args;

  LS_SHARED void operator()(int x, int y) const {
    const Findings found(args.findings);
    float u = (float(x) + 0.5f) / float(args.picture.width),
          v = (float(y) + 0.5f) / float(args.picture.height);
    float mark = mark_at(found, EightBit{args.picture}.levels(x, y) * (1.0f / 255.0f), u, v);
    float kept = at_least(smoothstep(0.8f, 0.2f, found.maps.between(LS_MAP_BACKDROP, u, v)),
                          smoothstep(0.05f, 0.4f, mark));
    const int64_t at = pixel_index(args.picture, x, y);
    args.mask[at] = uint8_t(
        round_within(kept * (args.picture.mask ? float(args.picture.mask[at]) : 255.0f), 255.0f));
  }
};

} // namespace ls
