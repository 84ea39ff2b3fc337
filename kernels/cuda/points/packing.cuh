// A stamp's colour and taps in 16 bytes, which a thread moves at once: 3 powers of 25 bits, and 4
// halves of a row of taps in 13 each.
#pragma once
#include "../../shared/points/stamp.h"
#include "../block.cuh"

namespace ls {

constexpr int POWER_BITS = 25, HALF_BITS = 13, SPARE_BITS = 32 - POWER_BITS;
constexpr uint32_t POWER_MASK = (1u << POWER_BITS) - 1, HALF_MASK = (1u << HALF_BITS) - 1;
constexpr uint32_t OUTER_TAPS = 48; // an outer tap is below this, and the next is at most half

static_assert(MAX_POWER <= POWER_MASK);
static_assert(0.25f * (WIDEST - NARROWEST) * TAP_SUM + 1 < OUTER_TAPS);
static_assert((TAP_SUM / 2 + 2) * OUTER_TAPS <= HALF_MASK);

__device__ __forceinline__ uint32_t packed_taps(uint32_t taps) {
  // Each is a weighted sum of the four bytes.
  uint32_t first = dot_of_bytes(taps, 1 | OUTER_TAPS << 8, 0u);
  uint32_t last =
      dot_of_bytes(taps, OUTER_TAPS << 24, uint32_t(TAP_SUM)) - dot_of_bytes(taps, 0x01010101u, 0u);
  return first + (last << HALF_BITS);
}

__device__ __forceinline__ uint4 packed(const Stamp& stamp) {
  uint32_t down = packed_taps(stamp.down);
  return {stamp.power[0] | down << POWER_BITS, stamp.power[1] | down >> SPARE_BITS << POWER_BITS,
          stamp.power[2] | down >> 2 * SPARE_BITS << POWER_BITS,
          packed_taps(stamp.across) | down >> 3 * SPARE_BITS << 2 * HALF_BITS};
}

struct Taps {
  uint32_t of[TAPS];

  __device__ explicit Taps(uint32_t bits) {
    uint32_t first = bits & HALF_MASK, last = bits >> HALF_BITS & HALF_MASK;
    of[1] = first / OUTER_TAPS;
    of[0] = first % OUTER_TAPS;
    of[3] = last / OUTER_TAPS;
    of[4] = last % OUTER_TAPS;
    of[2] = TAP_SUM - of[0] - of[1] - of[3] - of[4];
  }
};

struct Unpacked {
  uint32_t power[4];
  Taps across, down;

  __device__ Unpacked(uint4 bits, uint32_t coverage)
      : power{bits.x & POWER_MASK, bits.y & POWER_MASK, bits.z & POWER_MASK, coverage},
        across(bits.w),
        down(bits.x >> POWER_BITS | bits.y >> POWER_BITS << SPARE_BITS |
             bits.z >> POWER_BITS << 2 * SPARE_BITS | bits.w >> 2 * HALF_BITS << 3 * SPARE_BITS) {}
};

} // namespace ls
