// Whether a picture is marks on paper, and how strong a mark is.
#pragma once
#include "border.h"

namespace ls {

LS_SHARED float like_paper(Vec3 colour) {
  return smoothstep(0.4f, 0.5f, lightness(colour)) *
         smoothstep(0.22f, 0.16f, sqrtf(difference2(colour, grey(lightness(colour)))));
}

// A sheet on a desk, ruled paper and a spreadsheet have no plain border. But once their marks are
// closed, their middle is pale, even and nearly grey.
LS_SHARED float like_page(const Findings& found, int x, int y) {
  auto paper = [&](int across, int down) {
    return found.coarse.colour(PAPER_MAP, x + across, y + down);
  };
  float slope2 = difference2(paper(-2, 0), paper(2, 0)) + difference2(paper(0, -2), paper(0, 2));
  return like_paper(paper(0, 0)) * smoothstep(0.1f, 0.06f, sqrtf(slope2)) *
         found.coarse[LS_MAP_COVER].at(x, y);
}

LS_SHARED float middle_weight(const Maps& coarse, int x, int y) {
  return smoothstep(1.0f, 0.3f, coarse.off_centre2(x, y)) + 0.05f;
}

struct PageTerm : Findings {
  int32_t finds_backdrop;

  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(finds_backdrop ? like_page(*this, x, y) : 0.0f, middle_weight(coarse, x, y));
  }
};

LS_SHARED float page_share(const SurveyTotals& totals) {
  // With paper all round the border, the first spread knows better.
  return smoothstep(0.78f, 0.84f, totals.page.value()) *
         smoothstep(0.8f, 0.7f, totals.surround * like_paper(totals.surround_colour));
}

// A drawing is nearly all paper, once its thin marks are closed.
struct BlankTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(coarse[STRUCTURE_MAP].at(x, y),
             mix(1.0f, middle_weight(coarse, x, y), page_share(*totals)));
  }
};

// And it is such marks that stopped the first spread, where a pale object has only an outline.
struct MarkedTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    const float paper = lightness(coarse.colour(PAPER_MAP, x, y)),
                depth = paper - coarse[MARK_MAP].at(x, y);
    // A dark thing with pale specks closes into paper too.
    float around = 0.0f;
    for (int tap = 0; tap < 25; tap++)
      around += lightness(coarse.colour(LS_MAP_RED, x + 2 * (tap % 5 - 2), y + 2 * (tap / 5 - 2)));
    float is_thin = smoothstep(
        0.62f, 0.74f, around / (25.0f * lightness(coarse.colour(EXPECTED_MAP, x, y)) + 0.01f));
    float left = smoothstep(0.6f, 0.0f, coarse[LS_MAP_BACKDROP].at(x, y));
    mean.add(coarse[STRUCTURE_MAP].at(x, y) * smoothstep(0.06f, 0.18f, depth) * is_thin, left);
  }
};

LS_SHARED float drawing_share(const SurveyTotals& totals) {
  float marked = at_least(totals.marked.value(), 5.0f * totals.marked.sum / totals.cover.weight);
  // Where the middle is all paper, there is no object that a few marks could belong to.
  marked *= mix(1.0f, 4.0f,
                smoothstep(0.9f, 0.94f, totals.page.value()) *
                    (1.0f - studio_share(totals) * like_paper(totals.surround_colour)));
  return smoothstep(0.76f, 0.8f, totals.blank.value()) * smoothstep(0.15f, 0.18f, marked) *
         at_least(smoothstep(0.2f, 0.3f, totals.surround), page_share(totals));
}

// How dark a thin mark is against the backdrop around it, from 0 to 1.
LS_SHARED float mark_on(float paper, float own, float roughness) {
  return saturate((paper - own - (0.02f + 5.0f * roughness)) / (paper + 0.01f)) *
         smoothstep(0.3f, 0.5f, paper);
}

LS_SHARED float mark_at(const SurveyTotals& totals, Vec3 colour, const Between& coarse) {
  float zone = coarse[ZONE_MAP];
  if (zone == 0.0f) return 0.0f;
  return mark_on(lightness(coarse.colour(PAPER_MAP)), lightness(colour), totals.roughness.value()) *
         zone;
}

} // namespace ls
