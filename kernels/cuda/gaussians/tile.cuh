// A block's 16 by 16 pixels of a bin, and which parts of them a Gaussian touches.
#pragma once
#include "../../shared/gaussians/bins.h"
#include "../../shared/gaussians/blend.h"
#include "../block.cuh"

namespace ls {

constexpr int TILE_SIDE = 16, TILES_ACROSS = BIN_SIDE / TILE_SIDE;
constexpr int TILES_PER_BIN = TILES_ACROSS * TILES_ACROSS;

inline int tile_count(const ls_bins& bins) { return BinGrid(bins, 0).count() * TILES_PER_BIN; }

// Pixels outside the image are finished from the start.
__device__ __forceinline__ Blended empty_pixel(const ls_bins& bins, int x, int y) {
  return {grey(0.0f), x < bins.width && y < bins.height ? 1.0f : 0.0f};
}

// Within two units in the last place, which an outline's margin covers many times over.
#ifdef __CUDA_ARCH__
struct RoughMaths {
  static __device__ float divide(float top, float bottom) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(bottom));
    return top * inverse;
  }

  static __device__ float root(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }
};
#else
using RoughMaths = ExactMaths;
#endif

struct Tile {
  const PackedGaussian* gaussians;
  const uint32_t* entries;
  int count, left, top;
  bool exhaustive;
  float finished; // the transmittance at which a pixel needs no more Gaussians

  __device__ __forceinline__ Tile(const ls_projection& projection, const ls_bins& bins,
                                  bool exhaustive)
      : gaussians(packed_gaussians(projection)), exhaustive(exhaustive),
        finished(exhaustive ? -1.0f : MIN_TRANSMITTANCE) {
    const ls_bin_list list = bin_lists(bins)[blockIdx.x / TILES_PER_BIN];
    int tile = blockIdx.x % TILES_PER_BIN;
    entries = bins.entries + list.start;
    count = int(list.count);
    left = list.column * BIN_SIDE + tile % TILES_ACROSS * TILE_SIDE;
    top = list.row * BIN_SIDE + tile / TILES_ACROSS * TILE_SIDE;
  }

  // The last one stands for those past the end.
  __device__ uint32_t entry(int place) const { return entries[min(place, count - 1)]; }

  // By its bounding box.
  __device__ __forceinline__ bool is_near(const Ellipse& ellipse) const {
    constexpr float HALF = 0.5f * TILE_SIDE;
    const OutlineBy<RoughMaths> outline(ellipse);
    float aside = fabsf(ellipse.x - (float(left) + HALF)) - (HALF - 0.5f);
    return exhaustive | (outline.meets(float(top) + 0.5f, float(top + TILE_SIDE) - 0.5f) &
                         (aside <= outline.wide + outline.margin));
  }

  // A bit for each patch of the tile, row by row.
  template <int Width, int Height>
  __device__ __forceinline__ uint32_t patches_touched(const Ellipse& ellipse) const {
    constexpr int COLUMNS = TILE_SIDE / Width;
    const OutlineBy<RoughMaths> outline(ellipse);
    uint32_t touched = 0;
    LS_UNROLL
    for (int row = 0; row < TILE_SIDE / Height; row++) {
      float first = float(top) + (float(row * Height) + 0.5f), last = first + float(Height - 1);
      float from = outline.edge(-1.0f, first, last) - float(left);
      float to = outline.edge(1.0f, first, last) - float(left);
      uint32_t columns = 0;
      LS_UNROLL
      for (int column = 0; column < COLUMNS; column++) {
        if ((from <= float((column + 1) * Width) - 0.5f) & (to >= float(column * Width) + 0.5f))
          columns |= 1u << (row * COLUMNS + column);
      }
      if (outline.meets(first, last)) touched |= columns;
    }
    return exhaustive ? ~0u : touched;
  }
};

} // namespace ls
