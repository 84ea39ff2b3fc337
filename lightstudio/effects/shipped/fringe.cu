// Chromatic fringe: the lens draws each colour at a slightly different size, so edges far from the
// centre spread into a short spectrum.
#include <lightstudio/exact.h>

constexpr int TAPS = 6;
// From red to blue. Each channel's weights add up to one, so a flat colour stays as it is.
__constant__ const float SPECTRUM[TAPS][3] = {{0.375f, 0.0f, 0.0f},   {0.375f, 0.125f, 0.0f},
                                              {0.25f, 0.375f, 0.0f},  {0.0f, 0.375f, 0.25f},
                                              {0.0f, 0.125f, 0.375f}, {0.0f, 0.0f, 0.375f}};

__device__ inline float4 between(float4 a, float4 b, float share) {
  return {ls::mix(a.x, b.x, share), ls::mix(a.y, b.y, share), ls::mix(a.z, b.z, share),
          ls::mix(a.w, b.w, share)};
}

// A card's own filtering differs from a CPU's.
__device__ inline float4 sample(const float4* image, int width, int height, float x, float y) {
  x = ls::clamp(x, 0.0f, float(width - 1));
  y = ls::clamp(y, 0.0f, float(height - 1));
  int left = ls::at_most(int(x), width - 2), top = ls::at_most(int(y), height - 2);
  const float4 *above = image + top * width + left, *below = above + width;
  float share = x - float(left);
  return between(between(above[0], above[1], share), between(below[0], below[1], share),
                 y - float(top));
}

extern "C" __global__ void fringe(int width, int height, float amount, const float4* image,
                                  cudaSurfaceObject_t out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float across = float(x) - 0.5f * float(width - 1), down = float(y) - 0.5f * float(height - 1);
  float corner = 0.25f * (ls::square(float(width)) + ls::square(float(height)));
  float reach = 0.009f * amount * sqrtf((ls::square(across) + ls::square(down)) / corner);
  float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
#pragma unroll
  for (int tap = 0; tap < TAPS; tap++) {
    float shift = reach * (float(tap) * (2.0f / (TAPS - 1)) - 1.0f);
    float4 seen = sample(image, width, height, float(x) + across * shift, float(y) + down * shift);
    sum.x += seen.x * SPECTRUM[tap][0];
    sum.y += seen.y * SPECTRUM[tap][1];
    sum.z += seen.z * SPECTRUM[tap][2];
    sum.w += seen.w * SPECTRUM[tap][1];
  }
  surf2Dwrite(sum, out, x * sizeof(float4), y);
}
