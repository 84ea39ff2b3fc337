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

// Within two units in the last place. The root of a negative number is NaN.
__device__ __forceinline__ float rough_inverse(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

__device__ __forceinline__ float rough_root(float value) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// An Outline in a GPU's quickest arithmetic, whose errors its margins cover many times over.
struct RoughOutline {
  float room, per_across, tall2, wide2;

  __device__ __forceinline__ explicit RoughOutline(const Ellipse& e)
      : room(e.peak - (FAINTEST - 2.0e-5f)), per_across(rough_inverse(e.across)),
        tall2(room * rough_inverse(e.down)),
        wide2(fmaf(room, per_across, square(e.slope) * tall2)) {}
};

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
  __device__ __forceinline__ bool is_near(const Ellipse& e) const {
    constexpr float HALF = 0.5f * TILE_SIDE;
    const RoughOutline outline(e);
    float aside = fabsf(e.x - (float(left) + HALF)) - fmaf(fabsf(e.x), 1.0e-5f, HALF - 0.49f);
    float above = fabsf(e.y - (float(top) + HALF)) - (HALF - 0.49f);
    return exhaustive |
           ((aside * fabsf(aside) <= outline.wide2) & (above * fabsf(above) <= outline.tall2));
  }

  // A bit for each patch of the tile, row by row.
  template <int Width, int Height>
  __device__ __forceinline__ uint32_t patches_touched(const Ellipse& e) const {
    constexpr int COLUMNS = TILE_SIDE / Width;
    constexpr float PER_TILE = 1.0f / TILE_SIDE, WHOLE = 0x1p23f;
    const RoughOutline outline(e);
    const float wide = rough_root(outline.wide2), margin = fmaf(fabsf(e.x) + wide, 1.0e-5f, 0.01f);
    const float corner = e.slope * outline.tall2 * rough_inverse(wide);
    // These are in tiles, so that a saturated edge counts the patches that lie before it.
    const float x = e.x - float(left), slope = e.slope * PER_TILE;
    const float from = (x - margin - (Width - 0.5f)) * PER_TILE,
                to = (x + margin - 0.5f) * PER_TILE;
    // The extra room keeps the root real at the corners. Above and below the ellipse it is NaN,
    // which saturates to no patches.
    const float scale = outline.per_across * square(PER_TILE);
    const float room = (outline.room + 2.0e-6f) * scale, down = e.down * scale;
    uint32_t touched = 0;
    LS_UNROLL
    for (int row = 0; row < TILE_SIDE / Height; row++) {
      const float first = float(top) + (float(row * Height) + 0.5f) - e.y,
                  last = first + float(Height - 1);
      auto beyond_edge = [&](float side, float middle) {
        float dy = fminf(fmaxf(side * corner, first), last);
        float edge =
            __saturatef(fmaf(slope, dy, middle) + side * rough_root(fmaf(-down * dy, dy, room)));
        return __funnelshift_l(0, ~0u << row * COLUMNS, bits_of(__fmaf_ru(edge, COLUMNS, WHOLE)));
      };
      touched |= beyond_edge(-1.0f, from) & ~beyond_edge(1.0f, to);
    }
    return exhaustive ? ~0u : touched;
  }
};

} // namespace ls
