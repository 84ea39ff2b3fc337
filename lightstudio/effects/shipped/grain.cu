// Film grain: soft clumps, new in each frame, strongest in the middle tones and absent from black.
#include <lightstudio/exact.h>

// A bell-shaped brightness, and a little colour, for one corner of the grain's lattice.
__device__ inline ls::Vec3 clump(unsigned salt, int column, int row, float chroma) {
  unsigned word = ls::scramble(ls::scramble(salt + row) + column * 0x9e3779b1u);
  return ls::grey(ls::bell(word)) + ls::in_cube(word * 0x2c1b3c6du) * (3.5f * chroma);
}

__device__ inline ls::Vec3 between(ls::Vec3 from, ls::Vec3 to, float share) {
  return from + (to - from) * share;
}

__device__ inline unsigned char level(unsigned char old, float change) {
  return ls::round_within(float(old) + change, 255.0f);
}

// `side` is a clump's, in pixels.
extern "C" __global__ void grain(int width, int height, unsigned seed, unsigned frame, float amount,
                                 float side, float chroma, cudaTextureObject_t image,
                                 cudaSurfaceObject_t out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  uchar4 pixel = tex2D<uchar4>(image, x, y);
  unsigned salt = ls::random_word(seed, frame, 0);

  // The lattice is turned, so that it does not beat against the pixels.
  float step = 1.0f / ls::at_least(side, 0.5f);
  float u = (0.866f * float(x) + 0.5f * float(y)) * step + ls::uniform(salt);
  float v = (0.866f * float(y) - 0.5f * float(x)) * step + ls::uniform(ls::scramble(salt));
  int column = ls::floor_int(u), row = ls::floor_int(v);
  float across = u - float(column), down = v - float(row);
  ls::Vec3 noise = between(
      between(clump(salt, column, row, chroma), clump(salt, column + 1, row, chroma), across),
      between(clump(salt, column, row + 1, chroma), clump(salt, column + 1, row + 1, chroma),
              across),
      down);
  // Blending weakens the noise between corners, which would show the lattice.
  float evenness =
      1.0f / sqrtf((1.0f - 2.0f * across * (1.0f - across)) * (1.0f - 2.0f * down * (1.0f - down)));

  float luma = (0.25f * pixel.x + 0.65f * pixel.y + 0.1f * pixel.z) * (1.0f / 255.0f);
  float response = 2.3f * sqrtf(luma) * (1.1f - luma);
  // Clumps smaller than a pixel average out, as they would if the film were scaled down.
  noise = noise * (6.5f * amount * response * evenness * ls::at_most(side, 1.0f));
  uchar4 grainy = {level(pixel.x, noise.x), level(pixel.y, noise.y), level(pixel.z, noise.z),
                   pixel.w};
  surf2Dwrite(grainy, out, x * sizeof(uchar4), y);
}
