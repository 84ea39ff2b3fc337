// Anamorphic streak: each highlight throws a thin level line of coloured light. The frame is
// gathered into a few columns, its highlights are picked, and those are smeared along their rows.
#pragma once
#include "hdr_run.h"

namespace ls {

// Each column's mean brightness. The arrays hold a column at a time, so that neighbouring rows are
// smeared side by side.
struct GatherColumns {
  ls_streaks_args args;

  LS_SHARED int start_of(int column) const { return column * args.source.width / args.columns; }

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    const int end = first + at_most(count, N), end_pair = (start_of(end) + 1) / 2;
    int column = first, start = start_of(first), x = start, stop = start_of(first + 1);
    float sum = 0.0f;
    for (int pair = x / 2; pair < end_pair; pair += N) {
      HdrRun<N> pixels(pair, end_pair - pair, y);
      read_frame(args.source, pixels);
      float levels[2 * N];
      LS_EACH_PIXEL(pixels, i) {
        levels[i] = clamp(dot(pixels.colour(i), {0.4f, 0.45f, 0.15f}), 0.0f, 40.0f);
      }
      while (column < end) {
        for (int last = at_most(stop, pixels.left + pixels.count); x < last; x++)
          sum += N > 1 ? levels[x - pixels.left] : x & 1 ? levels[1] : levels[0];
        if (x < stop) break;
        args.levels[column * args.source.height + y] = sum / float(stop - start);
        sum = 0.0f;
        start = stop;
        stop = start_of(++column + 1);
      }
    }
  }
};

// A highlight outshines what lies above and below it, so a broad bright area throws no haze.
struct PickHighlights {
  ls_streaks_args args;

  template <int N> LS_SHARED void run(int top, int count, int column) const {
    const int height = args.source.height, reach = floor_int(args.radius);
    const float* levels = args.levels + column * height;
    float own[N] = {}, around[N] = {}, spare[2][N], weights = 0.0f;
    for (int rows = -reach; rows <= reach; rows++) {
      const float weight = 1.0f - fabsf(float(rows)) / args.radius;
      const float* near = run_at<N>(levels, height, top + rows, spare[0]);
      LS_EACH_LANE(i) own[i] += weight * near[i];
      weights += weight;
    }
    for (int step = 2; step < 6; step++) {
      const int rows = floor_int(args.radius * float(step) + 0.5f);
      const float* below = run_at<N>(levels, height, top + rows, spare[0]);
      const float* above = run_at<N>(levels, height, top - rows, spare[1]);
      LS_EACH_LANE(i) around[i] += below[i] + above[i];
    }
    LS_EACH_LANE(i) {
      float excess = at_least(own[i] / weights - 0.1f * around[i], 0.0f);
      // With a soft knee, a twinkling point does not switch its streak on and off.
      own[i] = excess * smoothstep(0.3f * args.threshold, 2.8f * args.threshold + 0.001f, excess);
    }
    write_run<N>(args.highlights + column * height + top, count, own);
  }
};

// A short bright tail and a long faint one, in both directions. A tail is its brightest
// highlight's, since their sum would drown a bright subject.
struct SmearHighlights {
  ls_streaks_args args;

  template <int N> LS_SHARED void run(int top, int count, int leftwards) const {
    constexpr int AHEAD = N > 1 ? 1 : 8; // columns that a GPU reads before it waits for any
    const int height = args.source.height, columns = args.columns;
    const float near_kept = exp2_near(-4.0f / args.length);
    const float far_kept = exp2_near(-1.0f / args.length);
    auto column_at = [&](int step) { return leftwards ? columns - 1 - step : step; };
    float near[N] = {}, far[N] = {}, own[AHEAD][N], both[N];
    for (int first = 0; first < columns; first += AHEAD) {
      LS_UNROLL
      for (int step = 0; step < AHEAD; step++) {
        const int column = column_at(at_most(first + step, columns - 1));
        read_run<N>(args.highlights + column * height, height, top, own[step]);
      }
      LS_UNROLL
      for (int step = 0; step < AHEAD; step++) {
        if (first + step >= columns) break;
        LS_EACH_LANE(i) {
          near[i] = at_least(near[i] * near_kept, own[step][i]);
          far[i] = at_least(far[i] * far_kept, own[step][i]);
          both[i] = near[i] + 0.5f * far[i];
        }
        const int column = leftwards * columns + column_at(first + step);
        write_run<N>(args.streaks + column * height + top, count, both);
      }
    }
  }
};

template <class Device> void run_streaks(Device& device, const ls_streaks_args& args) {
  device.each_batch(args.columns, args.source.height, GatherColumns{args});
  device.each_batch(args.source.height, args.columns, PickHighlights{args});
  device.each_batch(args.source.height, 2, SmearHighlights{args});
}

template <int N>
LS_SHARED void add_streak(const ls_streak& streak, int width, int height, HdrRun<N>& run) {
  const float scale = float(streak.columns) / float(width);
  auto place_of = [&](int i) { return (float(run.left + i) + 0.5f) * scale - 0.5f; };
  auto streak_at = [&](int column) {
    const float* rightwards = streak.streaks + clamp(column, 0, streak.columns - 1) * height;
    return at_least(rightwards[run.y], rightwards[streak.columns * height + run.y]);
  };
  float thrown[2 * N];
  if constexpr (N == 1) {
    LS_EACH_PIXEL(run, i) {
      const int left = floor_int(place_of(i));
      thrown[i] = mix(streak_at(left), streak_at(left + 1), place_of(i) - float(left));
    }
  } else {
    // A CPU reads each column once. There are no more columns than pixels.
    float near[2 * N + 4], shares[2 * N];
    int32_t lefts[2 * N];
    for (int i = 0; i < 2 * N; i++) {
      lefts[i] = floor_int(place_of(i));
      shares[i] = place_of(i) - float(lefts[i]);
    }
    for (int column = lefts[0]; column <= lefts[2 * N - 1] + 2; column++)
      near[column - lefts[0]] = streak_at(column);
    // In a wide frame a vector of pixels meets just three columns, which saves gathering them.
    constexpr int VECTOR = 8;
    for (int first = 0; first < 2 * N; first += VECTOR) {
      const int32_t* left = lefts + first;
      const float* met = near + (left[0] - lefts[0]);
      const float *share = shares + first, one = met[0], two = met[1], three = met[2];
      if (left[VECTOR - 1] - left[0] < 2) {
        LS_VECTORISE
        for (int i = 0; i < VECTOR; i++) {
          const int32_t is_next = left[i] - left[0];
          (thrown + first)[i] = mix(pick(is_next, two, one), pick(is_next, three, two), share[i]);
        }
      } else {
        for (int i = 0; i < VECTOR; i++)
          thrown[first + i] = mix(met[left[i] - left[0]], met[left[i] - left[0] + 1], share[i]);
      }
    }
  }
  LS_EACH_PIXEL(run, i) {
    run.put(i, run.colour(i) + vec3(streak.colour) * (0.32f * streak.amount * thrown[i]));
  }
}

} // namespace ls
