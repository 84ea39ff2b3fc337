// ls_route on the CPU. A batch of points takes each step together, which keeps the code short and
// leaves no point waiting for its own last step.
#pragma once
#include "../../shared/points/flight.h"
#include "../pool.h"
#include "../simd.h"

namespace ls {

struct alignas(64) RouteBatch {
  static constexpr int SIZE = 256;
  float start[3 * SIZE], wind[3 * SIZE], place[3 * SIZE];
};

struct StartRoutes {
  int first;

  LS_SHARED void operator()(int i, const Route* route, RouteBatch* batch) const {
    Vec3 start = route->start_of(first + i);
    store_planes(batch->start, batch->SIZE, i, start);
    store_planes(batch->place, batch->SIZE, i, start);
    store_planes(batch->wind, batch->SIZE, i, route->wind_at(start));
  }
};

struct StepRoutes {
  LS_SHARED void operator()(int i, const Route* route, RouteBatch* batch) const {
    Vec3 place = load_planes(batch->place, batch->SIZE, i);
    place = route->stepped(place, load_planes(batch->wind, batch->SIZE, i));
    store_planes(batch->place, batch->SIZE, i, place);
  }
};

struct RouteNoise {
  const RouteBatch* batch;

  LS_SHARED void operator()(int i, const Route* route, float* noise) const {
    noise[i] = smooth_noise(route->args.waves, load_planes(batch->start, batch->SIZE, i));
  }
};

inline void route_points(Pool& pool, Simd simd, int count, const Route& route) {
  constexpr int SIZE = RouteBatch::SIZE;
  pool.run(ceil_div(count, SIZE), [&](int job, int) {
    int first = job * SIZE, size = at_most(count - first, SIZE);
    float* plane = route.args.routes + first;
    RouteBatch batch;
    simd.loop_restrict(StartRoutes{first}, size, &route, &batch);
    for (int stop = 0; stop < LS_ROUTE_STOPS; stop++) {
      for (int step = 0; step < STEPS_PER_STOP; step++)
        simd.loop_restrict(StepRoutes{}, size, &route, &batch);
      for (int axis = 0; axis < 3; axis++, plane += count) {
        for (int i = 0; i < size; i++)
          plane[i] = batch.place[axis * SIZE + i] - batch.start[axis * SIZE + i];
      }
    }
    simd.loop_restrict(RouteNoise{&batch}, size, &route, plane);
  });
}

} // namespace ls
