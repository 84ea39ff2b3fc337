// Many small views of a capture's proxy, for choosing a camera. Each Gaussian is an opaque
// ellipsoid, so a pixel keeps only its nearest one, and nothing has to be sorted.
#pragma once
#include "../batch.h"
#include "project.h"

namespace ls {

constexpr uint64_t EMPTY_PIXEL = ~uint64_t(0);

// On a CPU, one thread draws all of a view.
LS_SHARED void keep_least(uint64_t* cell, uint64_t key) {
#ifdef __CUDA_ARCH__
  atomicMin(reinterpret_cast<unsigned long long*>(cell), key);
#else
  *cell = at_most(*cell, key);
#endif
}

struct DrawTrial {
  ls_trial_args args;

  template <int N> LS_SHARED void run(int first, int left, int view) const {
    const float* camera = args.cameras + view * LS_TRIAL_CAMERA_FLOATS;
    const Vec3 position = vec3(camera), right = vec3(camera + 3), down = vec3(camera + 6),
               forward = vec3(camera + 9);
    const float focal = camera[12], width = float(args.width), height = float(args.height);
    float x[N], y[N], depth[N], xx[N], xy[N], yy[N];
    int32_t shows[N];
    LS_EACH_LANE(i) {
      auto three = [&](int plane) LS_INLINE {
        const float* at = args.planes + size_t(plane) * size_t(args.count) + size_t(first + i);
        return Vec3{at[0], at[args.count], at[2 * size_t(args.count)]};
      };
      const Vec3 offset = three(0) - position, a = three(3), b = three(6), c = three(9);
      depth[i] = dot(offset, forward);
      const float inverse = 1.0f / at_least(depth[i], args.near), scale = focal * inverse;
      const float u = dot(offset, right) * scale, v = dot(offset, down) * scale;
      // The Jacobian and its clamp are those of Linearisation.
      const float most_u = (0.5f + JACOBIAN_MARGIN) * width,
                  most_v = (0.5f + JACOBIAN_MARGIN) * height;
      const Vec3 row_u = right * scale - forward * (clamp(u, -most_u, most_u) * inverse),
                 row_v = down * scale - forward * (clamp(v, -most_v, most_v) * inverse);
      const Vec3 across{dot(row_u, a), dot(row_u, b), dot(row_u, c)},
          along{dot(row_v, a), dot(row_v, b), dot(row_v, c)};
      xx[i] = dot(across, across), xy[i] = dot(across, along), yy[i] = dot(along, along);
      x[i] = u + 0.5f * width, y[i] = v + 0.5f * height;
      // From its centre to the nearest centre of a pixel, along each axis.
      const float gap_x = float(floor_int(clamp(x[i], 0.0f, width - 0.5f))) + 0.5f - x[i],
                  gap_y = float(floor_int(clamp(y[i], 0.0f, height - 0.5f))) + 0.5f - y[i];
      shows[i] = int32_t(depth[i] > args.near) & int32_t(square(gap_x) < xx[i]) &
                 int32_t(square(gap_y) < yy[i]);
    }
    uint64_t* image = args.nearest + size_t(view) * size_t(args.width * args.height);
    for (int i = 0; i < at_most(N, left); i++) {
      if (!shows[i]) continue;
      const uint64_t key = uint64_t(bits_of(depth[i])) << 32 | uint64_t(first + i);
      const float tall = sqrtf(yy[i]), per_yy = 1.0f / yy[i], slope = xy[i] * per_yy;
      const float widest = xx[i] - slope * xy[i];
      const int bottom = at_most(floor_int(y[i] + tall + 0.5f), args.height);
      for (int row = at_least(floor_int(y[i] - tall + 0.5f), 0); row < bottom; row++) {
        const float below = float(row) + 0.5f - y[i], middle = x[i] + slope * below + 0.5f;
        const float half = sqrtf(at_least(widest * (1.0f - square(below) * per_yy), 0.0f));
        const int end = at_most(floor_int(middle + half), args.width);
        for (int column = at_least(floor_int(middle - half), 0); column < end; column++)
          keep_least(image + row * args.width + column, key);
      }
    }
  }
};

struct MeasureTrial {
  static constexpr float HIDDEN_BEHIND = 1.15f; // times the depth of the nearest ellipsoid
  static constexpr float LARGE = 10.0f;         // times the resolved angle
  ls_trial_args args;

