// A Gaussian's colour from one side: real spherical harmonics, signed as INRIA's trainer has them.
#pragma once
#include <type_traits>

#include "../../lightstudio.h"
#include "../exact.h"

namespace ls {

constexpr int HARMONICS = 16;
// Each basis function is its scale times a polynomial.
#define LS_HARMONIC_SCALES                                                                         \
  {0.28209479f, -0.48860251f, 0.48860251f, -0.48860251f, 1.09254843f, -1.09254843f,                \
   0.31539157f, -1.09254843f, 0.54627422f, -0.59004359f, 2.89061144f, -0.45704580f,                \
   0.37317633f, -0.45704580f, 1.44530572f, -0.59004359f}

struct HarmonicBasis {
  float of[HARMONICS];

  // `towards` is a unit vector from the camera, in the capture's own frame.
  LS_SHARED explicit HarmonicBasis(Vec3 towards) {
    const float s[] = LS_HARMONIC_SCALES;
    float x = towards.x, y = towards.y, z = towards.z, xx = x * x, yy = y * y, zz = z * z;
    of[0] = s[0];
    of[1] = s[1] * y;
    of[2] = s[2] * z;
    of[3] = s[3] * x;
    of[4] = s[4] * x * y;
    of[5] = s[5] * y * z;
    of[6] = s[6] * (2.0f * zz - xx - yy);
    of[7] = s[7] * x * z;
    of[8] = s[8] * (xx - yy);
    of[9] = s[9] * y * (3.0f * xx - yy);
    of[10] = s[10] * x * y * z;
    of[11] = s[11] * y * (4.0f * zz - xx - yy);
    of[12] = s[12] * z * (2.0f * zz - 3.0f * (xx + yy));
    of[13] = s[13] * x * (4.0f * zz - xx - yy);
    of[14] = s[14] * z * (xx - yy);
    of[15] = s[15] * x * (xx - 3.0f * yy);
  }
};

// The gradient of one basis function, by `towards`.
LS_SHARED Vec3 basis_gradient(int term, Vec3 towards) {
  const float scales[] = LS_HARMONIC_SCALES;
  float x = towards.x, y = towards.y, z = towards.z, xx = x * x, yy = y * y, zz = z * z;
  const Vec3 slopes[HARMONICS] = {{0.0f, 0.0f, 0.0f},
                                  {0.0f, 1.0f, 0.0f},
                                  {0.0f, 0.0f, 1.0f},
                                  {1.0f, 0.0f, 0.0f},
                                  {y, x, 0.0f},
                                  {0.0f, z, y},
                                  {-2.0f * x, -2.0f * y, 4.0f * z},
                                  {z, 0.0f, x},
                                  {2.0f * x, -2.0f * y, 0.0f},
                                  {6.0f * x * y, 3.0f * (xx - yy), 0.0f},
                                  {y * z, x * z, x * y},
                                  {-2.0f * x * y, 4.0f * zz - xx - 3.0f * yy, 8.0f * y * z},
                                  {-6.0f * x * z, -6.0f * y * z, 6.0f * zz - 3.0f * (xx + yy)},
                                  {4.0f * zz - 3.0f * xx - yy, -2.0f * x * y, 8.0f * x * z},
                                  {2.0f * x * z, -2.0f * y * z, xx - yy},
                                  {3.0f * (xx - yy), -6.0f * x * y, 0.0f}};
  return slopes[term] * scales[term];
}

#undef LS_HARMONIC_SCALES

template <int Degree>
LS_SHARED Vec3 colour_towards(const float* planes, size_t count, size_t index, Vec3 towards) {
  const HarmonicBasis basis(towards);
  Vec3 colour = grey(0.5f);
  LS_UNROLL
  for (int term = 0; term < (Degree + 1) * (Degree + 1); term++) {
    const float* at = planes + size_t(LS_HARMONICS + 3 * term) * count + index;
    colour = colour + Vec3{at[0], at[count], at[2 * count]} * basis.of[term];
  }
  return {at_least(colour.x, 0.0f), at_least(colour.y, 0.0f), at_least(colour.z, 0.0f)};
}

template <class Work> void with_degree(int degree, Work work) {
  if (degree == 0) work(std::integral_constant<int, 0>{});
  if (degree == 1) work(std::integral_constant<int, 1>{});
  if (degree == 2) work(std::integral_constant<int, 2>{});
  if (degree == 3) work(std::integral_constant<int, 3>{});
}

} // namespace ls
