// A Gaussian on the image, and which pixels it can reach.
//
// Its opacity at a pixel is `alpha_at(height)`, where height is the logarithm of that opacity,
// scaled and shifted so that a square, one addition and five more squares undo it. The height is
// written as two completed squares, which cannot cancel however long and thin the ellipse is.
#pragma once
#include "../../lightstudio.h"
#include "../exact.h"

namespace ls {

// A minimax fit: alpha is within 0.00006 of the exponential.
constexpr float HEIGHT_PER_DOUBLING = 0.014995533f, OPAQUE_HEIGHT = 0.72186547f, LIFT = 0.47890877f;
constexpr float FAINTEST = OPAQUE_HEIGHT - 7.9943534f * HEIGHT_PER_DOUBLING; // alpha is 1/255
constexpr float HIGHEST = OPAQUE_HEIGHT - 0.00144342f * HEIGHT_PER_DOUBLING; // and 0.999

LS_SHARED float unclipped_alpha(float height) {
  return square(square(square(square(square(square(height) + LIFT)))));
}

LS_SHARED float alpha_at(float height) {
  float alpha = unclipped_alpha(height);
  return height >= FAINTEST ? alpha : 0.0f;
}

// Alpha's derivative by its logarithm, which is the true exponential. The fit is up to 1% over that
// in the faint rim, which counts for much in the gradient of a Gaussian's shape.
LS_SHARED float alpha_slope(float alpha) { return clamp(alpha * 1.0011f - 5.5e-5f, 0.0f, alpha); }

using Ellipse = ls_ellipse;

struct Row {
  float x, peak;
};

LS_SHARED Row row_of(const Ellipse& ellipse, float y) {
  float dy = y - ellipse.y;
  return {ellipse.x + ellipse.slope * dy, ellipse.peak - ellipse.down * square(dy)};
}

LS_SHARED float height_at(const Ellipse& ellipse, Row row, float x) {
  return row.peak - ellipse.across * square(x - row.x);
}

// The alignment lets a GPU move one as a single sector of its memory.
struct alignas(32) PackedGaussian : ls_packed_gaussian {};

LS_SHARED PackedGaussian* packed_gaussians(const ls_projection& projection) {
  return reinterpret_cast<PackedGaussian*>(projection.gaussians);
}

constexpr float COLOUR_STEPS = 65536.0f;
constexpr uint32_t COLOUR_MASK = (1u << 21) - 1;

LS_SHARED PackedGaussian pack_gaussian(const Ellipse& ellipse, Vec3 colour) {
  auto fixed = [](float level) {
    return uint32_t(round_within(level * COLOUR_STEPS, float(COLOUR_MASK)));
  };
  uint32_t green = fixed(colour.y);
  return {{ellipse, fixed(colour.x) | green << 21, fixed(colour.z) | green >> 11 << 21}};
}

LS_SHARED Vec3 colour_of(const PackedGaussian& gaussian) {
  uint32_t green = gaussian.low >> 21 | gaussian.high >> 21 << 11;
  return Vec3{float(int32_t(gaussian.low & COLOUR_MASK)), float(int32_t(green)),
              float(int32_t(gaussian.high & COLOUR_MASK))} *
         (1.0f / COLOUR_STEPS);
}

// Where an ellipse is bright enough to count, with a margin that covers all rounding. Culling by
// it therefore changes no bit.
struct Outline {
  float x, y, slope, down;
  float room, per_across;
  float tall, wide; // half of each
  float corner;     // how far below the centre its rightmost point is
  float margin;

  LS_SHARED explicit Outline(const Ellipse& e)
      : x(e.x), y(e.y), slope(e.slope), down(e.down), room(e.peak - FAINTEST + 2.0e-5f),
        per_across(1.0f / e.across) {
    float tall2 = room / down;
    tall = sqrtf(tall2);
    wide = sqrtf(room * per_across + square(slope) * tall2);
    corner = slope * tall2 / wide;
    margin = 0.01f + 1.0e-5f * (fabsf(x) + wide);
  }

  // Both take the centres of a band's first and last rows.
  LS_SHARED bool meets(float top, float bottom) const {
    return (top - y <= tall) & (y - bottom <= tall);
  }

  // `side` is -1 for the left, and 1 for the right.
  LS_SHARED float edge(float side, float top, float bottom) const {
    float dy = clamp(side * corner, top - y, bottom - y);
    float half = sqrtf(at_least(room - down * square(dy), 1.0e-9f) * per_across);
    return x + slope * dy + side * (half + margin);
  }
};

} // namespace ls
