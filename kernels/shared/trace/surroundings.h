// What the whole picture, and the coarse maps around a place, decide about its light.
#pragma once
#include "subject.h"

namespace ls {

// What the whole picture decides. A batch has to work it out before its loop, for that to
// vectorise.
struct Overall {
  float isolation, paper_share, salience, edge, level, roughness, outlined, quietness, ink;

  LS_SHARED Overall(const SurveyTotals& totals)
      : isolation(totals.isolation), paper_share(totals.paper_share),
        salience(totals.salience.value()), edge(totals.edge.value()), level(totals.level.value()),
        roughness(totals.roughness.value()),
        outlined(smoothstep(0.3f, 0.7f, totals.contrast.value()) * mix(0.08f, 1.0f, isolation)),
        quietness(clamp(4.0f * linear_light(totals.level.value(1.0f)), 0.2f, 1.0f)),
        ink(at_least(0.6f * totals.ink.value(), 0.08f)) {}
};

// What the coarse maps decide. A clip works it out for each of their cells, and not for each point.
struct Surroundings {
  float prominence; // from 0 to 1. It changes slowly across a surface
  float rise, base, skin, face;
  float contrast;      // the power by which light is bent
  float pooling;       // the light that is left this far from the middle
  float dimming, left; // of a backdrop: its share of the light, and of that what does not drop out
  float zone, backdrop;
  Vec3 paper;
};

// `Reading` gives the coarse maps at one place.
template <class Reading> struct Surveyor {
  static constexpr float SKY_LIGHT = 0.012f, GLOW_LIGHT = 0.2f,
                         STUDIO_LIGHT = 0.002f; // where a subject's is about 0.3
  const Overall& overall;
  Reading around;
  float off_centre2;

  LS_SHARED float find_prominence(float rise, bool has_depth) const {
    float salience = around[SALIENCE_MAP] / (overall.salience + 1.0e-3f);
    float least = 0.75f * overall.isolation;
    if (has_depth) least = at_least(least, 0.3f + 0.6f * rise);
    // People at the border count too.
    salience *= 1.0f + 0.8f * smoothstep(0.4f, 0.8f, around[SKIN_MAP]) * at_most(off_centre2, 1.0f);
    return at_least(smoothstep(0.0f, 1.1f, salience), least);
  }

  // Grey light reads as static, so only colour is worth much of a trace. It pools behind the middle
  // of the picture.
  LS_SHARED float backdrop_glow() const {
    const Vec3 usual = linear_light(around.colour(EXPECTED_MAP));
    float vividness =
        1.0f - at_most(usual.x, at_most(usual.y, usual.z)) / (largest(usual) + 1.0e-3f);
    return smoothstep(0.2f, 0.7f, vividness) * (1.0f - overall.paper_share) *
           mix(square(smoothstep(1.3f, 0.0f, off_centre2)), 1.0f,
               0.2f * (1.0f - overall.isolation));
  }

  // A backdrop that is dark already loses less. One with something to see in it keeps more.
  LS_SHARED float backdrop_dimming(float glow) const {
    const float expected = linear_light(largest(around.colour(EXPECTED_MAP))),
                alone = overall.isolation;
    float quiet =
        (mix(SKY_LIGHT, STUDIO_LIGHT, alone) + mix(1.0f, 0.7f, alone) * GLOW_LIGHT * glow) *
        overall.quietness;
    float dimming = mix(mix(0.14f, 0.08f, alone), quiet / (expected + quiet),
                        smoothstep(0.03f, 0.25f, expected));
    return at_least(dimming, 0.085f * smoothstep(0.08f, 0.45f, around[STRUCTURE_MAP]));
  }

  LS_SHARED Surroundings find(bool has_depth, bool has_backdrop) const {
    const float rise = has_depth ? around[RISE_MAP] : 0.0f, base = around[BASE_MAP];
    const float prominence = find_prominence(rise, has_depth);
    // Skin keeps its own shading, or it would come out in blotches and its eyes would wash out.
    float skin = smoothstep(0.25f, 0.65f, around[SKIN_MAP]) * smoothstep(0.1f, 0.5f, prominence);
    skin *= 0.5f + 0.5f * smoothstep(0.1f, 0.4f, around[FACE_MAP]); // or it may be wood
    // A dark subject is lifted. A pale one gets shadows, without which nothing seems to glow.
    const float darkness = smoothstep(0.5f, 0.15f, mix(overall.level, base, 0.5f)),
                paleness = smoothstep(0.35f, 0.7f, mix(overall.level, base, 0.3f));
    const float contrast = 0.55f * paleness * (1.0f - 0.4f * skin) -
                           mix(0.16f, 0.25f, overall.isolation) * darkness * (1.0f - skin);
    // A scene's light pools in its middle, but what is dark at its border stays in sight.
    const float pooling = 1.0f - 0.7f * smoothstep(0.15f, 1.3f, off_centre2) *
                                     smoothstep(0.15f, 0.45f, base) *
                                     (1.0f - at_least(skin * prominence, overall.isolation));
    // Round an object or a drawing, a plain grey backdrop drops out.
    const float glow = has_backdrop ? backdrop_glow() : 0.0f,
                left = mix(1.0f, 0.04f,
                           overall.isolation * smoothstep(0.3f, 0.08f, around[STRUCTURE_MAP]) *
                               smoothstep(0.15f, 0.0f, glow));
    return {prominence,
            rise,
            base,
            skin,
            smoothstep(0.35f, 0.5f, around[FACE_MAP]),
            contrast,
            pooling,
            has_backdrop ? backdrop_dimming(glow) : 0.0f,
            left,
            around[ZONE_MAP],
            around[LS_MAP_BACKDROP],
            around.colour(PAPER_MAP)};
  }
};

} // namespace ls