  LS_SHARED static float centred(float x, float y, float across) {
    return square(1.0f / (1.0f + across * x * x + y * y));
  }

  // One thread takes a whole view, so its float sums are always in the same order.
  template <int N> LS_SHARED void run(int, int, int view) const {
    const float* camera = args.cameras + view * LS_TRIAL_CAMERA_FLOATS;
    const uint64_t* image = args.nearest + size_t(view) * size_t(args.width * args.height);
    const float width = float(args.width), height = float(args.height);
    auto put = [&](int measure, float value) {
      args.measures[measure * args.views + view] = value;
    };

    float inside = 0.0f, shown = 0.0f, resolved = 0.0f, detail = 0.0f, nearness = 0.0f;
    for (int i = 0, count = args.sample_count; i < count; i++) {
      const float* at = args.samples + i;
      const Vec3 offset = Vec3{at[0], at[count], at[2 * count]} - vec3(camera);
      const float depth = dot(offset, vec3(camera + 9)),
                  inverse = 1.0f / at_least(depth, args.near);
      const float x = dot(offset, vec3(camera + 3)) * inverse * camera[12] + 0.5f * width,
                  y = dot(offset, vec3(camera + 6)) * inverse * camera[12] + 0.5f * height;
      args.shown[view * count + i] = 0;
      if (!(depth > args.near && x >= 0.0f && x < width && y >= 0.0f && y < height)) continue;
      inside += 1.0f;
      const uint64_t key = image[floor_int(y) * args.width + floor_int(x)];
      if (key != EMPTY_PIXEL && depth > HIDDEN_BEHIND * from_bits(uint32_t(key >> 32))) continue;
      args.shown[view * count + i] = 1;
      const float angle = square(at[3 * count] * inverse),
                  share = angle / (angle + square(args.resolved));
      shown += 1.0f, resolved += share, nearness += inverse;
      detail += share * centred(2.0f * x / width - 1.0f, 2.0f * y / height - 1.0f, 2.0f);
    }
    const float per_depth = nearness / at_least(shown, 1.0f);
    put(LS_TRIAL_DETAIL, detail / float(args.sample_count));
    put(LS_TRIAL_UNHIDDEN, shown / (inside + 2.0f));
    put(LS_TRIAL_RESOLVED, resolved / (shown + 1.0f));
    put(LS_TRIAL_DEPTH, shown != 0.0f ? 1.0f / per_depth : 1.0f);

    float covered = 0.0f, blocked = 0.0f, crowded = 0.0f, sharp = 0.0f, fine = 0.0f;
    float middle = 1.0e-9f, foot = 1.0e-9f;
    for (int row = 0; row < args.height; row++) {
      for (int column = 0; column < args.width; column++) {
        const uint64_t key = image[row * args.width + column];
        if (key == EMPTY_PIXEL) continue;
        const float depth = from_bits(uint32_t(key >> 32));
        const float size = args.planes[12 * size_t(args.count) + uint32_t(key)];
        const float angle = size / (depth * args.resolved), low = (float(row) + 0.5f) / height;
        const float weight =
            centred((2.0f * float(column) + 1.0f) / width - 1.0f, 2.0f * low - 1.0f, 1.0f);
        covered += 1.0f, blocked += depth < camera[13] ? 1.0f : 0.0f;
        middle += weight, sharp += weight / (1.0f + angle);
        foot += low, fine += low / (1.0f + square(size / args.coarse));
        crowded += saturate(1.0f - depth * per_depth) * angle / (angle + LARGE);
      }
    }
    put(LS_TRIAL_COVERED, covered / (width * height));
    put(LS_TRIAL_BLOCKED, blocked / (width * height));
    put(LS_TRIAL_SHARP, sharp / middle);
    put(LS_TRIAL_FINE, fine / foot);
    put(LS_TRIAL_CLEAR, 1.0f - crowded / at_least(covered, 1.0f));
  }
};

struct ClearTrial {
  uint64_t* nearest;

  LS_SHARED void operator()(int pixel) const { nearest[pixel] = EMPTY_PIXEL; }
};

} // namespace ls
