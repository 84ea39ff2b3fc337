// What in a picture is its subject, and how bright that is.
#pragma once
#include "matte.h"

namespace ls {

// The coarse maps that this step borrows.
enum { SOLID_MAP = LS_MAP_DENSITY, DETAIL_MAP, WEIGHT_MAP };

// Blur leaves an edge its slope, but not its curvature. Faint fur counts nearly as bold print does.
LS_SHARED float sharpness_of(float share, float own, float left, float right, float above,
                             float below) {
  float bend = fabsf(4.0f * own - left - right - above - below);
  return share * bend / (bend + 0.03f + 0.06f * own);
}

// The share of each coarse cell that is subject, and the strength of its marks.
struct ReadSubject : Findings {
  LS_SHARED void operator()(int column, int row) const {
    const Map luma = maps[LS_MAP_LUMA];
    float solid = 0.0f, sharpness = 0.0f;
    for (int i = 0; i < LS_COARSE * LS_COARSE; i++) {
      int x = at_most((column * maps.width) / coarse.width + i % LS_COARSE, maps.width - 1);
      int y = at_most((row * maps.height) / coarse.height + i / LS_COARSE, maps.height - 1);
      float own = (1.0f - maps[LS_MAP_BACKDROP].at(x, y)) * maps[LS_MAP_COVER].at(x, y);
      solid += own;
      sharpness += sharpness_of(own, luma.at(x, y), luma.at(x - 1, y), luma.at(x + 1, y),
                                luma.at(x, y - 1), luma.at(x, y + 1));
    }
    float mark = mark_at(*totals, grey(coarse[MARK_MAP].at(column, row)),
                         {coarse, coarse.u(column), coarse.v(row)});
    solid /= LS_COARSE * LS_COARSE;
    coarse.store(SOLID_MAP, column, row, solid);
    coarse.store(MARK_MAP, column, row, mark);
    coarse.store(BASE_MAP, column, row, solid * coarse[LS_MAP_LUMA].at(column, row));
    coarse.store(DETAIL_MAP, column, row, sharpness / (LS_COARSE * LS_COARSE));
  }
};

struct EdgeTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(coarse[LS_MAP_EDGE].at(x, y), coarse[SOLID_MAP].at(x, y));
  }
};

struct SharpnessTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.sum += coarse[DETAIL_MAP].at(x, y), mean.weight += coarse[SOLID_MAP].at(x, y);
  }
};

struct InkTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(coarse[MARK_MAP].at(x, y), square(coarse[MARK_MAP].at(x, y)));
  }
};

// Marks on a backdrop are drawing or writing if there is little else.
struct PaperTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    float marked = smoothstep(0.05f, 0.3f, coarse[MARK_MAP].at(x, y));
    mean.add(1.0f, marked);
    mean.add(0.0f, coarse[SOLID_MAP].at(x, y) * (1.0f - marked));
  }
};

struct BackdropTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(1.0f - coarse[SOLID_MAP].at(x, y), 1.0f);
  }
};

// What draws the eye: detail in focus, colours that the border lacks, skin, and the middle.
struct FindSalience : Findings {
  int32_t has_depth;

  LS_SHARED void operator()(int x, int y) const {
    float solid = coarse[SOLID_MAP].at(x, y), weight = coarse[WEIGHT_MAP].at(x, y) + 1.0e-3f;
    float detail = coarse[DETAIL_MAP].at(x, y) / weight,
          focus = square(detail) / (square(detail) + square(totals->sharpness.value()) + 1.0e-6f);
    float foreign = coarse[FOREIGN_MAP].at(x, y), skin = coarse[FACE_MAP].at(x, y);
    float central = 1.0f / (1.0f + 1.2f * coarse.off_centre2(x, y));
    float salience = 0.7f * central *
                     ((0.12f + focus) * (0.6f + 0.6f * foreign) +
                      1.15f * focus * (0.8f * skin + 0.3f * coarse[SKIN_MAP].at(x, y)));
    if (has_depth) salience *= 0.3f + 1.2f * coarse[RISE_MAP].at(x, y);
    coarse.store(SALIENCE_MAP, x, y, salience * solid);
    coarse.store(BASE_MAP, x, y, coarse[BASE_MAP].at(x, y) / weight);
  }
};

