// The Encoder of opaque frames of light, in the order that keeps an AVX2 core busy. It repeats
// light_over and encode_pixel, and the tests hold it to their bytes.
#pragma once
#include "../wide.h"
#include "encoder.h"

namespace ls::avx2 {

#if defined(__x86_64__)
// It works on one channel of 32 pixels at a time. While one of those is encoded and its successor
// begins the tone curve, the two before them are divided and rooted, a vector at a time between the
// other steps. Several roots in a row would hold up the multiplications that share their port.
template <int Second> class LightEncoder {
public:
  static constexpr int LAG = 1;

  LS_FOR_AVX2 void take_turn(unsigned, RgbaBlock* layers, Vec3 background, int left, int y,
                             uint32_t* pixels) {
    const float behind[] = {background.x, background.y, background.z};
    auto &lights = layers[0].channel, &others = layers[1].channel;
    _Pragma("GCC unroll 1") for (int i = 0; i < BLOCK; i += SIZE) {
      LS_UNROLL
      for (int channel = 0; channel < (Second == NO_LAYER ? 0 : 3); channel++)
        store(lights[channel] + i, load(lights[channel] + i) + load(others[channel] + i));
      alignas(32) float spill[SIZE], noise[SIZE];
      Floats brightest =
          at_least(at_least(load(lights[0] + i), load(lights[1] + i)), load(lights[2] + i));
      store(spill, 0.08f * at_least(brightest - 1.5f, 0.0f));
      LS_VECTORISE
      for (int x = 0; x < SIZE; x++) noise[x] = dither(left + i + x, y);
      Channel *const own = channels[i / SIZE], *const earlier = channels[1 - i / SIZE];
      Channel* const order[] = {earlier + 1, earlier + 2, own, own + 1, own + 2};
      __m256i levels[3];
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++) {
        levels[channel] = advance(*order[channel + 2], *order[channel + 1], *order[channel],
                                  lights[channel] + i, spill, noise, behind[(channel + 2) % 3]);
      }
      store_pixels(levels, pixels + i);
    }
  }

private:
  static constexpr int SIZE = Floats::SIZE;
  static_assert(BLOCK == 2 * SIZE);

  // `work` holds the tone curve's denominator, then the clamped light, and then its fourth root.
  struct alignas(32) Channel {
    float work[SIZE], linear[SIZE];
  };

  // Gives the bytes of `own`, and starts it again from `light`. `behind` is for `divided`.
  static LS_WIDE __m256i advance(Channel& own, Channel& divided, Channel& rooted,
                                 const float* light, const float* spill, const float* noise,
                                 float behind) {
    Floats s = load(own.work), roots = load(rooted.work), unlit;
    Floats curve = SRGB_TERM<4> + s * SRGB_TERM<5>;
    take_root(roots, 0);
    curve = SRGB_TERM<3> + s * curve;
    take_root(roots, 1);
    curve = SRGB_TERM<2> + s * curve;
    take_root(roots, 2);
    curve = SRGB_TERM<1> + s * curve;
    take_root(roots, 3);
    curve = SRGB_TERM<0> + s * curve;
    invert(unlit, divided.work, 0);
    // to_bytes makes up for the bounds that are left out.
    curve = if_below(load(own.linear), SRGB_KNEE, load(own.linear) * SRGB_SLOPE, curve);
    invert(unlit, divided.work, 1);
    const __m256i bytes = to_bytes(curve + load(noise));
    invert(unlit, divided.work, 2);
    Floats x = load(light) + load(spill);
    invert(unlit, divided.work, 3);
    x = clamp(x, 0.0f, 1.0e4f);
    finish_root(rooted.work, roots, 0);
    Floats denominator = x * (0.5f + x * (1.0f / 6.0f));
    finish_root(rooted.work, roots, 1);
    store(own.work, 1.0f + x * (1.0f + denominator));
    finish_root(rooted.work, roots, 2);
    Floats linear = behind + (1.0f - unlit) * (1.0f - behind);
    finish_root(rooted.work, roots, 3);
    store(divided.linear, linear);
    store(divided.work, clamp(linear, LEAST_ROOTED, 1.0f));
    return bytes;
  }

  static LS_WIDE void invert(Floats& to, const float* from, int i) {
    to.of[i] = in_turn(1.0f / _mm256_load_ps(from + 8 * i));
  }

  static LS_WIDE void take_root(Floats& roots, int i) {
    roots.of[i] = in_turn(_mm256_sqrt_ps(roots.of[i]));
  }

  static LS_WIDE void finish_root(float* to, const Floats& roots, int i) {
    _mm256_store_ps(to + 8 * i, in_turn(_mm256_sqrt_ps(roots.of[i])));
  }

  // Rounded and saturated, in the order that store_pixels undoes.
  static LS_WIDE __m256i to_bytes(const Floats& levels) {
    Words whole = truncated(levels + 0.5f);
    return _mm256_packus_epi16(_mm256_packs_epi32(__m256i(whole.of[0]), __m256i(whole.of[1])),
                               _mm256_packs_epi32(__m256i(whole.of[2]), __m256i(whole.of[3])));
  }

  static LS_WIDE void store_pixels(const __m256i (&levels)[3], uint32_t* pixels) {
    const __m256i opaque = _mm256_set1_epi8(-1);
    const __m256i red_green[] = {_mm256_unpacklo_epi8(levels[0], levels[1]),
                                 _mm256_unpackhi_epi8(levels[0], levels[1])};
    const __m256i blue_alpha[] = {_mm256_unpacklo_epi8(levels[2], opaque),
                                  _mm256_unpackhi_epi8(levels[2], opaque)};
    LS_UNROLL
    for (int half = 0; half < 2; half++) {
      __m256i* out = reinterpret_cast<__m256i*>(pixels + 16 * half);
      _mm256_storeu_si256(out, _mm256_unpacklo_epi16(red_green[half], blue_alpha[half]));
      _mm256_storeu_si256(out + 1, _mm256_unpackhi_epi16(red_green[half], blue_alpha[half]));
    }
  }

  Channel channels[2][3] = {};
};

#else
template <int Second> using LightEncoder = Encoder<LS_STYLE_LIGHT, Second, false>;
#endif

} // namespace ls::avx2
