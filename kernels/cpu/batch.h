// A batch of points on its way to stamps. Each step is a loop of its own over the batch, since one
// loop with a branch for every unused step would not vectorise.
#pragma once
#include "patch.h"

namespace ls {

constexpr int BATCH = 256;
constexpr uint32_t SHOWS = 1 << 24, CROSSES_RIGHT = 1 << 25, CROSSES_DOWN = 1 << 26;

static_assert((1 << LS_MAX_LEVELS) <= 256 * TILE, "a tile's column must fit in a byte");

// Each field lies in an array of its own, which is what vector loads and stores need.
struct alignas(64) Batch {
  float motes[sizeof(Mote) / sizeof(float)][BATCH];
  uint32_t handed_on[BATCH]; // not zero if there is a coarse stamp
  struct Stamps {
    // Bytes, from the lowest: the tile's column and row, the level, and the flags above.
    uint32_t address[BATCH];
    uint32_t words[sizeof(FiledStamp) / sizeof(uint32_t)][BATCH];

    LS_SHARED void put(int i, const Stamp& stamp, const ls_pyramid& pyramid, int level) {
      int x = Grid::within(stamp.x), y = Grid::within(stamp.y);
      address[i] = uint32_t(Grid::holding(stamp.x) & 255) |
                   uint32_t(Grid::holding(stamp.y) & 255) << 8 | uint32_t(level) << 16 |
                   (shows(stamp, pyramid, level) ? SHOWS : 0) |
                   (x > TILE - TAPS ? CROSSES_RIGHT : 0) | (y > TILE - TAPS ? CROSSES_DOWN : 0);
      LS_UNROLL
      for (int channel = 0; channel < 4; channel++) words[channel][i] = stamp.power[channel];
      words[4][i] = stamp.across;
      words[5][i] = stamp.down;
      words[6][i] = tap(stamp.across, TAPS - 1) | tap(stamp.down, TAPS - 1) << 8;
      words[7][i] = uint32_t(Patch::index(x, y));
    }

    LS_SHARED FiledStamp get(int i) const {
      return {{words[0][i], words[1][i], words[2][i], words[3][i]},
              words[4][i],
              words[5][i],
              words[6][i],
              words[7][i]};
    }
  } stamps;

  template <int Style> void fill(Lanes lanes, const ls_draw_args& draw, int first, int count);
};

template <class Visit, class... Field> LS_SHARED void visit_each(Visit visit, Field&... field) {
  static_assert(sizeof...(Field) * sizeof(float) == sizeof(Mote), "a field of Mote is left out");
  int plane = 0;
  (visit(plane++, field), ...);
}

template <class Visit> LS_SHARED void each_field(Mote& m, Visit visit) {
  Spot& s = m.spot;
  visit_each(visit, m.position.x, m.position.y, m.position.z, m.light.x, m.light.y, m.light.z,
             m.glow.x, m.glow.y, m.glow.z, m.gain, m.swell, m.scatter, s.x, s.y, s.blur, s.variance,
             s.power.x, s.power.y, s.power.z, s.coverage);
}

LS_SHARED Mote mote_in(const Batch& batch, int i) {
  Mote mote;
  each_field(mote, [&](int plane, float& field) { field = batch.motes[plane][i]; });
  return mote;
}

template <class Step> struct StepBatch {
  Step step;
  int first;

  LS_SHARED void operator()(int i, const ls_draw_args* draw, Batch* batch) const {
    Mote mote = mote_in(*batch, i);
    step(*draw, {draw->body, first + i}, mote);
    each_field(mote, [&](int plane, float& field) { batch->motes[plane][i] = field; });
  }
};

template <int Style, bool Coarse> struct StampBatch {
  LS_SHARED void operator()(int i, const ls_draw_args* draw, Batch* batch) const {
    Footprint print = footprint_of<Style>(*draw, mote_in(*batch, i).spot);
    batch->stamps.put(i, Coarse ? print.coarse : print.fine, draw->target.pyramid,
                      print.level + Coarse);
    if (!Coarse)
      batch->handed_on[i] = print.coarse.power[0] | print.coarse.power[1] | print.coarse.power[2] |
                            print.coarse.power[3];
  }
};

template <int Style> void Batch::fill(Lanes lanes, const ls_draw_args& draw, int first, int count) {
  auto run = [&](auto step) {
    lanes.loop_apart(StepBatch<decltype(step)>{step, first}, count, &draw, this);
  };
  take_steps<Style>(draw, run);
}

} // namespace ls
