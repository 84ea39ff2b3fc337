// A splat is drawn as stamps of 5 by 5 cells in the pyramid, so its area does not affect its cost.
//
// A stamp is a quadratic B-spline, widened by a three-tap blur. Its sum, centre and variance are
// the same at any sub-pixel position. Doubling a level's resolution adds a variance of 3/4 of a
// fine cell², which is taken off beforehand. A splat that outgrows its level fades gradually into
// the next one, so it never pops.
#pragma once
#include "steps.h"

namespace ls {

constexpr int TAPS = 5;
constexpr int TAP_SUM = 256;
constexpr float MAX_POWER = 0x1p24f;

// Variances in cells².
constexpr float NARROWEST = 0.25f;
constexpr float WIDEST = 0.85f;
constexpr float NEXT_LEVEL = 4.0f * NARROWEST + 0.75f;

// Cells this far outside a level still reach the frame, through bloom.
constexpr int REACH = 3;

static_assert(TAP_SUM * TAP_SUM == LS_STAMP_SUM);
static_assert(REACH + TAPS <= LS_PAD, "a stamp that touches the reach must fit in the padding");
static_assert(double(MAX_POWER) * (TAP_SUM - 1) < 0x1p32, "power times one tap must fit 32 bits");

template <int Style>
constexpr int CHANNELS = Style == LS_STYLE_LIGHT ? LS_LIGHT_CHANNELS : LS_PHOTO_CHANNELS;

struct LevelChoice {
  int level;
  float variance;     // in that level's cells, from NARROWEST to WIDEST
  float coarse_share; // the share that goes to the next level, at its narrowest
};

LS_SHARED LevelChoice choose_level(float variance, int levels) {
  // With 1/4 added, a variance scales by exactly 4 from one level to the next.
  float scaled = clamp(variance + 0.25f, 0.5f, 0.5f * two_to(2 * (levels - 2)));
  int level = at_most((int32_t(bits_of(scaled) >> 23) - 126) >> 1, levels - 3);
  float own = scaled * two_to(-2 * level) - 0.25f;
  return {level, at_most(own, WIDEST), saturate((own - WIDEST) * (1.0f / (NEXT_LEVEL - WIDEST)))};
}

struct Stamp {
  int32_t x, y;          // its first cell
  uint32_t across, down; // four taps each, a byte apiece; the fifth makes up TAP_SUM
  uint32_t power[4];
};

// A share from 0 to 1, which therefore needs no guard.
LS_SHARED uint32_t in_taps(float share) {
  return uint32_t(int32_t(exactly_times_plus(share, TAP_SUM, 0.5f)));
}

// Rounding the running sum, not each tap, keeps the total exact.
template <bool Blurred> LS_SHARED uint32_t pack_taps(float within, float blur) {
  float before = 0.5f * square(1.0f - within), after = 0.5f * square(within);
  float middle = 1.0f - before - after;
  uint32_t one = Blurred ? in_taps(blur * before) : 0;
  uint32_t two = in_taps(Blurred ? (1.0f - blur) * before + blur * middle : before);
  uint32_t three = in_taps(Blurred ? 1.0f - (1.0f - blur) * after - blur * middle : 1.0f - after);
  uint32_t four = Blurred ? in_taps(1.0f - blur * after) : TAP_SUM;
  return one | (two - one) << 8 | (three - two) << 16 | (four - three) << 24;
}

LS_SHARED uint32_t tap(uint32_t packed, int index) {
  uint32_t first_four =
      (packed & 255) + (packed >> 8 & 255) + (packed >> 16 & 255) + (packed >> 24);
  return index < 4 ? packed >> (8 * index) & 255 : TAP_SUM - first_four;
}

template <bool Blurred>
LS_SHARED void position_stamp(Stamp& stamp, const Splat& splat, int level, float variance) {
  float x = clamp(splat.x * two_to(-level), -1.0e5f, 1.0e5f);
  float y = clamp(splat.y * two_to(-level), -1.0e5f, 1.0e5f);
  int32_t column = bounded_floor(x), row = bounded_floor(y);
  float blur = 0.5f * (variance - NARROWEST);
  stamp.x = column - TAPS / 2;
  stamp.y = row - TAPS / 2;
  stamp.across = pack_taps<Blurred>(x - float(column), blur);
  stamp.down = pack_taps<Blurred>(y - float(row), blur);
}

// A disc of radius r has a variance of r²/4.
LS_SHARED LevelChoice level_of(const Splat& splat, int levels) {
  return choose_level(splat.variance + 0.25f * square(splat.blur), levels);
}

LS_SHARED float channel_of(const Splat& splat, int channel) {
  const float power[4] = {splat.power.x, splat.power.y, splat.power.z, splat.coverage};
  return power[channel];
}

// In both, the share is from 0 to 1.
LS_SHARED uint32_t whole_power(float power, float share) {
  return uint32_t(int32_t(clamp(power, 0.0f, MAX_POWER) * share + 0.5f));
}

LS_SHARED uint32_t coarse_power(uint32_t whole, float share) {
  return uint32_t(at_most(int32_t(float(int32_t(whole)) * share + 0.5f), int32_t(whole)));
}

// Whether a stamp that starts at this cell comes near enough to a level's side.
LS_SHARED int32_t reaches(int first, int side) {
  return (first + TAPS > -REACH) & (first <= side + REACH);
}

LS_SHARED int cell_at(const ls_level& level, int x, int y) {
  return level.origin + y * level.stride + x;
}

} // namespace ls
