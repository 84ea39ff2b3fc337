// Light lingers where it has been. The memory keeps the brighter of now and then, and decays
// towards a little below black, so it forgets entirely within a known number of frames.
#include <lightstudio/exact.h>

constexpr float BRIGHTEST = 4.0f, BELOW_BLACK = 1.0f / 256.0f;

__device__ inline void linger(float& shown, float& held, float dimming, float kept, float amount) {
  float faded = ls::at_least((held + BELOW_BLACK) * kept - BELOW_BLACK, 0.0f);
  held = ls::at_least(ls::at_most(shown * dimming, BRIGHTEST), faded);
  shown += amount * ls::at_least(faded - shown, 0.0f);
}

extern "C" __global__ void trail(int width, int height, float decay, float fps, float amount,
                                 cudaTextureObject_t image, float4* memory,
                                 cudaSurfaceObject_t out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float kept = ls::exp2_near(ls::log2_near(decay) * (30.0f / fps));
  float4 shown = tex2D<float4>(image, x, y), held = memory[y * width + x];
  // All three alike, which keeps the hue.
  float dimming = BRIGHTEST / ls::at_least(ls::largest({shown.x, shown.y, shown.z}), BRIGHTEST);
  linger(shown.x, held.x, dimming, kept, amount);
  linger(shown.y, held.y, dimming, kept, amount);
  linger(shown.z, held.z, dimming, kept, amount);
  linger(shown.w, held.w, 1.0f, kept, amount);
  memory[y * width + x] = held;
  surf2Dwrite(shown, out, x * sizeof(float4), y);
}
