#include <lightstudio/exact.h>

extern "C" __global__ void scanlines(int width, int height, float depth, float time,
                                     cudaTextureObject_t image, cudaSurfaceObject_t out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  uchar4 pixel = tex2D<uchar4>(image, x, y);
  float kept = 1.0f - depth * (0.5f + 0.5f * ls::wave(120.0f * y / height - time));
  pixel.x = ls::round_within(pixel.x * kept, 255.0f);
  pixel.y = ls::round_within(pixel.y * kept, 255.0f);
  pixel.z = ls::round_within(pixel.z * kept, 255.0f);
  surf2Dwrite(pixel, out, x * sizeof(uchar4), y); // a surface's x counts bytes
}
