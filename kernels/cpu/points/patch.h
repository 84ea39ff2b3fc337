// One tile's sums, in a patch that stays in cache. A cell's four channels make one AVX2 vector.
#pragma once
#include "../../shared/batch.h"
#include "../../shared/points/tiles.h"
#include "../simd.h"

namespace ls {

constexpr int TILE = 64;
using Grid = Tiles<TILE>;

struct BinnedStamp {
  uint32_t power[4];
  uint32_t across, down, fifths; // the taps, a byte apiece
  uint32_t corner;               // in the patch
};

// What stamps spill over the tile's edges lands in a margin, which is never read or cleared.
// One row's right margin is the next one's left.
struct alignas(64) Patch {
  static constexpr int MARGIN = TAPS - 1, PITCH = TILE + MARGIN;
  static constexpr int CELLS = (TILE + 2 * MARGIN) * PITCH + MARGIN;
  uint64_t cells[CELLS][4];

  static LS_SHARED int index(int x, int y) { return (y + MARGIN) * PITCH + x + MARGIN; }
};

namespace portable {

// `Skip` leaves out the outer taps, which are zero in a coarse stamp. It prefetches as many
// stamps from `next` as it adds.
template <int Skip>
void add_stamps(Patch& patch, const BinnedStamp* stamp, const BinnedStamp* end,
                const BinnedStamp* next) {
  for (; stamp < end; stamp++, next++) {
    prefetch(next, 0);
    uint32_t across[TAPS * 4];
    LS_UNROLL
    for (int i = 0; i < TAPS * 4; i++) across[i] = stamp->power[i % 4] * tap(stamp->across, i / 4);
    for (int row = Skip; row < TAPS - Skip; row++) {
      uint64_t* words = &patch.cells[0][0] + 4 * (int(stamp->corner) + row * Patch::PITCH);
      uint32_t down = tap(stamp->down, row);
      for (int i = 4 * Skip; i < 4 * (TAPS - Skip); i++) words[i] += uint64_t(across[i]) * down;
    }
  }
}

inline void add_disc_row(Patch& patch, int first, Vec3 power, const int32_t* weights, int count) {
  for (int i = 0; i < count; i++) {
    patch.cells[first + i][0] += disc_addend(power.x, weights[i]);
    patch.cells[first + i][1] += disc_addend(power.y, weights[i]);
    patch.cells[first + i][2] += disc_addend(power.z, weights[i]);
  }
}

template <int Channels>
void drain_light(Patch& patch, int first, int count, float* light, int plane) {
  LS_INDEPENDENT
  for (int i = 0; i < count; i++) {
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++)
      light[channel * plane + i] = sum_to_float(patch.cells[first + i][channel]);
  }
  memset(patch.cells[first], 0, size_t(count) * sizeof patch.cells[0]);
}

} // namespace portable

#if defined(__x86_64__)
namespace avx2 {

LS_FOR_AVX2 inline __m256i* vectors(Patch& patch, int first) {
  return reinterpret_cast<__m256i*>(patch.cells[first]);
}

LS_FOR_AVX2 inline __m128i load_half(const uint32_t* words) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(words));
}

// One of the 16 bytes, in every 64-bit lane.
LS_FOR_AVX2 inline __m256i spread(__m256i bytes, int which) {
  return _mm256_shuffle_epi8(bytes, _mm256_set1_epi64x(-256 + which));
}

template <int Skip>
LS_FOR_AVX2 void add_stamps(Patch& patch, const BinnedStamp* stamp, const BinnedStamp* end,
                            const BinnedStamp* next) {
  for (; stamp < end; stamp++, next++) {
    prefetch(next, 0);
    __m256i power = _mm256_cvtepu32_epi64(load_half(stamp->power));
    __m256i taps = _mm256_broadcastsi128_si256(load_half(&stamp->across)), across[TAPS];
    LS_UNROLL
    for (int i = Skip; i < TAPS - Skip; i++)
      across[i] = _mm256_mul_epu32(power, spread(taps, i < 4 ? i : 8));
    __m256i* corner = vectors(patch, int(stamp->corner));
    LS_UNROLL
    for (int row = Skip; row < TAPS - Skip; row++) {
      __m256i down = spread(taps, row < 4 ? 4 + row : 9), *cells = corner + row * Patch::PITCH;
      LS_UNROLL
      for (int i = Skip; i < TAPS - Skip; i++)
        cells[i] = _mm256_add_epi64(cells[i], _mm256_mul_epu32(across[i], down));
    }
  }
}

// Adding 2^52 to a whole double leaves the integer in its low bits.
LS_FOR_AVX2 inline void add_disc_row(Patch& patch, int first, Vec3 power, const int32_t* weights,
                                     int count) {
  static_assert(MAX_DISC_ADDEND < 0x1p52f);
  const __m256d offset = _mm256_set1_pd(0x1p52);
  const __m128 powers = _mm_setr_ps(power.x, power.y, power.z, 0.0f);
  __m256i* cells = vectors(patch, first);
  for (int i = 0; i < count; i++) {
    __m128 addend = _mm_mul_ps(powers, _mm_cvtepi32_ps(_mm_set1_epi32(weights[i])));
    addend = _mm_floor_ps(_mm_min_ps(addend, _mm_set1_ps(MAX_DISC_ADDEND)));
    __m256d whole = _mm256_xor_pd(_mm256_add_pd(_mm256_cvtps_pd(addend), offset), offset);
    cells[i] = _mm256_add_epi64(cells[i], _mm256_castpd_si256(whole));
  }
}

// sum_to_float of two cells, with their channels interleaved. It leaves them zero.
LS_FOR_AVX2 inline __m256d drain_two(__m256i* cells) {
  __m256i high =
      _mm256_blend_epi32(_mm256_srli_epi64(cells[0], 31), _mm256_slli_epi64(cells[1], 1), 0xaa);
  __m256i low = _mm256_blend_epi32(cells[0], _mm256_slli_epi64(cells[1], 32), 0xaa);
  low = _mm256_and_si256(low, _mm256_set1_epi32(0x7fffffff));
  cells[0] = cells[1] = _mm256_setzero_si256();
  return _mm256_castps_pd(_mm256_add_ps(
      _mm256_mul_ps(_mm256_cvtepi32_ps(high), _mm256_set1_ps(0x1p31f)), _mm256_cvtepi32_ps(low)));
}

// A level's stride, and so `count`, is a multiple of 8.
template <int Channels>
LS_FOR_AVX2 void drain_light(Patch& patch, int first, int count, float* light, int plane) {
  for (int i = 0; i < count; i += 8) {
    __m256i* cells = vectors(patch, first + i);
    __m256d a = drain_two(cells), b = drain_two(cells + 2), c = drain_two(cells + 4),
            d = drain_two(cells + 6);
    const __m256d left[] = {_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)};
    const __m256d right[] = {_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d)};
    LS_UNROLL
    for (int channel = 0; channel < Channels; channel++) {
      __m256d row = channel < 2
                        ? _mm256_permute2f128_pd(left[channel % 2], right[channel % 2], 0x20)
                        : _mm256_permute2f128_pd(left[channel % 2], right[channel % 2], 0x31);
      _mm256_storeu_ps(light + channel * plane + i, _mm256_castpd_ps(row));
    }
  }
}

} // namespace avx2
#else
namespace avx2 = portable;
#endif

} // namespace ls
