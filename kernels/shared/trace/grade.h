// What a place in a picture gives its points: how much it matters, and its colour as light.
#pragma once
#include "subject.h"

namespace ls {

struct Graded {
  Vec3 colour; // linear
  float emphasis;
  float presence = 1.0f; // less where the backdrop drops out, and needs few points
};

// As bright, and more saturated.
LS_SHARED Vec3 deepened(Vec3 light) { return light * light * (1.0f / (largest(light) + 1.0e-4f)); }

// The maps are read through a `Between`, or through what a batch of points has gathered of them.
template <class Fine, class Coarse> struct Grader {
  // A batch works out every term, since a branch would stop its loop from vectorising.
  static constexpr bool SKIPS = std::is_same_v<Fine, Between>;
  static constexpr float BACKDROP_EMPHASIS = 0.12f, INK_EMPHASIS = 1.1f;
  static constexpr float FACE_EMPHASIS = 1.5f; // more than any other, which tells the framing
  static constexpr float HEADROOM = 0.6f;
  static constexpr float SKY_LIGHT = 0.012f, GLOW_LIGHT = 0.2f,
                         STUDIO_LIGHT = 0.002f; // where a subject's is about 0.3
  const ls_grading& grading;
  const SurveySummary* totals;
  Fine here;
  Coarse around;
  float off_centre2;

  LS_SHARED Grader(const ls_grading& grading, const SurveySummary* totals, const Fine& here,
                   const Coarse& around, float u, float v)
      : grading(grading), totals(totals), here(here), around(around),
        off_centre2(square(2.0f * u - 1.0f) + square(2.0f * v - 1.0f)) {}

  // From 0 to 1. It changes slowly across a surface.
  LS_SHARED float find_prominence() const {
    float salience = around[SALIENCE_MAP] / (totals->salience.value() + 1.0e-3f);
    float least = at_least(0.75f * totals->isolation,
                           grading.has_depth ? 0.3f + 0.6f * around[RISE_MAP] : 0.0f);
    // People at the border count too.
    salience *= 1.0f + 0.8f * smoothstep(0.4f, 0.8f, around[SKIN_MAP]) * at_most(off_centre2, 1.0f);
    return at_least(smoothstep(0.0f, 1.1f, salience), least);
  }

  LS_SHARED float emphasis_for(float prominence) const {
    float emphasis = mix(0.24f, 1.1f, prominence);
    if (!grading.has_depth) return emphasis;
    float behind = grading.subject - here[LS_MAP_NEAR];
    return emphasis * mix(1.0f, 0.3f, smoothstep(0.05f, 0.5f, behind)) *
           (0.75f + 0.5f * around[RISE_MAP]);
  }

  // Gives the light to detail, lifts a dark subject, and keeps the hue.
  LS_SHARED Vec3 toned(Vec3 light, Vec3 srgb, float prominence) const {
    const float level = lightness(srgb), base = around[BASE_MAP], edge = here[LS_MAP_EDGE];
    // Skin keeps its own shading, or it would come out in blotches and its eyes would wash out.
    float skin = smoothstep(0.25f, 0.65f, around[SKIN_MAP]) * smoothstep(0.1f, 0.5f, prominence);
    skin *= 0.5f + 0.5f * smoothstep(0.1f, 0.4f, around[FACE_MAP]); // or it may be wood
    float detail = edge / (edge + 1.5f * totals->edge.value() + 0.01f);
    float brightness = 0.5f * (level + largest(srgb)),
          relief = clamp((brightness + 0.1f) / (base + 0.1f), 0.5f, 1.4f);
    float gain =
        mix((mix(0.26f, 0.72f, prominence) + 1.3f * detail) * relief * (0.4f + 0.95f * brightness),
            mix(0.45f, 1.05f, prominence) * sqrtf(relief), skin);
    // A dark subject is lifted. A pale one gets shadows, without which nothing seems to glow.
    float darkness = smoothstep(0.5f, 0.15f, mix(totals->level.value(), base, 0.5f)),
          paleness = smoothstep(0.35f, 0.7f, mix(totals->level.value(), base, 0.3f));
    float contrast = 0.55f * paleness * (1.0f - 0.4f * skin) -
                     mix(0.16f, 0.25f, totals->isolation) * darkness * (1.0f - skin);
    gain *= exp2_near(contrast * log2_near(at_most(largest(light), 1.0f) + 0.004f));
    // Black would vanish along with its backdrop, so it gets a glimmer, and more along its edges.
    float outlined =
        smoothstep(0.3f, 0.7f, totals->contrast.value()) * mix(0.08f, 1.0f, totals->isolation);
    float glimmer = smoothstep(0.35f, 0.1f, level) * outlined * (0.004f + 0.05f * square(detail));
    // The tone curve bleaches what is bright, and turns skin yellow, so this deepens colours first.
    Vec3 deep = light + (deepened(light) - light) * (0.4f * smoothstep(0.1f, 0.6f, largest(light)));
    // A scene's light pools in its middle, but what is dark at its border stays in sight.
    float aside = smoothstep(0.15f, 1.3f, off_centre2);
    gain *= 1.0f - 0.7f * aside * smoothstep(0.15f, 0.45f, base) *
                       (1.0f - at_least(skin * prominence, totals->isolation));
    return deep * gain + Vec3{0.85f, 0.92f, 1.0f} * glimmer;
  }

  // The colour of a mark's pigment, as bright as it can be. Black becomes a warm white.
  LS_SHARED Vec3 ink_colour(Vec3 srgb) const {
    auto absorbed = [&](float own, int name) {
      return saturate(1.0f - own / (around[name] + 0.01f));
    };
    Vec3 taken = {absorbed(srgb.x, PAPER_MAP), absorbed(srgb.y, PAPER_MAP + 1),
                  absorbed(srgb.z, PAPER_MAP + 2)};
    Vec3 left = grey(1.5f) - taken * (1.0f / (largest(taken) + 0.05f));
    left = left * (1.0f / largest(left));
    return left * left * Vec3{1.0f, 0.8f, 0.55f};
  }

  // Grey light reads as static, so only colour is worth much of a trace. It pools behind the middle
  // of the picture.
  LS_SHARED float backdrop_glow() const {
    const Vec3 usual = linear_light(around.colour(EXPECTED_MAP));
    float vividness =
        1.0f - at_most(usual.x, at_most(usual.y, usual.z)) / (largest(usual) + 1.0e-3f);
    return smoothstep(0.2f, 0.7f, vividness) * (1.0f - totals->paper_share) *
           mix(square(smoothstep(1.3f, 0.0f, off_centre2)), 1.0f,
               0.2f * (1.0f - totals->isolation));
  }

  // A backdrop that is dark already loses less. One with something to see in it keeps more.
  LS_SHARED float backdrop_dimming(float glow) const {
    const float expected = linear_light(largest(around.colour(EXPECTED_MAP))),
                alone = totals->isolation;
    float quiet =
        (mix(SKY_LIGHT, STUDIO_LIGHT, alone) + mix(1.0f, 0.7f, alone) * GLOW_LIGHT * glow) *
        clamp(4.0f * linear_light(totals->level.value(1.0f)), 0.2f, 1.0f);
    float dimming = mix(mix(0.14f, 0.08f, alone), quiet / (expected + quiet),
                        smoothstep(0.03f, 0.25f, expected));
    return at_least(dimming, 0.085f * smoothstep(0.08f, 0.45f, around[STRUCTURE_MAP]));
  }

  LS_SHARED float edge_above_grain() const {
    return at_least(here[LS_MAP_EDGE] - 3.0f * totals->roughness.value() - 0.004f, 0.0f);
  }

  // Edges within it keep some light, in case they belong to the subject after all.
  LS_SHARED float backdrop_outline() const {
    float edge = edge_above_grain();
    return mix(0.1f, 0.35f, totals->isolation) * edge / (edge + 0.03f) *
           square(around[LS_MAP_BACKDROP]) * (1.0f - totals->paper_share);
  }

  LS_SHARED Graded grade(Vec3 light) const {
    if (grading.grade == LS_FLAT_COLOURS) return {light, 1.0f};
    const Vec3 srgb =
        Vec3{srgb_level(light.x), srgb_level(light.y), srgb_level(light.z)} * (1.0f / 255.0f);
    // The eye sees light by ratios, so a place that is half backdrop keeps far less than half.
    const float kept = 1.0f - here[LS_MAP_BACKDROP];
    float backdrop =
              1.0f - mix(kept * kept * kept, smoothstep(0.15f, 0.8f, kept), totals->isolation),
          prominence = find_prominence(), emphasis = emphasis_for(prominence) * (1.0f - backdrop);
    float ink = smoothstep(
        0.0f, 1.0f, mark_at(*totals, srgb, around) / at_least(0.6f * totals->ink.value(), 0.08f));
    ink *= mix(0.12f, 1.0f, totals->paper_share) * INK_EMPHASIS;
    float total = emphasis + BACKDROP_EMPHASIS * backdrop + ink;
    float face = smoothstep(0.35f, 0.5f, around[FACE_MAP]) * smoothstep(0.6f, 0.8f, emphasis);
    if (grading.grade == LS_AS_INK)
      return {light,
              mix(sqrtf(emphasis), 0.45f, backdrop * (1.0f - totals->isolation)) + 0.01f + ink};
    total = mix(total, FACE_EMPHASIS, face);
    if (grading.grade == LS_OWN_COLOURS) return {light, total};

    // Round an object or a drawing, a plain grey backdrop drops out.
    const float glow = !SKIPS || backdrop > 0.0f ? backdrop_glow() : 0.0f,
                left = mix(1.0f, 0.04f,
                           totals->isolation * smoothstep(0.3f, 0.08f, around[STRUCTURE_MAP]) *
                               smoothstep(0.15f, 0.0f, glow));
    Vec3 sum = !SKIPS || emphasis > 0.0f ? toned(light, srgb, prominence) * emphasis : grey(0.0f);
    if (!SKIPS || backdrop > 0.0f) {
      const float dimming = backdrop_dimming(glow), outline = backdrop_outline();
      const Vec3 deep = deepened(light);
      sum =
          sum + ((deep + (light - deep) * dimming) * (dimming * left) + light * outline) * backdrop;
      total += outline * backdrop;
    }
    if (!SKIPS || ink > 0.0f) sum = sum + ink_colour(srgb) * ink;
    // Where points are few, one that met a faint mark would flare.
    float marked =
        at_least(smoothstep(0.14f, 0.3f, total), smoothstep(0.0f, 0.015f, edge_above_grain()));
    // A colour cannot pass white, so all leave room. The automatic exposure makes up for it.
    Vec3 colour = sum * (HEADROOM / total);
    return {colour * (1.0f / at_least(largest(colour) / at_least(largest(light), 1.0f), 1.0f)),
            total, mix(left, 1.0f, marked)};
  }
};

LS_SHARED Graded grade_at(const ls_grading& grading, float u, float v, Vec3 light) {
  const Findings found(grading.findings);
  return Grader<Between, Between>(grading, found.totals, {found.maps, u, v}, {found.coarse, u, v},
                                  u, v)
      .grade(light);
}

} // namespace ls
