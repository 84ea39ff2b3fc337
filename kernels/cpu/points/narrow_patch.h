// One tile's sums of light in 32 bits, which take 15 additions a stamp where 64 bits take 25. They
// hold about ten times white. A sum that wraps leaves the patch's total short of what its stamps
// brought, and the tile is then summed again in a Patch.
#pragma once
#include <utility>

#include "patch.h"

#if defined(__x86_64__)
namespace ls::avx2 {

class alignas(64) NarrowPatch {
public:
  // As the other add_stamps, for up to 64 stamps. Each starts on the even cell at or before its
  // own.
  template <int Skip>
  LS_FOR_AVX2 void add_stamps(const BinnedStamp* stamp, const BinnedStamp* end,
                              const BinnedStamp* next) {
    constexpr int VECTORS = (TAPS + 1) / 2 - Skip;
    static constexpr Spreads<Skip> SPREADS;
    __m256i powers = _mm256_setzero_si256();
    for (; stamp < end; stamp++, next++) {
      prefetch(next, 0);
      const __m256i power = _mm256_broadcastsi128_si256(load_half(stamp->power));
      const __m256i taps = _mm256_broadcastsi128_si256(load_half(&stamp->across));
      const size_t first = stamp->corner + Skip;
      powers = _mm256_add_epi32(powers, power);
      __m256i across[VECTORS];
      LS_UNROLL
      for (int i = 0; i < VECTORS; i++)
        across[i] =
            _mm256_mullo_epi32(power, _mm256_shuffle_epi8(taps, reinterpret_cast<const __m256i*>(
                                                                    SPREADS.bytes[first % 2])[i]));
      __m256i* corner = reinterpret_cast<__m256i*>(cells) + first / 2;
      asm("" : "+r"(corner)); // or GCC works out each cell's address on its own
      LS_UNROLL
      for (int row = Skip; row < TAPS - Skip; row++) {
        __m256i down = _mm256_shuffle_epi8(taps, _mm256_set1_epi32(-256 + (row < 4 ? 4 + row : 9)));
        __m256i* pairs = corner + row * (Patch::PITCH / 2);
        LS_UNROLL
        for (int i = 0; i < VECTORS; i++)
          pairs[i] = _mm256_add_epi32(pairs[i], _mm256_mullo_epi32(across[i], down));
      }
    }
    owed += uint32_t(_mm256_extract_epi32(powers, 0) + _mm256_extract_epi32(powers, 1)) +
            uint32_t(_mm256_extract_epi32(powers, 2));
  }

  // As the other drain_light.
  LS_FOR_AVX2 void drain_light(int first, int count, float* light, int plane) {
    __m256i found = _mm256_setzero_si256();
    for (int i = 0; i < count; i += 8) {
      auto* own = cells + first + i;
      __m256i pairs[4];
      LS_UNROLL
      for (int j = 0; j < 4; j++)
        pairs[j] = _mm256_set_m128i(load_half(own[j + 4]), load_half(own[j]));
      LS_UNROLL
      for (int j = 0; j < 4; j++) reinterpret_cast<__m256i*>(own)[j] = _mm256_setzero_si256();
      __m256i left = _mm256_unpacklo_epi32(pairs[0], pairs[1]),
              right = _mm256_unpacklo_epi32(pairs[2], pairs[3]);
      const __m256i sums[] = {_mm256_unpacklo_epi64(left, right),
                              _mm256_unpackhi_epi64(left, right),
                              _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(pairs[0], pairs[1]),
                                                    _mm256_unpackhi_epi32(pairs[2], pairs[3]))};
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++) {
        found = _mm256_add_epi32(found, _mm256_srli_epi32(sums[channel], 16));
        __m256i high = _mm256_and_si256(_mm256_srai_epi32(sums[channel], 31),
                                        _mm256_castps_si256(_mm256_set1_ps(0x1p31f)));
        __m256i low = _mm256_and_si256(sums[channel], _mm256_set1_epi32(0x7fffffff));
        _mm256_storeu_ps(light + channel * plane + i,
                         _mm256_castsi256_ps(high) + _mm256_cvtepi32_ps(low));
      }
    }
    repay(found);
  }

  // Adds an even number of cells to those of `patch`, and leaves them zero.
  LS_FOR_AVX2 void drain_into(Patch& patch, int first, int count) {
    __m256i* wide = vectors(patch, first);
    for (int i = 0; i < count; i++)
      wide[i] = _mm256_add_epi64(wide[i], _mm256_cvtepu32_epi64(load_half(cells[first + i])));
    repay(discard(first, count));
  }

  // Call it once the tile's own cells are drained. It gives whether no sum wrapped.
  LS_FOR_AVX2 bool drain_margins() {
    const int last = Patch::index(TILE, TILE - 1);
    __m256i found =
        _mm256_add_epi32(discard(0, Patch::index(0, 0)), discard(last, Patch::CELLS - last));
    for (int y = 0; y < TILE - 1; y++)
      found = _mm256_add_epi32(found, discard(Patch::index(TILE, y), Patch::MARGIN));
    repay(found);
    // Each sum's low half was left out, and all of those come to less than one wrap.
    static_assert(TAP_SUM * TAP_SUM == 1 << 16 && 3 * Patch::CELLS < 1 << 16);
    return std::exchange(owed, 0) < 1 << 16;
  }

private:
  // By the parity of a stamp's first cell: the shuffles that give each word its tap across.
  template <int Skip> struct Spreads {
    alignas(32) int32_t bytes[2][4 * (TAPS + 1)] = {};

    constexpr Spreads() {
      for (int odd = 0; odd < 2; odd++) {
        for (int word = 0; word < 4 * (TAPS + 1); word++) {
          int tap = word / 4 - odd + Skip;
          bytes[odd][word] = tap < 0 || tap >= TAPS ? -1 : -256 + (tap < 4 ? tap : 8);
        }
      }
    }
  };

  LS_FOR_AVX2 __m256i discard(int first, int count) {
    __m256i found = _mm256_setzero_si256(), *pairs = reinterpret_cast<__m256i*>(cells[first]);
    for (int i = 0; i < count / 2; i++) {
      found = _mm256_add_epi32(found, _mm256_srli_epi32(pairs[i], 16));
      pairs[i] = _mm256_setzero_si256();
    }
    return found;
  }

  LS_FOR_AVX2 void repay(__m256i found) {
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(found), _mm256_extracti128_si256(found, 1));
    half = _mm_add_epi32(half, _mm_srli_si128(half, 8));
    owed -= uint32_t(_mm_cvtsi128_si32(half) + _mm_extract_epi32(half, 1));
  }

  uint32_t cells[Patch::CELLS][4] = {}; // laid out as a Patch's, and zero between tiles
  uint64_t owed = 0;                    // the power that was added, less the sums' high halves
};

} // namespace ls::avx2
#endif
