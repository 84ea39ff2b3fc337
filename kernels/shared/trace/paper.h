// Whether a picture is marks on paper, and how strong a mark is.
#pragma once
#include "totals.h"

namespace ls {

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

LS_SHARED float page_share(const SurveyTotals& totals) {
  return smoothstep(0.72f, 0.8f, totals.page.value());
}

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

LS_SHARED float drawing_share(const SurveyTotals& totals) {
  float marked = at_least(totals.marked.value(), 5.0f * totals.marked.sum / totals.blank.weight);
  return smoothstep(0.76f, 0.8f, totals.blank.value()) * smoothstep(0.15f, 0.18f, marked) *
         at_least(smoothstep(0.2f, 0.3f, totals.surround), page_share(totals));
}

// How dark a thin mark is against the backdrop around it, from 0 to 1.
LS_SHARED float mark_at(const SurveyTotals& totals, Vec3 colour, const Between& coarse) {
  float zone = coarse[ZONE_MAP];
  if (zone == 0.0f) return 0.0f;
  float paper = lightness(coarse.colour(PAPER_MAP)),
        grain = 0.02f + 5.0f * totals.roughness.value();
  return saturate((paper - lightness(colour) - grain) / (paper + 0.01f)) *
         smoothstep(0.3f, 0.5f, paper) * zone;
}

} // namespace ls
