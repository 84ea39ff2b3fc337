// What the backward pass sums for each Gaussian, over its pixels.
//
// Each pixel's terms are rounded to integers, and all that follows is exact: the products with the
// pixel's whole coordinates, the sums, and each move of their origin. So a device may group the
// pixels as it likes, and still gets the same bits.
//
// The bit budget. A term is under 2^18, which stands for 4.
//   - About the middle of 16 by 16 pixels, the largest sum is 2^18 * 16 * 344, under 2^31.
//   - The 64 pixels that one CPU lane takes of a bin give 2^18 * 8 * 752, also under 2^31.
//   - About any pixel of an image of 3,072 a side, it is 2^18 * 3072^4 / 3, under 2^63.
// Sums are kept about the image's corner, modulo 2^64, until they are moved to the Gaussian.
#pragma once
#include "../gaussians/blend.h"
#include "../gaussians/project.h"

namespace ls {

constexpr float GRADIENT_STEPS = LS_GRADIENT_STEPS, LARGEST_TERM = 4 * LS_GRADIENT_STEPS - 1;

// The first six are moments of the gradient by log alpha.
enum Sum {
  SUM_ONE,
  SUM_X,
  SUM_Y,
  SUM_XX,
  SUM_XY,
  SUM_YY,
  SUM_RED, // the gradient by the Gaussian's colour
  SUM_GREEN,
  SUM_BLUE,
  SUM_ABSOLUTE, // as the first, without signs
  SUMS
};

static_assert(int(SUMS) < LS_SUM_WORDS && LS_TRAINING_SIDE == 3072);

// To the nearest integer, for a value under 2^22, by one addition that every device does alike.
LS_SHARED int32_t round_term(float value) {
  return int32_t(bits_of(value + 12582912.0f) - 0x4b400000u);
}

LS_SHARED float bounded_term(float value) { return clamp(value, -LARGEST_TERM, LARGEST_TERM); }

// Adds (x, y) to the coordinates of every pixel in the sums.
LS_SHARED void move_origin(uint64_t* sums, int64_t by_x, int64_t by_y) {
  const uint64_t x = uint64_t(by_x), y = uint64_t(by_y);
  const uint64_t new_x = sums[SUM_X] + x * sums[SUM_ONE], new_y = sums[SUM_Y] + y * sums[SUM_ONE];
  sums[SUM_XX] += x * (sums[SUM_X] + new_x);
  sums[SUM_XY] += x * sums[SUM_Y] + y * new_x;
  sums[SUM_YY] += y * (sums[SUM_Y] + new_y);
  sums[SUM_X] = new_x, sums[SUM_Y] = new_y;
}

// A pixel at the start of the backward pass.
struct BackwardPixel {
  float gradient[3]; // in steps
  Unblended state;

  // Outside the image it is finished from the start, and reads the nearest pixel.
  LS_SHARED BackwardPixel(const ls_blend_backward_args& args, int at, bool is_inside) {
    const int plane = args.bins.width * args.bins.height;
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++)
      gradient[channel] = bounded_term(args.gradient[channel * plane + at] * GRADIENT_STEPS);
    const float* image = args.image + at;
    Vec3 colour =
        Vec3{image[0], image[plane], image[2 * plane]} + vec3(args.background) * image[3 * plane];
    state = {is_inside ? 1.0f : MIN_TRANSMITTANCE, dot(vec3(gradient), colour)};
  }
};

// A long, thin ellipse's moments nearly cancel in u, so this much is done in double precision.
LS_SHARED EllipseMoments moments_about(const Ellipse& ellipse, int width, int height,
                                       uint64_t* sums) {
  const int column = clamp(floor_int(ellipse.x), 0, width - 1),
            row = clamp(floor_int(ellipse.y), 0, height - 1);
  move_origin(sums, -column, -row);
  auto real = [&](int sum) {
    return double(int64_t(sums[sum])) * (1.0 / double(LS_GRADIENT_STEPS));
  };
  const double slope = double(ellipse.slope), one = real(SUM_ONE), y = real(SUM_Y),
               yy = real(SUM_YY);
  const double x = real(SUM_X) - slope * y, xy = real(SUM_XY) - slope * yy;
  const double xx = real(SUM_XX) - slope * (real(SUM_XY) + xy);
  const double down = row + 0.5 - double(ellipse.y);
  const double along = column + 0.5 - double(ellipse.x) - slope * down;
  const double u = x + along * one, v = y + down * one;
  return {float(one),
          float(u),
          float(v),
          float(xx + along * (x + u)),
          float(xy + along * y + down * u),
          float(yy + down * (y + v))};
}

} // namespace ls