struct NormaliseSalience : Findings {
  LS_SHARED void operator()(int x, int y) const {
    coarse.store(SALIENCE_MAP, x, y,
                 coarse[SALIENCE_MAP].at(x, y) / (coarse[WEIGHT_MAP].at(x, y) + 1.0e-3f));
  }
};

// Weighted by itself, so that it is that of the subject and not of the whole picture.
struct SalienceTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    float salience = coarse[SALIENCE_MAP].at(x, y);
    mean.add(salience, square(salience) * coarse[SOLID_MAP].at(x, y));
  }
};

struct LevelTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    mean.add(coarse[LS_MAP_LUMA].at(x, y),
             square(coarse[SALIENCE_MAP].at(x, y)) * coarse[SOLID_MAP].at(x, y));
  }
};

// Along the subject's outline: whether it will have nothing to stand out from.
struct ContrastTerm : Findings {
  LS_SHARED void operator()(Mean& mean, int x, int y) const {
    float solid = coarse[SOLID_MAP].at(x, y), cover = coarse[LS_MAP_COVER].at(x, y);
    mean.add(mix(1.0f, lightness(coarse.colour(EXPECTED_MAP, x, y)), cover), 1.0f - solid);
  }
};

struct Conclude : Findings {
  LS_SHARED void operator()(int) const {
    totals->paper_share = smoothstep(0.12f, 0.4f, totals->paper.value());
    float on_paper = totals->paper_share * smoothstep(0.5f, 0.7f, totals->backdrop.value());
    // What the backdrop leaves of a gradient has no edges, and is no subject.
    float solid = totals->edge.weight * smoothstep(0.006f, 0.05f, totals->edge.value());
    totals->subject_share = (totals->paper.sum + solid) / float(coarse.width * coarse.height);
    float cut_out = smoothstep(0.95f, 0.85f, totals->cover.value());
    totals->isolation =
        at_least(at_least(on_paper, cut_out), smoothstep(0.45f, 0.7f, totals->surround));
  }
};

// From the maps that ReadSubject fills.
template <class Device> void find_subject(Device& device, const Findings& found, bool has_depth) {
  const Maps coarse = found.coarse;
  auto each = [&](auto work) { device.each(coarse.width, coarse.height, work); };
  find_mean(device, &SurveyTotals::edge, EdgeTerm{found});
  find_mean(device, &SurveyTotals::sharpness, SharpnessTerm{found});
  find_mean(device, &SurveyTotals::ink, InkTerm{found});
  find_mean(device, &SurveyTotals::paper, PaperTerm{found});
  find_mean(device, &SurveyTotals::backdrop, BackdropTerm{found});
  find_mean(device, &SurveyTotals::contrast, ContrastTerm{found});
  constexpr int RADIUS = 5;
  soft_blur(device, coarse, SOLID_MAP, WEIGHT_MAP, RADIUS);
  soft_blur(device, coarse, DETAIL_MAP, DETAIL_MAP, RADIUS);
  soft_blur(device, coarse, BASE_MAP, BASE_MAP, RADIUS);
  each(FindSalience{found, has_depth});
  soft_blur(device, coarse, SALIENCE_MAP, SALIENCE_MAP, RADIUS);
  each(NormaliseSalience{found});
  // What the subject encloses is part of it, however smooth.
  dilate(device, coarse, SALIENCE_MAP, SALIENCE_MAP, 14);
  erode(device, coarse, SALIENCE_MAP, SALIENCE_MAP, 14);
  box_blur(device, coarse, SALIENCE_MAP, SALIENCE_MAP, 2, 2);
  find_mean(device, &SurveyTotals::salience, SalienceTerm{found});
  find_mean(device, &SurveyTotals::level, LevelTerm{found});
  device.each(1, Conclude{found});
}

} // namespace ls
