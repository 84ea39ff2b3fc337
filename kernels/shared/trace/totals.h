// What the survey knows about the whole picture. It stays on the device, so that no stage waits for
// the host. Each sum is one thread's, in a fixed order.
#pragma once
#include "filters.h"

namespace ls {

constexpr int COARSE_SIDE = LS_MAP_SIDE / LS_COARSE, MOST_IN_RING = 4 * COARSE_SIDE;
constexpr int COARSE_BLOCKS = COARSE_SIDE / LS_BLOCK, PARTS = 64;

// A weighted mean.
struct Mean {
  float sum, weight;

  LS_SHARED void add(float value, float by) { sum += value * by, weight += by; }
  LS_SHARED float value(float otherwise = 0.0f) const {
    return weight > 0.0f ? sum / weight : otherwise;
  }
};

struct SurveyTotals {
  float surround; // the share of the border that the commonest plain colour takes
  Vec3 surround_colour;
  Mean roughness; // of the backdrop
  Mean edge;      // over the subject, as are the next two
  Mean sharpness;
  Mean level;
  Mean contrast;            // with a paler backdrop, or 1 in a cut-out
  Mean ink;                 // the strength of the marks on the backdrop
  Mean paper;               // the share of the subject that is such marks
  Mean backdrop;            // its share of the picture
  Mean cover;               // the share that its mask keeps
  Mean page, blank, marked; // what makes it a drawing: see paper.h
  Mean dark;                // the share of the subject that is far darker than the backdrop
  Mean salience;

  // From 0 to 1: how far it is a drawing, a page or a screen; and how far its subject stands alone,
  // in a studio, on paper or cut out.
  float paper_share, isolation;
  float subject_share; // of the picture

  // The rest is scratch.
  Mean runs[COARSE_SIDE * COARSE_BLOCKS], parts[PARTS];
  float plain[MOST_IN_RING], weight[MOST_IN_RING], share[MOST_IN_RING], seed[MOST_IN_RING];
  Vec3 ring[MOST_IN_RING];
  struct Block {
    Vec3 colour;
    float weight;
  } blocks[COARSE_BLOCKS * COARSE_BLOCKS];
};

static_assert(sizeof(SurveyTotals) <= LS_SURVEY_FLOATS * sizeof(float));

struct Findings {
  Maps maps, coarse;
  SurveyTotals* totals;

  LS_SHARED Findings(const ls_findings& findings)
      : maps(findings.maps), coarse(findings.coarse),
        totals(reinterpret_cast<SurveyTotals*>(findings.totals)) {}

  // The coarse maps at a cell of the fine ones.
  LS_SHARED Between around(int x, int y) const { return {coarse, maps.u(x), maps.v(y)}; }
};

// A mean is summed in three short steps, since one long step would leave a GPU idle. `Term` gives
// what a coarse cell adds to it.
template <class Term> struct SumRun {
  Term term;

  LS_SHARED void operator()(int x, int block) const {
    Mean run{};
    for (int y = block * LS_BLOCK; y < at_most((block + 1) * LS_BLOCK, term.coarse.height); y++)
      term(run, x, y);
    term.totals->runs[block * term.coarse.width + x] = run;
  }
};

using MeanField = Mean SurveyTotals::*;

struct SumParts : Findings {
  MeanField field; // or null, for the step before the last

  LS_SHARED void operator()(int part) const {
    const Mean* from = field ? totals->parts : totals->runs;
    const int count = field ? PARTS : coarse.width * coarse.blocks_down(), step = field ? 1 : PARTS;
    Mean all{};
    for (int i = part; i < count; i += step) all.sum += from[i].sum, all.weight += from[i].weight;
    (field ? totals->*field : totals->parts[part]) = all;
  }
};

template <class Device, class Term>
void find_mean(Device& device, MeanField field, const Term& term) {
  device.each(term.coarse.width, term.coarse.blocks_down(), SumRun<Term>{term});
  device.each(PARTS, SumParts{term, nullptr});
  device.each(1, SumParts{term, field});
}

} // namespace ls
