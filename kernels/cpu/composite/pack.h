// Packs rows of pixels. YUV 4:2:0 has a loop of its own, since AVX2 multiplies and adds 16-bit
// pairs in one instruction, which compilers do not find.
#pragma once
#include "../../shared/composite/pixel.h"
#include "../simd.h"

namespace ls {

#if defined(__x86_64__)
namespace avx2 {

// Eight pixels, or sums of pixels, as pairs of 16 bits.
struct Levels {
  __m256i red_blue, green_green;
};

LS_FOR_AVX2 inline Levels load_levels(const uint32_t* pixels) {
  const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(pixels));
  const __m128i greens = _mm_setr_epi16(-255, -255, -251, -251, -247, -247, -243, -243);
  return {_mm256_and_si256(words, _mm256_set1_epi16(255)),
          _mm256_shuffle_epi8(words, _mm256_broadcastsi128_si256(greens))};
}

// Green's weight is cut in two, to fit 16 bits.
template <class Component> LS_FOR_AVX2 inline __m256i weighed(Levels levels) {
  constexpr auto pair = [](int low, int high) { return high * 65536 + (low & 65535); };
  constexpr int RED_BLUE = pair(Component::RED, Component::BLUE);
  constexpr int GREENS = pair(Component::GREEN / 2, Component::GREEN - Component::GREEN / 2);
  __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(levels.red_blue, _mm256_set1_epi32(RED_BLUE)),
                                 _mm256_madd_epi16(levels.green_green, _mm256_set1_epi32(GREENS)));
  sum = _mm256_add_epi32(sum, _mm256_set1_epi32(Component::BIAS));
  return _mm256_srli_epi32(sum, Component::SHIFT);
}

LS_FOR_AVX2 inline __m256i luma(Levels levels) { return weighed<Luma709>(levels); }

// The sums of squares of four, from the left and right halves of two rows.
LS_FOR_AVX2 inline __m256i sum_squares(__m256i a, __m256i b, __m256i below_a, __m256i below_b) {
  return _mm256_hadd_epi32(_mm256_add_epi32(a, below_a), _mm256_add_epi32(b, below_b));
}

// PackYuv420, for as many of a row's squares as fill whole vectors. It gives their number.
LS_FOR_AVX2 inline int pack_yuv420(const ls_pack_args args, int row) {
  const int width = args.width, area = width * args.height;
  int x = 0;
  for (; x + 16 <= width; x += 16) {
    const uint32_t* pixels = args.pixels + (2 * row * width + x);
    Levels a = load_levels(pixels), b = load_levels(pixels + 8);
    Levels c = load_levels(pixels + width), d = load_levels(pixels + width + 8);
    __m256i lumas = _mm256_packus_epi16(_mm256_packs_epi32(luma(a), luma(b)),
                                        _mm256_packs_epi32(luma(c), luma(d)));
    lumas = _mm256_permutevar8x32_epi32(lumas, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    uint8_t* out = args.bytes + (2 * row * width + x);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm256_castsi256_si128(lumas));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + width), _mm256_extracti128_si256(lumas, 1));

    Levels sums{sum_squares(a.red_blue, b.red_blue, c.red_blue, d.red_blue),
                sum_squares(a.green_green, b.green_green, c.green_green, d.green_green)};
    __m256i both = _mm256_packs_epi32(weighed<BlueChroma709>(sums), weighed<RedChroma709>(sums));
    both = _mm256_packus_epi16(both, both);
    __m128i chromas =
        _mm_unpacklo_epi16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    out = args.bytes + (area + (row * width + x) / 2);
    _mm_storel_epi64(reinterpret_cast<__m128i*>(out), chromas);
    _mm_storel_epi64(reinterpret_cast<__m128i*>(out + area / 4), _mm_srli_si128(chromas, 8));
  }
  return x / 2;
}

} // namespace avx2
#endif

inline void pack_rows(Simd simd, const ls_pack_args& args, int first, int end) {
  with_packer(args, [&](auto packer) {
    for (int y = first / packer.SIDE; y < end / packer.SIDE; y++) {
      int done = 0;
#if defined(__x86_64__)
      if (simd.avx2() && args.packing == LS_PACK_YUV420) done = avx2::pack_yuv420(args, y);
#endif
      simd.loop(packer, done, args.width / packer.SIDE, y);
    }
  });
}

} // namespace ls
