// From linear light to what a screen can show. The web player has a copy, in collapse.frag.
#pragma once
#include "../colour.h"

namespace ls {

// Close to 1 - exp(-light), as photographic film saturates.
LS_SHARED float roll_off(float light) {
  float x = clamp(light, 0.0f, 1.0e4f);
  return 1.0f - bounded_inverse(1.0f + x * (1.0f + x * (0.5f + x * (1.0f / 6.0f))));
}

// Light past white spills into the other channels, so that any bright colour burns to white.
LS_SHARED Vec3 tone_curve(Vec3 light) {
  float spill = 0.08f * at_least(largest(light) - 1.5f, 0.0f);
  return {roll_off(light.x + spill), roll_off(light.y + spill), roll_off(light.z + spill)};
}

} // namespace ls
