// A photo's texture, and reading it between its texels.
#pragma once
#include "../../lightstudio.h"
#include "lanes.h"

namespace ls {

constexpr float FULL_TEXEL = 65535.0f;

LS_SHARED uint64_t texel_of(Lanes lanes) {
  uint64_t texel = 0;
  LS_UNROLL
  for (int i = 0; i < 4; i++) texel |= uint64_t(round_within(lanes[i], FULL_TEXEL)) << (16 * i);
  return texel;
}

// Catmull-Rom's weights of four texels, for a place that is `t` from the second towards the third.
// With less `sharpness` it tends to a tent, which draws no ring round a highlight.
struct Cubic {
  float weight[4];

  LS_SHARED Cubic(float t, float sharpness) {
    float s = 1.0f - t, bend = 0.5f * sharpness * t * s;
    weight[0] = -bend * s;
    weight[1] = s + bend * (2.0f * s - t);
    weight[2] = t + bend * (2.0f * t - s);
    weight[3] = -bend * t;
  }
};

struct Texture : ls_texture {
  LS_SHARED Texture(const ls_texture& texture) : ls_texture(texture) {}
  LS_SHARED int stride() const { return width + 2 * LS_TEXTURE_PAD; }
  LS_SHARED float sharpness() const { return peak > 1.0f ? 0.0f : 1.0f; }

  LS_SHARED uint64_t* at(int x, int y) const {
    return texels + (int64_t(y + LS_TEXTURE_PAD) * stride() + x + LS_TEXTURE_PAD);
  }

  LS_SHARED Lanes encoded(Vec3 light, float alpha) const {
    Vec3 share = light * (1.0f / peak);
    return Lanes{sqrtf(saturate(share.x)), sqrtf(saturate(share.y)), sqrtf(saturate(share.z)),
                 1.0f} *
           (alpha * FULL_TEXEL);
  }
};

// Reads N places, each in either of two textures.
template <int N> struct TextureReads {
  int32_t offset[N]; // of the first of 4 by 4 texels, or -1 to read nothing
  float across[N][4], down[4][N], sums[N][4];

  // u and v are from 0 to 1.
  LS_SHARED void aim(int i, int width, int height, float sharpness, float u, float v,
                     bool is_needed) {
    // Shifted to be positive, so that conversion rounds down.
    float x = u * float(width) + 0.5f, y = v * float(height) + 0.5f;
    static_assert(LS_TEXTURE_PAD == 2);
    offset[i] = is_needed ? int(y) * (width + 2 * LS_TEXTURE_PAD) + int(x) : -1;
    const Cubic along(x - float(int(x)), sharpness), below(y - float(int(y)), sharpness);
    LS_UNROLL
    for (int tap = 0; tap < 4; tap++)
      across[i][tap] = along.weight[tap], down[tap][i] = below.weight[tap];
  }

  LS_SHARED void read(int i, const Texture& texture) {
    Lanes sum{}, by;
    memcpy(&by, across[i], sizeof by);
    const float rows[] = {down[0][i], down[1][i], down[2][i], down[3][i]};
    if (offset[i] >= 0)
      sum = weighted_texels(texture.texels + offset[i], texture.stride(), by, rows);
    memcpy(sums[i], &sum, sizeof sum);
  }

  // Premultiplied linear light, and alpha.
  LS_SHARED float channel(int i, int which, float peak) const {
    // Rounding must not leave an opaque picture slightly transparent.
    float full = sums[i][3], alpha = saturate(full * (1.0f / (FULL_TEXEL - 0.5f)));
    return which == 3 ? alpha
                      : square(clamp(sums[i][which], 0.0f, full)) *
                            (peak * alpha / at_least(square(full), 1.0f));
  }
};

} // namespace ls
