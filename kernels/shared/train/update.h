// From a Gaussian's sums to the gradient of its parameters, and one step of Adam with it. Only the
// Gaussians in view are touched.
#pragma once
#include "../batch.h"
#include "sums.h"

namespace ls {

constexpr int ADAM_PLANES = LS_STATE_VARIANCE - LS_STATE_MOMENTUM;
constexpr int UPDATE_COLUMNS = 256;
constexpr float MOMENTUM_SHARE = 1.0f / float(LS_MOMENTUM_STEPS),
                VARIANCE_SHARE = 1.0f / float(LS_VARIANCE_STEPS);
constexpr float LARGEST_LOGIT = 9.0f, LARGEST_LOG_SCALE = 25.0f;

template <int N> struct UpdateBatch {
  int32_t is_seen[N];
  float ellipse[3][N], moments[6][N], absolute[N];
  float gradient[ADAM_PLANES][N]; // the last three are by the colour, not by its first harmonic
  float towards[3][N], distance[N];
  float steps[3][N]; // of the colour, without momentum

  LS_SHARED static Vec3 get(const float (*rows)[N], int i) {
    return {rows[0][i], rows[1][i], rows[2][i]};
  }
  LS_SHARED static void put(float (*rows)[N], int i, Vec3 value) {
    rows[0][i] = value.x, rows[1][i] = value.y, rows[2][i] = value.z;
  }
};

template <int Degree, bool KeepsGradient> struct Update {
  static constexpr int TERMS = (Degree + 1) * (Degree + 1);
  ls_update_args args;

  template <int N> LS_SHARED void run(int column, int, int row) const {
    static_assert(LS_TRAINING_BATCH % N == 0);
    const int first = row * UPDATE_COLUMNS + column;
    UpdateBatch<N> batch;
    if (first >= args.project.gaussians.count || !take_sums(batch, first)) return;
    LS_EACH_LANE(i) differentiate(batch, i, first + i);
    if constexpr (KeepsGradient) {
      LS_EACH_LANE(i) keep_gradient(batch, i, first + i);
    } else {
      LS_EACH_LANE(i) add_score(batch, i, first + i);
      LS_EACH_LANE(i) step(batch, i, first + i);
      LS_EACH_LANE(i) step_harmonics(batch, i, first + i);
    }
  }

private:
  LS_SHARED float& state(int plane, int index) const {
    return args.state[size_t(plane) * size_t(args.project.gaussians.count) + size_t(index)];
  }

  template <int N> LS_SHARED bool take_sums(UpdateBatch<N>& batch, int first) const {
    const ls_project_args& project = args.project;
    int32_t any = 0;
    LS_EACH_LANE(i) any |= batch.is_seen[i] = project.projection.depths[first + i] != CULLED;
    for (int i = 0; any && i < N; i++) {
      uint64_t sums[SUMS] = {}, *own = args.sums + size_t(first + i) * LS_SUM_WORDS;
      PackedGaussian packed{};
      if (batch.is_seen[i]) {
        packed = packed_gaussians(project.projection)[first + i];
        LS_UNROLL
        for (int sum = 0; sum < SUMS; sum++) sums[sum] = own[sum], own[sum] = 0;
      }
      const Ellipse& e = packed.ellipse;
      const EllipseMoments m = moments_about(e, project.camera.width, project.camera.height, sums);
      batch.put(batch.ellipse, i, {e.slope, e.across, e.down});
      batch.put(batch.moments, i, {m.one, m.u, m.v});
      batch.put(batch.moments + 3, i, {m.uu, m.uv, m.vv});
      auto real = [&](int sum) { return float(int64_t(sums[sum])) * (1.0f / GRADIENT_STEPS); };
      // A channel that was clamped to 0 has no gradient.
      const Vec3 colour = colour_of(packed);
      batch.put(batch.gradient + LS_HARMONICS, i,
                {colour.x > 0.0f ? real(SUM_RED) : 0.0f, colour.y > 0.0f ? real(SUM_GREEN) : 0.0f,
                 colour.z > 0.0f ? real(SUM_BLUE) : 0.0f});
      batch.absolute[i] = real(SUM_ABSOLUTE);
    }
    return any;
  }

  template <int N> LS_SHARED void differentiate(UpdateBatch<N>& batch, int i, int index) const {
    const ls_pinhole& camera = args.project.camera;
    const Gaussian gaussian{args.project.gaussians, index};
    const Linearisation at(camera, gaussian, gaussian.three(LS_CENTRE), 1.0f);
    const auto& m = batch.moments;
    const auto& e = batch.ellipse;
    const ShapeGradient by =
        project_backward(camera, at,
                         ellipse_backward({0.0f, 0.0f, e[0][i], e[1][i], e[2][i], 0.0f},
                                          at.to_own_axes(at.across) * at.deviations,
                                          at.to_own_axes(at.down) * at.deviations,
                                          {m[0][i], m[1][i], m[2][i], m[3][i], m[4][i], m[5][i]}));

    // Moving it also changes the direction that its colour is seen from.
    const Vec3 offset = gaussian.three(LS_CENTRE) - vec3(camera.position);
    const float distance = sqrtf(dot(offset, offset) + 1.0e-20f), inverse = 1.0f / distance;
    const Vec3 towards = offset * inverse, by_colour = batch.get(batch.gradient + LS_HARMONICS, i);
    Vec3 turn = grey(0.0f);
    LS_UNROLL
    for (int term = 1; term < TERMS; term++)
      turn = turn + basis_gradient(term, towards) *
                        dot(gaussian.three(LS_HARMONICS + 3 * term), by_colour);
    batch.put(batch.gradient + LS_CENTRE, i,
              by.position + (turn - towards * dot(turn, towards)) * inverse);
    batch.put(batch.gradient + LS_SCALE, i, by.log_scale);
    batch.gradient[LS_ROTATION][i] = by.w;
    batch.put(batch.gradient + LS_ROTATION + 1, i, by.q);
    const float opacity = 1.0f / inverse_opacity(gaussian[LS_OPACITY]);
    batch.gradient[LS_OPACITY][i] = (m[0][i] + args.opacity_cost * opacity) * (1.0f - opacity);
    batch.put(batch.towards, i, towards);
    batch.distance[i] = distance;
  }

  template <int N>
  LS_SHARED void keep_gradient(const UpdateBatch<N>& batch, int i, int index) const {
    const HarmonicBasis basis(batch.get(batch.towards, i));
    const size_t count = size_t(args.project.gaussians.count);
    for (int plane = 0; batch.is_seen[i] && plane < LS_HARMONICS + 3 * TERMS; plane++) {
      const int harmonic = plane - LS_HARMONICS;
      args.gradient[size_t(plane) * count + size_t(index)] =
          harmonic < 0 ? batch.gradient[plane][i]
                       : batch.gradient[LS_HARMONICS + harmonic % 3][i] * basis.of[harmonic / 3];
    }
  }

  // How hard its pixels pull it, in any direction. They pull a Gaussian that is too large for its
  // detail in all directions at once.
  template <int N> LS_SHARED void add_score(const UpdateBatch<N>& batch, int i, int index) const {
    const float per_pixel = sqrtf(sqrtf(batch.ellipse[1][i] * batch.ellipse[2][i]) * (1.0f / FALL));
    state(LS_STATE_SCORE, index) += batch.absolute[i] * per_pixel;
    state(LS_STATE_VIEWS, index) += pick(batch.is_seen[i], 1.0f, 0.0f);
  }

  // Returns the step for a rate of 1, and `plain` is that step without momentum. The small terms
  // keep both moments from becoming denormal.
  LS_SHARED float adam(int plane, int index, int32_t is_seen, float gradient, float& plain) const {
    float &momentum = state(LS_STATE_MOMENTUM + plane, index),
          &variance = state(LS_STATE_VARIANCE + plane, index);
    const float own = clamp(gradient, -1.0e12f, 1.0e12f);
    const float mean = mix(momentum, own + 1.0e-20f, MOMENTUM_SHARE),
                squares = mix(variance, own * own + 1.0e-12f, VARIANCE_SHARE);
    momentum = pick(is_seen, mean, momentum);
    variance = pick(is_seen, squares, variance);
    const float inverse = 1.0f / sqrtf(squares);
    plain = pick(is_seen, own * inverse, 0.0f);
    return pick(is_seen, mean * inverse, 0.0f);
  }

  template <int N> LS_SHARED void step(UpdateBatch<N>& batch, int i, int index) const {
    const int32_t is_seen = batch.is_seen[i];
    const float distance = batch.distance[i];
    float values[ADAM_PLANES];
    LS_UNROLL
    for (int plane = 0; plane < ADAM_PLANES; plane++) {
      const float rate = plane < LS_SCALE       ? args.position_rate * distance
                         : plane < LS_ROTATION  ? args.scale_rate
                         : plane < LS_OPACITY   ? args.rotation_rate
                         : plane < LS_HARMONICS ? args.opacity_rate
                                                : args.colour_rate;
      // Times the distance, a position's gradient is free of the scene's unit.
      const float gradient = batch.gradient[plane][i] * (plane < LS_SCALE ? distance : 1.0f);
      float plain;
      values[plane] = state(plane, index) - rate * adam(plane, index, is_seen, gradient, plain);
      if (plane >= LS_HARMONICS) batch.steps[plane - LS_HARMONICS][i] = plain;
    }
    LS_UNROLL
    for (int plane = LS_SCALE; plane < LS_ROTATION; plane++)
      values[plane] = clamp(values[plane], -LARGEST_LOG_SCALE, LARGEST_LOG_SCALE);
    values[LS_OPACITY] = clamp(values[LS_OPACITY], -LARGEST_LOGIT, LARGEST_LOGIT);
    LS_UNROLL
    for (int plane = 0; plane < ADAM_PLANES; plane++) state(plane, index) = values[plane];
  }

  // They keep no moments of their own, and share the first harmonic's variance.
  template <int N>
  LS_SHARED void step_harmonics(const UpdateBatch<N>& batch, int i, int index) const {
    const HarmonicBasis basis(batch.get(batch.towards, i));
    LS_UNROLL
    for (int term = 1; term < TERMS; term++) {
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++) {
        float& own = state(LS_HARMONICS + 3 * term + channel, index);
        own -= args.harmonics_rate * basis.of[term] * batch.steps[channel][i];
      }
    }
  }
};

} // namespace ls
