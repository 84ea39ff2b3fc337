// A batch of points on its way to splats. Each step is a loop of its own over the batch, since one
// loop with a branch for every unused step would not vectorise.
#pragma once
#include <algorithm>

#include "../../shared/points/point.h"
#include "../simd.h"

namespace ls {

constexpr int BATCH = 256;

template <class Visit, class... Field> LS_SHARED void visit_each(Visit visit, Field&... field) {
  static_assert(sizeof...(Field) * sizeof(float) == sizeof(PointState),
                "a field of PointState is left out");
  int plane = 0;
  (visit(plane++, field), ...);
}

template <class Visit> LS_SHARED void each_field(PointState& m, Visit visit) {
  Splat& s = m.splat;
  visit_each(visit, m.position.x, m.position.y, m.position.z, m.light.x, m.light.y, m.light.z,
             m.glow.x, m.glow.y, m.glow.z, m.gain, m.swell, m.scatter, s.x, s.y, s.blur, s.variance,
             s.power.x, s.power.y, s.power.z, s.coverage);
}

// Each field lies in an array of its own, which is what vector loads and stores need.
struct alignas(64) Batch {
  float states[sizeof(PointState) / sizeof(float)][BATCH];
  Interleaver<BATCH> interleaver;

  LS_SHARED PointState get(int i) const {
    PointState state;
    each_field(state, [&](int plane, float& field) { field = states[plane][i]; });
    return state;
  }

  LS_SHARED void put(int i, PointState state) {
    each_field(state, [&](int plane, float& field) { states[plane][i] = field; });
  }
};

// Room for the inputs of one batch.
struct alignas(64) BatchInputs {
  float planes[LS_PLANES * BATCH], routes[LS_ROUTE_PLANES * BATCH], partners[3 * BATCH];

  LS_SHARED ls_point_buffers buffers() { return {{planes, BATCH}, routes, partners}; }

  // Takes `count` items of each plane, and repeats the last to fill the batch.
  template <size_t N>
  static void copy(float (&to)[N], const float* from, int stride, int first, int count) {
    for (size_t plane = 0; from && plane < N / BATCH; plane++) {
      const float* own = from + plane * size_t(stride) + size_t(first);
      std::fill_n(std::copy_n(own, count, to + plane * BATCH), BATCH - count, own[count - 1]);
    }
  }
};

// Always takes a whole batch, from the start of `points`, so that no loop needs a scalar tail.
// Its members are compiled in units/steps.cpp.
struct BatchSteps {
  Simd simd;
  const ls_draw_args& draw;
  ls_point_buffers points;
  Batch& batch;

  template <int Style> void apply_all() const;

  // The two halves that Gaussians take.
  void apply_in_world() const;
  void apply_on_screen() const;

  template <class Step> void operator()(Step step) const;
};

} // namespace ls
