// What a place in a picture gives its points: how much it matters, and its colour as light.
#pragma once
#include "subject.h"

namespace ls {

struct Graded {
  Vec3 colour; // linear
  float emphasis;
};

// As bright, and more saturated.
LS_SHARED Vec3 deepened(Vec3 light) { return light * light * (1.0f / (largest(light) + 1.0e-4f)); }

struct Grader : Findings {
  static constexpr float BACKDROP_EMPHASIS = 0.12f, INK_EMPHASIS = 1.1f;
  static constexpr float FACE_EMPHASIS = 1.5f; // more than any other, which tells the framing
  static constexpr float HEADROOM = 0.6f;
  static constexpr float SKY_LIGHT = 0.045f,
                         STUDIO_LIGHT = 0.002f; // where a subject's is about 0.3
  ls_grading grading;

  LS_SHARED Grader(const ls_grading& grading) : Findings(grading.findings), grading(grading) {}

  // From 0 to 1. It changes slowly across a surface.
  LS_SHARED float prominence_at(float u, float v) const {
    float salience = coarse.between(SALIENCE_MAP, u, v) / (totals->salience.value() + 1.0e-3f);
    float least = at_least(0.75f * isolation(*totals),
                           grading.has_depth ? 0.3f + 0.6f * coarse.between(RISE_MAP, u, v) : 0.0f);
    // People at the border count too.
    salience *= 1.0f + 0.8f * smoothstep(0.4f, 0.8f, coarse.between(SKIN_MAP, u, v)) *
                           at_most(square(2.0f * u - 1.0f) + square(2.0f * v - 1.0f), 1.0f);
    return at_least(smoothstep(0.0f, 1.1f, salience), least);
  }

  LS_SHARED float emphasis_at(float prominence, float u, float v) const {
    float emphasis = mix(0.24f, 1.1f, prominence);
    if (!grading.has_depth) return emphasis;
    float behind = grading.subject - maps.between(LS_MAP_NEAR, u, v);
    return emphasis * mix(1.0f, 0.3f, smoothstep(0.05f, 0.5f, behind)) *
           (0.75f + 0.5f * coarse.between(RISE_MAP, u, v));
  }

  // Gives the light to detail, lifts a dark subject, and keeps the hue.
  LS_SHARED Vec3 toned(Vec3 light, Vec3 srgb, float prominence, float u, float v) const {
    const float level = lightness(srgb), base = coarse.between(BASE_MAP, u, v),
                edge = maps.between(LS_MAP_EDGE, u, v);
    // Skin keeps its own shading, or it would come out in blotches and its eyes would wash out.
    float skin = smoothstep(0.25f, 0.65f, coarse.between(SKIN_MAP, u, v)) *
                 smoothstep(0.1f, 0.4f, prominence);
    skin *=
        0.5f + 0.5f * smoothstep(0.1f, 0.4f, coarse.between(FACE_MAP, u, v)); // or it may be wood
    float detail = edge / (edge + 1.5f * totals->edge.value() + 0.01f);
    float brightness = 0.5f * (level + largest(srgb)),
          relief = clamp((brightness + 0.1f) / (base + 0.1f), 0.5f, 1.4f);
    float gain =
        mix((mix(0.26f, 0.72f, prominence) + 1.3f * detail) * relief * (0.4f + 0.95f * brightness),
            1.05f * sqrtf(relief), skin);
    float darkness = smoothstep(0.5f, 0.15f, mix(totals->level.value(), base, 0.5f));
    gain *= exp2_near(-mix(0.16f, 0.25f, isolation(*totals)) * darkness * (1.0f - skin) *
                      log2_near(at_most(largest(light), 1.0f) + 0.004f));
    // Black would vanish along with its backdrop, so it gets a glimmer, and more along its edges.
    float outlined =
        smoothstep(0.3f, 0.7f, totals->contrast.value()) * mix(0.08f, 1.0f, isolation(*totals));
    float glimmer = smoothstep(0.35f, 0.1f, level) * outlined * (0.004f + 0.05f * square(detail));
    // The tone curve bleaches what is bright, and turns skin yellow, so this deepens colours first.
    Vec3 deep = light + (deepened(light) - light) * (0.3f * smoothstep(0.1f, 0.6f, largest(light)));
    // A scene's light pools in its middle, but what is dark at its border stays in sight.
    float aside = smoothstep(0.2f, 1.5f, square(2.0f * u - 1.0f) + square(2.0f * v - 1.0f));
    gain *= 1.0f - 0.6f * aside * smoothstep(0.15f, 0.45f, base) *
                       (1.0f - at_least(skin, isolation(*totals)));
    return deep * gain + Vec3{0.85f, 0.92f, 1.0f} * glimmer;
  }

