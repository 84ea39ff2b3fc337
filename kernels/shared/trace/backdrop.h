// Finds a picture's backdrop: a sky, a wall, a studio's sweep or a sheet of paper.
//
// After its first spread, from the border, it spreads once more, over thin dark marks and into
// whatever has its own colour. That takes in the paper inside a drawing and the sky between
// branches.
#pragma once
#include "border.h"
#include "paper.h"

namespace ls {

struct FindSkin : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float outside =
        smoothstep(0.7f, 0.05f, coarse[LS_MAP_BACKDROP].at(x, y)) * coarse[LS_MAP_COVER].at(x, y);
    float skin = skin_in(coarse.colour(LS_MAP_RED, x, y)) * outside;
    coarse.store(SKIN_MAP, x, y, skin);
    coarse.store(FACE_MAP, x, y, skin * coarse[FOREIGN_MAP].at(x, y));
  }
};

template <class Device> void find_skin(Device& device, const Findings& found) {
  const Maps coarse = found.coarse;
  device.each(coarse.width, coarse.height, FindSkin{found});
  dilate(device, coarse, SKIN_MAP, SKIN_MAP, 3); // over the highlights, which are too pale to pass
  erode(device, coarse, SKIN_MAP, SKIN_MAP, 3);
  soft_blur(device, coarse, SKIN_MAP, SKIN_MAP, 3);
  soft_blur(device, coarse, FACE_MAP, FACE_MAP, 2);
}

// With the brightest of each cell's colours, this is a morphological closing.
template <class Device> void close_paper(Device& device, Maps coarse) {
  for (int channel = PAPER_MAP; channel < PAPER_MAP + 3; channel++) {
    dilate(device, coarse, channel, channel, 1);
    erode(device, coarse, channel, channel, 2);
  }
}

struct CoverTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(coarse[LS_MAP_COVER].at(x, y), 1.0f);
  }
};

struct SumBackdropColours : Findings {
  LS_SHARED void operator()(int column, int row) const {
    SurveyTotals::Block block{};
    for (int y = row * LS_BLOCK; y < at_most((row + 1) * LS_BLOCK, coarse.height); y++) {
      for (int x = column * LS_BLOCK; x < at_most((column + 1) * LS_BLOCK, coarse.width); x++) {
        float weight = mix(square(square(coarse[LS_MAP_BACKDROP].at(x, y))), like_page(*this, x, y),
                           page_share(*totals));
        block = {block.colour + coarse.colour(PAPER_MAP, x, y) * weight, block.weight + weight};
      }
    }
    totals->blocks[row * COARSE_BLOCKS + column] = block;
  }
};

// How far a colour may be from the expected one, and still be the backdrop's.
LS_SHARED float backdrop_tolerance(const SurveyTotals& totals) {
  return 0.022f + 9.0f * totals.roughness.value();
}

struct SecondCosts : Findings {
  int32_t has_depth;

