// What a place in a picture gives its points: how much it matters, and its colour as light.
#pragma once
#include "surroundings.h"

namespace ls {

struct Graded {
  Vec3 colour; // linear
  float emphasis;
  float presence = 1.0f; // less where the backdrop drops out, and needs few points
};

// As bright, and more saturated.
LS_SHARED Vec3 deepened(Vec3 light) { return light * light * (1.0f / (largest(light) + 1.0e-4f)); }

// The share of a place that counts as backdrop, given how much of it is.
LS_SHARED float counted_backdrop(const Overall& overall, float share) {
  // The eye sees light by ratios, so a place that is half backdrop keeps far less than half.
  const float kept = 1.0f - share;
  return 1.0f - mix(kept * kept * kept, smoothstep(0.15f, 0.8f, kept), overall.isolation);
}

// Which terms a grade works out. A batch has to choose before its loop, for that to vectorise.
enum GradeTerms { NEEDED_TERMS, ALL_TERMS, SUBJECT_TERMS };

struct Grader {
  static constexpr float BACKDROP_EMPHASIS = 0.12f, INK_EMPHASIS = 1.1f;
  static constexpr float FACE_EMPHASIS = 1.5f; // more than any other, which tells the framing
  static constexpr float HEADROOM = 0.6f;
  const ls_grading& grading;
  const Overall& overall;
  Surroundings around;
  float edge, nearness, backdrop; // at the place itself

  LS_SHARED float find_emphasis() const {
    float emphasis = mix(0.24f, 1.1f, around.prominence);
    if (!grading.has_depth) return emphasis;
    return emphasis * mix(1.0f, 0.3f, smoothstep(0.05f, 0.5f, grading.subject - nearness)) *
           (0.75f + 0.5f * around.rise);
  }

  // Gives the light to detail, lifts a dark subject, and keeps the hue.
  LS_SHARED Vec3 toned(Vec3 light, Vec3 srgb) const {
    const float level = lightness(srgb), prominence = around.prominence;
    float detail = edge / (edge + 1.5f * overall.edge + 0.01f);
    float brightness = 0.5f * (level + largest(srgb)),
          relief = clamp((brightness + 0.1f) / (around.base + 0.1f), 0.5f, 1.4f);
    float gain =
        mix((mix(0.26f, 0.72f, prominence) + 1.3f * detail) * relief * (0.4f + 0.95f * brightness),
            mix(0.45f, 1.05f, prominence) * sqrtf(relief), around.skin);
    gain *= exp2_near(around.contrast * log2_near(at_most(largest(light), 1.0f) + 0.004f));
    // Black would vanish along with its backdrop, so it gets a glimmer, and more along its edges.
    float glimmer =
        smoothstep(0.35f, 0.1f, level) * overall.outlined * (0.004f + 0.05f * square(detail));
    // The tone curve bleaches what is bright, and turns skin yellow, so this deepens colours first.
    Vec3 deep = light + (deepened(light) - light) * (0.4f * smoothstep(0.1f, 0.6f, largest(light)));
    return deep * (gain * around.pooling) + Vec3{0.85f, 0.92f, 1.0f} * glimmer;
  }

  // The colour of a mark's pigment, as bright as it can be. Black becomes a warm white.
  LS_SHARED Vec3 ink_colour(Vec3 srgb) const {
    auto absorbed = [&](float own, float paper) { return saturate(1.0f - own / (paper + 0.01f)); };
    Vec3 taken = {absorbed(srgb.x, around.paper.x), absorbed(srgb.y, around.paper.y),
                  absorbed(srgb.z, around.paper.z)};
    Vec3 left = grey(1.5f) - taken * (1.0f / (largest(taken) + 0.05f));
    left = left * (1.0f / largest(left));
    return left * left * Vec3{1.0f, 0.8f, 0.55f};
  }

  LS_SHARED float edge_above_grain() const {
    return at_least(edge - 3.0f * overall.roughness - 0.004f, 0.0f);
  }

  // Edges within it keep some light, in case they belong to the subject after all.
  LS_SHARED float backdrop_outline() const {
    float above = edge_above_grain();
    return mix(0.1f, 0.35f, overall.isolation) * above / (above + 0.03f) * square(around.backdrop) *
           (1.0f - overall.paper_share);
  }

  LS_SHARED Graded grade(Vec3 light, Vec3 srgb, GradeTerms terms) const {
    auto needs = [&](float share) LS_INLINE {
      return terms == ALL_TERMS || (terms == NEEDED_TERMS && share > 0.0f);
    };
    const float emphasis = find_emphasis() * (1.0f - backdrop);
    const float mark =
        mark_on(lightness(around.paper), lightness(srgb), overall.roughness) * around.zone;
    const float ink = terms == SUBJECT_TERMS
                          ? 0.0f
                          : smoothstep(0.0f, 1.0f, mark / overall.ink) *
                                (mix(0.12f, 1.0f, overall.paper_share) * INK_EMPHASIS);
    if (grading.grade == LS_AS_INK)
      return {light,
              mix(sqrtf(emphasis), 0.45f, backdrop * (1.0f - overall.isolation)) + 0.01f + ink};
    float total = mix(emphasis + BACKDROP_EMPHASIS * backdrop + ink, FACE_EMPHASIS,
                      around.face * smoothstep(0.6f, 0.8f, emphasis));
    if (grading.grade == LS_OWN_COLOURS) return {light, total};

    Vec3 sum =
        terms != NEEDED_TERMS || emphasis > 0.0f ? toned(light, srgb) * emphasis : grey(0.0f);
    if (needs(backdrop)) {
      const float dimming = around.dimming, outline = backdrop_outline();
      const Vec3 deep = deepened(light);
      sum = sum + ((deep + (light - deep) * dimming) * (dimming * around.left) + light * outline) *
                      backdrop;
      total += outline * backdrop;
    }
    if (needs(ink)) sum = sum + ink_colour(srgb) * ink;
    // Where points are few, one that met a faint mark would flare.
    float marked =
        at_least(smoothstep(0.14f, 0.3f, total), smoothstep(0.0f, 0.015f, edge_above_grain()));
    // A colour cannot pass white, so all leave room. The automatic exposure makes up for it.
    Vec3 colour = sum * (HEADROOM / total);
    return {colour * (1.0f / at_least(largest(colour) / at_least(largest(light), 1.0f), 1.0f)),
            total, mix(around.left, 1.0f, marked)};
  }
};

LS_SHARED Graded grade_at(const ls_grading& grading, float u, float v, Vec3 light) {
  if (grading.grade == LS_FLAT_COLOURS) return {light, 1.0f};
  const Findings found(grading.findings);
  const Overall overall(*found.totals);
  const Between here(found.maps, u, v);
  const float backdrop = counted_backdrop(overall, here[LS_MAP_BACKDROP]);
  const Surveyor<Between> surveyor{overall, {found.coarse, u, v}, off_centre2(u, v)};
  const Surroundings around = surveyor.find(grading.has_depth, backdrop > 0.0f);
  const Vec3 levels = {srgb_level(light.x), srgb_level(light.y), srgb_level(light.z)};
  const float nearness = grading.has_depth ? here[LS_MAP_NEAR] : 0.0f;
  return Grader{grading, overall, around, here[LS_MAP_EDGE], nearness, backdrop}.grade(
      light, levels * (1.0f / 255.0f), NEEDED_TERMS);
}

} // namespace ls
