// A batch of points on its way to stamps. Each step is a loop of its own over the batch, since one
// loop with a branch for every unused step would not vectorise.
#pragma once
#include "../shared/stamp.h"
#include "lanes.h"

namespace ls {

constexpr int BATCH = 256;

// Each field lies in an array of its own, which is what vector loads and stores need.
struct Batch {
  float motes[sizeof(Mote) / sizeof(float)][BATCH];
  int32_t level[BATCH];
  struct Stamps {
    int32_t x[BATCH], y[BATCH];
    uint32_t across[BATCH], down[BATCH], power[4][BATCH];

    LS_SHARED void put(int i, const Stamp& stamp) {
      x[i] = stamp.x;
      y[i] = stamp.y;
      across[i] = stamp.across;
      down[i] = stamp.down;
      LS_UNROLL
      for (int channel = 0; channel < 4; channel++) power[channel][i] = stamp.power[channel];
    }

    Stamp get(int i) const {
      return {x[i], y[i], across[i], down[i], {power[0][i], power[1][i], power[2][i], power[3][i]}};
    }
  } fine, coarse;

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
    step(*draw, first + i, mote);
    each_field(mote, [&](int plane, float& field) { batch->motes[plane][i] = field; });
  }
};

struct StampBatch {
  LS_SHARED void operator()(int i, const ls_draw_args* draw, Batch* batch) const {
    Footprint print = footprint_of(*draw, mote_in(*batch, i).spot);
    batch->level[i] = print.level;
    batch->fine.put(i, print.fine);
    batch->coarse.put(i, print.coarse);
  }
};

template <int Style> void Batch::fill(Lanes lanes, const ls_draw_args& draw, int first, int count) {
  auto run = [&](auto step) {
    lanes.loop_apart(StepBatch<decltype(step)>{step, first}, count, &draw, this);
  };
  take_steps<Style>(draw, run);
  lanes.loop_apart(StampBatch{}, count, &draw, this);
}

} // namespace ls