  // Shepard's interpolation.
  LS_SHARED Vec3 expected(int x, int y) const {
    SurveyTotals::Block sum{grey(0.0f), 1.0e-12f};
    for (int row = 0; row < coarse.blocks_down(); row++) {
      for (int column = 0; column < coarse.blocks_across(); column++) {
        float gap2 = square((float(x) + 0.5f) / float(LS_BLOCK) - 0.5f - float(column)) +
                     square((float(y) + 0.5f) / float(LS_BLOCK) - 0.5f - float(row));
        const SurveyTotals::Block block = totals->blocks[row * COARSE_BLOCKS + column];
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
        const SurveyTotals::Block block = totals->blocks[row * COARSE_BLOCKS + column];
        if (block.weight > 0.25f * float(LS_BLOCK * LS_BLOCK))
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

// A sensor's noise is nothing to see, and nor is a studio's cloth.
LS_SHARED float structure_of(const SurveyTotals& totals, float edge) {
  float grain = clamp(1.5f * totals.roughness.value(), 0.006f,
                      mix(0.011f, 0.04f, smoothstep(0.6f, 0.85f, totals.surround)));
  edge = at_least(edge - grain, 0.0f);
  return edge / (edge + 0.02f);
}

// Elsewhere, what the subject encloses may be a label or a white shirt. It counts as backdrop only
// if it is bare, or is a gap in a skyline.
struct FindZone : Findings {
  LS_SHARED void operator()(int x, int y) const {
    float first = smoothstep(0.05f, 0.6f, coarse[LS_MAP_BACKDROP].at(x, y)),
          reached = coarse[ZONE_MAP].at(x, y);
    float is_drawing = drawing_share(*totals);
    // A white tower has a cloud's colour too, so a gap is only dimmed.
    float is_gap = 0.4f * smoothstep(0.6f, 0.9f, reached) * smoothstep(0.8f, 0.5f, coarse.v(y));
    float second = smoothstep(0.1f, 0.6f, reached) * coarse[LS_MAP_SPARE].at(x, y) *
                   mix(is_gap, coarse[FRINGE_MAP].at(x, y), studio_share(*totals));
    second = at_least(second, is_drawing * coarse[STRUCTURE_MAP].at(x, y));
    float zone = at_least(first, second);
    coarse.store(ZONE_MAP, x, y, zone);
    coarse.store(STRUCTURE_MAP, x, y,
                 structure_of(*totals, coarse[LS_MAP_EDGE].at(x, y)) * (1.0f - is_drawing));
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
    // Few subjects have the very hue of a coloured backdrop, so its lit parts count too.
    float vivid = smoothstep(0.1f, 0.2f, sqrtf(difference2(expected, grey(lightness(expected))))) *
                  (1.0f - skin_in(own));
    float is_shadow = smoothstep(0.3f, 0.5f, share) *
                      at_least(smoothstep(1.1f, 1.02f, share), vivid) *
                      smoothstep(0.1f + 0.06f * vivid, 0.05f + 0.06f * vivid,
                                 sqrtf(difference2(own, expected * share)));
    is_shadow *= smoothstep(0.2f, 0.1f, coarse[LS_MAP_EDGE].at(x, y) * (1.0f + 1.5f * vivid)) *
                 smoothstep(0.4f, 0.2f, coarse[FACE_MAP].at(x, y) * (1.0f - vivid));
    is_shadow *= at_least(smoothstep(0.3f, 0.4f, totals->dark.value()), vivid) *
                 smoothstep(0.6f, 0.7f, totals->surround);
    coarse.store(COST_MAP, x, y, mix(1.0f, 0.015f - 0.012f * vivid, is_shadow));
  }
};

// Where the zone ends at no edge, it fades out slowly, or the picture would look torn.
struct PrepareSoftening : Findings {
  LS_SHARED void operator()(int x, int y) const {
    constexpr float EDGE = 0.05f; // which halves what crosses a cell
    float reach = mix(24.0f, 2.0f,
                      at_least(smoothstep(0.6f, 0.85f, totals->surround), drawing_share(*totals)));
    // An edge's own cell belongs to neither side, so nothing may pass on from it either.
    float edge = 0.0f;
    for (int way = 1; way < 9; way += 2)
      edge = at_least(edge, coarse[LS_MAP_EDGE].at(x + way % 3 - 1, y + way / 3 - 1));
    edge = at_least(edge - 2.0f * EDGE, coarse[LS_MAP_EDGE].at(x, y));
    coarse.store(ZONE_MAP, x, y,
                 mix(coarse[ZONE_MAP].at(x, y), smoothstep(0.0f, 0.8f, coarse[ZONE_MAP].at(x, y)),
                     studio_share(*totals)));
    coarse.store(COST_MAP, x, y, 1.0f - exp2_near(-1.0f / reach - square(edge / EDGE)));
  }
};

// Away from the subject's own outline.
struct KeepInnerStructure : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(STRUCTURE_MAP, x, y,
                 coarse[STRUCTURE_MAP].at(x, y) * coarse[LS_MAP_SPARE].at(x, y));
  }
};

template <class Device> void spread_structure(Device& device, const Findings& found) {
  erode(device, found.coarse, ZONE_MAP, LS_MAP_SPARE, 3);
  device.each(found.coarse.width, found.coarse.height, KeepInnerStructure{found});
  soft_blur(device, found.coarse, STRUCTURE_MAP, STRUCTURE_MAP, 6);
}

// Fills ZONE_MAP.
template <class Device> void find_backdrop(Device& device, const ls_survey_args& args) {
  const Findings found(args.findings);
  const Maps coarse = found.coarse;
  const int32_t has_depth = args.picture.depth != nullptr;
  auto each = [&](auto work) { device.each(coarse.width, coarse.height, work); };
  spread_from_border(device, args);
  find_skin(device, found);
  close_paper(device, coarse);
  find_mean(device, &SurveyTotals::cover, CoverTerm{found});
  find_mean(device, &SurveyTotals::page, PageTerm{found, args.finds_backdrop});
  device.each(coarse.blocks_across(), coarse.blocks_down(), SumBackdropColours{found});
  dilate(device, coarse, SKIN_MAP, FRINGE_MAP, 3);
  each(SecondCosts{found, has_depth});
  sweep(device, coarse, ZONE_MAP, 3, Spread{});
  find_mean(device, &SurveyTotals::blank, BlankTerm{found});
  find_mean(device, &SurveyTotals::marked, MarkedTerm{found});
  each(FindBare{found});
  erode(device, coarse, FRINGE_MAP, FRINGE_MAP, 1);
  dilate(device, coarse, FRINGE_MAP, FRINGE_MAP, 2);
  each(FindZone{found});
  find_mean(device, &SurveyTotals::dark, DarkTerm{found});
  each(ShadowCosts{found});
  sweep(device, coarse, ZONE_MAP, 1, Spread{});
  each(PrepareSoftening{found});
  sweep(device, coarse, ZONE_MAP, 2, Soften{});

  spread_structure(device, found);
}

} // namespace ls
