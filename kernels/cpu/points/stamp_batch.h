// A batch of splats as stamps, ready to be binned. The steps of shared/points/stamp.h are cut into
// short loops, so that the CPU overlaps one point's arithmetic with the next one's.
#pragma once
#include "batch.h"
#include "patch.h"

namespace ls {

struct alignas(64) StampBatch {
  enum Flag { SHOWS, CROSSES_RIGHT, CROSSES_DOWN, IN_COMMON_TILE };
  static constexpr int GROUP = 64; // stamps, which are binned together

  enum Word { POWER, ACROSS = 4, DOWN, FIFTHS, CORNER, WORDS };

  uint32_t words[WORDS][BATCH]; // of a BinnedStamp. Light leaves the fourth power as it is
  BinnedStamp binned[BATCH];
  int32_t tiles[BATCH], levels[BATCH];
  uint8_t flags[BATCH];

  // Left by the fine stamps for the coarse ones.
  uint32_t coarse_powers[4][BATCH];
  int32_t finest, coarsest;
  bool has_coarse;

  Interleaver<BATCH> interleaver;

  // Neighbours mostly share a tile, so this guesses at the one that most of a group is in.
  LS_SHARED int32_t common_tile(int first) const { return tiles[first + GROUP / 2]; }

  // A bit for each stamp of a group.
  uint64_t flagged(Flag flag, int first) const {
    uint64_t bits = 0;
    LS_UNROLL
    for (int i = 0; i < GROUP; i += 8) {
      uint64_t eight;
      memcpy(&eight, flags + first + i, sizeof eight);
      bits |= (eight >> flag & 0x0101010101010101u) * 0x0102040810204080u >> 56 << i;
    }
    return bits;
  }
};

// These fill `binned` from `words`.
namespace portable {

inline void transpose(StampBatch& stamps) {
  for (int i = 0; i < BATCH; i++) {
    const auto& w = stamps.words;
    stamps.binned[i] = {{w[0][i], w[1][i], w[2][i], w[3][i]}, w[4][i], w[5][i], w[6][i], w[7][i]};
  }
}

} // namespace portable

#if defined(__x86_64__)
namespace avx2 {

LS_FOR_AVX2 inline void transpose(StampBatch& stamps) {
  for (int i = 0; i < BATCH; i += 4) {
    __m256i w[4];
    LS_UNROLL
    for (int j = 0; j < 4; j++)
      w[j] = _mm256_set_m128i(load_half(stamps.words[j + 4] + i), load_half(stamps.words[j] + i));
    const __m256i left[] = {_mm256_unpacklo_epi32(w[0], w[1]), _mm256_unpackhi_epi32(w[0], w[1])};
    const __m256i right[] = {_mm256_unpacklo_epi32(w[2], w[3]), _mm256_unpackhi_epi32(w[2], w[3])};
    __m256i* out = reinterpret_cast<__m256i*>(stamps.binned + i);
    LS_UNROLL
    for (int j = 0; j < 2; j++) {
      out[2 * j] = _mm256_unpacklo_epi64(left[j], right[j]);
      out[2 * j + 1] = _mm256_unpackhi_epi64(left[j], right[j]);
    }
  }
}

} // namespace avx2
#endif

template <int Style, bool Coarse> struct MakeStamps {
  const ls_draw_args* draw;
  const Grid* grid;
  const BinnedStamp* upcoming; // the memory that most of them will be binned in

  LS_SHARED void operator()(const Batch* batch, StampBatch* stamps) const {
    Columns columns;
    if constexpr (Coarse) {
      for (int32_t& level : stamps->levels) level++;
      stamps->finest++, stamps->coarsest++;
      put_powers<false>(*stamps, columns,
                        [&](int channel, int i) { return stamps->coarse_powers[channel][i]; });
    } else {
      choose_levels(*batch, *stamps, columns);
      split_powers(*batch, *stamps, columns);
    }
    position(*batch, *stamps, columns);
    find_tiles(*stamps, columns);
  }

private:
  struct alignas(64) Columns {
    float variance[BATCH], coarse_share[BATCH];
    int32_t x[BATCH], y[BATCH];
    uint32_t any_power[BATCH];
  };

  LS_SHARED void choose_levels(const Batch& batch, StampBatch& stamps, Columns& columns) const {
    int32_t levels = draw->target.pyramid.levels, finest = levels, coarsest = 0;
    uint32_t any_share = 0;
    for (int i = 0; i < BATCH; i++) {
      LevelChoice choice = level_of(batch.get(i).splat, levels);
      stamps.levels[i] = choice.level;
      columns.variance[i] = choice.variance;
      columns.coarse_share[i] = choice.coarse_share;
      finest = at_most(finest, choice.level), coarsest = at_least(coarsest, choice.level);
      any_share |= bits_of(choice.coarse_share);
    }
    stamps.finest = finest, stamps.coarsest = coarsest, stamps.has_coarse = any_share != 0;
  }

  LS_SHARED void split_powers(const Batch& batch, StampBatch& stamps, Columns& columns) const {
    auto whole_of = [&, share = draw->share](int channel, int i) LS_INLINE {
      return whole_power(channel_of(batch.get(i).splat, channel), share);
    };
    if (!stamps.has_coarse) return put_powers<false>(stamps, columns, whole_of);
    put_powers<true>(stamps, columns, whole_of);
  }

  template <bool Splits, class Whole>
  static LS_SHARED void put_powers(StampBatch& stamps, Columns& columns, Whole whole_of) {
    LS_INDEPENDENT
    for (int i = 0; i < BATCH; i++) {
      uint32_t any = 0;
      LS_UNROLL
      for (int channel = 0; channel < CHANNELS<Style>; channel++) {
        uint32_t power = whole_of(channel, i);
        if (Splits)
          power -= stamps.coarse_powers[channel][i] = coarse_power(power, columns.coarse_share[i]);
        any |= stamps.words[StampBatch::POWER + channel][i] = power;
      }
      columns.any_power[i] = any;
    }
  }

  LS_SHARED void position(const Batch& batch, StampBatch& stamps, Columns& columns) const {
    constexpr int RUN = 32;
    uint32_t *across = stamps.words[StampBatch::ACROSS], *down = stamps.words[StampBatch::DOWN];
    _Pragma("GCC unroll 1") for (int first = 0; first < BATCH; first += RUN) {
      prefetch_run<RUN + RUN / 8>(upcoming, first + first / 8);
      LS_VECTORISE
      for (int lane = 0; lane < RUN; lane++) {
        const int i = first + lane;
        Stamp stamp;
        position_stamp<!Coarse>(stamp, batch.get(i).splat, stamps.levels[i],
                                Coarse ? NARROWEST : columns.variance[i]);
        columns.x[i] = stamp.x, columns.y[i] = stamp.y;
        across[i] = stamp.across, down[i] = stamp.down;
        stamps.interleaver.touch<2>(i);
      }
    }
    for (int i = 0; i < BATCH; i++) {
      stamps.words[StampBatch::FIFTHS][i] =
          Coarse ? 0 : fifth_tap(across[i]) | fifth_tap(down[i]) << 8;
      stamps.words[StampBatch::CORNER][i] =
          uint32_t(Patch::index(Grid::within(columns.x[i]), Grid::within(columns.y[i])));
    }
  }

  // No two alternate taps add up to a carry.
  static LS_SHARED uint32_t fifth_tap(uint32_t taps) {
    uint32_t pairs = taps + (taps >> 16);
    return (TAP_SUM - pairs - (pairs >> 8)) & 255;
  }

  // A level at a time, since a batch has few and a vector has no quick way to look one up.
  LS_SHARED void find_tiles(StampBatch& stamps, const Columns& columns) const {
    alignas(64) int32_t flags[BATCH];
    for (int i = 0; i < BATCH; i++) {
      flags[i] = (Grid::within(columns.x[i]) > TILE - TAPS) << StampBatch::CROSSES_RIGHT |
                 (Grid::within(columns.y[i]) > TILE - TAPS) << StampBatch::CROSSES_DOWN;
    }
    for (int level = stamps.finest, last = stamps.coarsest; level <= last; level++) {
      const ls_level size = draw->target.pyramid.level[level];
      const int first = grid->first[level], across = grid->across[level];
      for (int i = 0; i < BATCH; i++) {
        int x = columns.x[i], y = columns.y[i];
        int32_t is_here = (stamps.levels[i] == level) & (columns.any_power[i] != 0) &
                          reaches(x, size.width) & reaches(y, size.height);
        uint32_t tile = uint32_t(Grid::holding(y)) * uint32_t(across) + uint32_t(Grid::holding(x));
        stamps.tiles[i] = is_here ? int32_t(tile + uint32_t(first)) : stamps.tiles[i];
        flags[i] |= is_here << StampBatch::SHOWS;
      }
    }
    for (int first = 0; first < BATCH; first += StampBatch::GROUP) {
      const int32_t common = stamps.common_tile(first);
      LS_VECTORISE
      for (int i = first; i < first + StampBatch::GROUP; i++)
        stamps.flags[i] =
            uint8_t(flags[i] | (stamps.tiles[i] == common) << StampBatch::IN_COMMON_TILE);
    }
  }
};

} // namespace ls