  // The colour of a mark's pigment, as bright as it can be. Black becomes a warm white.
  LS_SHARED Vec3 ink_colour(Vec3 srgb, float u, float v) const {
    auto absorbed = [&](float own, int name) {
      return saturate(1.0f - own / (coarse.between(name, u, v) + 0.01f));
    };
    Vec3 taken = {absorbed(srgb.x, PAPER_MAP), absorbed(srgb.y, PAPER_MAP + 1),
                  absorbed(srgb.z, PAPER_MAP + 2)};
    Vec3 left = grey(1.5f) - taken * (1.0f / (largest(taken) + 0.05f));
    left = left * (1.0f / largest(left));
    return left * left * Vec3{1.0f, 0.8f, 0.55f};
  }

  LS_SHARED Graded grade(Vec3 light, float u, float v) const {
    const Vec3 srgb =
        Vec3{srgb_level(light.x), srgb_level(light.y), srgb_level(light.z)} * (1.0f / 255.0f);
    float backdrop = maps.between(LS_MAP_BACKDROP, u, v), prominence = prominence_at(u, v),
          emphasis = emphasis_at(prominence, u, v) * (1.0f - backdrop);
    float ink = smoothstep(
        0.0f, 1.0f, mark_at(*this, srgb, u, v) / at_least(0.6f * totals->ink.value(), 0.08f));
    ink *= mix(0.12f, 1.0f, paper_share(*totals)) * INK_EMPHASIS;
    float total = emphasis + BACKDROP_EMPHASIS * backdrop + ink;
    float face =
        smoothstep(0.35f, 0.5f, coarse.between(FACE_MAP, u, v)) * smoothstep(0.6f, 0.8f, emphasis);
    if (grading.grade == LS_AS_INK)
      return {light,
              mix(sqrtf(emphasis), 0.45f, backdrop * (1.0f - isolation(*totals))) + 0.01f + ink};
    total = mix(total, FACE_EMPHASIS, face);
    if (grading.grade == LS_OWN_COLOURS) return {light, total};

    // A backdrop that is dark already stays as it is. A brighter one is dimmed, and deepened.
    const Vec3 usual = linear_light(coarse.colour_between(EXPECTED_MAP, u, v));
    const float expected = largest(usual), alone = isolation(*totals);
    // Grey light reads as static, so only colour is worth much of a trace.
    float vividness = 1.0f - at_most(usual.x, at_most(usual.y, usual.z)) / (expected + 1.0e-3f);
    float quiet =
        mix(SKY_LIGHT * mix(0.25f, 1.0f, smoothstep(0.1f, 0.5f, vividness)), STUDIO_LIGHT, alone) *
        clamp(4.0f * linear_light(totals->level.value(1.0f)), 0.2f, 1.0f);
    float structure = smoothstep(0.08f, 0.45f, coarse.between(STRUCTURE_MAP, u, v));
    float dimming = mix(mix(0.14f, 0.08f, alone), quiet / (expected + quiet),
                        smoothstep(0.03f, 0.25f, expected));
    dimming = at_least(dimming, 0.085f * structure);
    // Edges within it keep some light, in case they belong to the subject after all.
    float edge =
        at_least(maps.between(LS_MAP_EDGE, u, v) - 3.0f * totals->roughness.value() - 0.004f, 0.0f);
    float outline = mix(0.1f, 0.35f, alone) * edge / (edge + 0.04f) *
                    square(coarse.between(LS_MAP_BACKDROP, u, v)) * (1.0f - paper_share(*totals));
    Vec3 deep = deepened(light);
    Vec3 sum = toned(light, srgb, prominence, u, v) * emphasis +
               ((deep + (light - deep) * dimming) * dimming + light * outline) * backdrop;
    if (ink > 0.0f) sum = sum + ink_colour(srgb, u, v) * (1.0f * ink);
    total += outline * backdrop;
    // A colour cannot pass white, so all of them leave room, and the automatic exposure makes it
    // up.
    Vec3 colour = sum * (HEADROOM / total);
    return {colour * (1.0f / at_least(largest(colour) / at_least(largest(light), 1.0f), 1.0f)),
            total};
  }
};

} // namespace ls
