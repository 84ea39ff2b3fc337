// Anamorphic streak: each highlight throws a thin level line of coloured light. Four passes gather
// the frame into a few columns, pick its highlights, smear those along their rows, and add them.
#include <lightstudio/exact.h>

// A column at a time, so that the threads of `smear` read side by side.
__device__ inline int cell(int column, int row, int height) { return column * height + row; }

extern "C" __global__ void gather(int width, int height, int columns, cudaTextureObject_t image,
                                  float* levels) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= columns || y >= height) return;
  int first = column * width / columns, end = (column + 1) * width / columns;
  float sum = 0.0f;
  for (int x = first; x < end; x++) {
    float4 light = tex2D<float4>(image, x, y);
    sum += ls::clamp(0.4f * light.x + 0.45f * light.y + 0.15f * light.z, 0.0f, 40.0f);
  }
  levels[cell(column, y, height)] = sum / float(end - first);
}

// A highlight outshines what lies above and below it, so a broad bright area throws no haze.
// `radius` is a streak's, in rows.
extern "C" __global__ void pick(int height, int columns, float radius, float threshold,
                                const float* levels, float* highlights) {
  int y = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= columns || y >= height) return;
  auto at = [&](int rows) {
    return levels[cell(column, ls::clamp(y + rows, 0, height - 1), height)];
  };
  float own = 0.0f, weights = 0.0f, around = 0.0f;
  int reach = ls::floor_int(radius);
  for (int rows = -reach; rows <= reach; rows++) {
    float weight = 1.0f - fabsf(float(rows)) / radius;
    own += weight * at(rows);
    weights += weight;
  }
  for (int step = 2; step < 6; step++) {
    int rows = ls::floor_int(radius * float(step) + 0.5f);
    around += at(rows) + at(-rows);
  }
  float excess = ls::at_least(own / weights - 0.1f * around, 0.0f);
  // With a soft knee, a twinkling point does not switch its streak on and off.
  highlights[cell(column, y, height)] =
      excess * ls::smoothstep(0.3f * threshold, 2.8f * threshold + 0.001f, excess);
}

// A short bright tail and a long faint one, in both directions. `length` is in columns. A tail is
// its brightest highlight's, since their sum would drown a bright subject.
extern "C" __global__ void smear(int height, int columns, float length, const float* highlights,
                                 float* streaks) {
  int y = blockIdx.x * blockDim.x + threadIdx.x, leftwards = blockIdx.y;
  if (y >= height) return;
  float near_kept = ls::exp2_near(-4.0f / length), far_kept = ls::exp2_near(-1.0f / length);
  float near = 0.0f, far = 0.0f;
#pragma unroll 8
  for (int step = 0; step < columns; step++) {
    int column = leftwards ? columns - 1 - step : step;
    float own = __ldg(highlights + cell(column, y, height));
    near = ls::at_least(near * near_kept, own);
    far = ls::at_least(far * far_kept, own);
    streaks[cell(leftwards * columns + column, y, height)] = near + 0.5f * far;
  }
}

extern "C" __global__ void streak(int width, int height, int columns, float amount, float3 colour,
                                  const float* streaks, cudaTextureObject_t image,
                                  cudaSurfaceObject_t out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float place = (float(x) + 0.5f) * (float(columns) / float(width)) - 0.5f;
  int left = ls::floor_int(place);
  auto at = [&](int column) {
    column = ls::clamp(column, 0, columns - 1);
    return ls::at_least(streaks[cell(column, y, height)],
                        streaks[cell(columns + column, y, height)]);
  };
  float thrown = 0.32f * amount * ls::mix(at(left), at(left + 1), place - float(left));
  float4 light = tex2D<float4>(image, x, y);
  light = {light.x + colour.x * thrown, light.y + colour.y * thrown, light.z + colour.z * thrown,
           light.w};
  surf2Dwrite(light, out, x * sizeof(float4), y);
}
