// A block blends a tile of 16 by 16 pixels, a warp for each patch of it.
//
// The list comes in batches. Each thread fetches one Gaussian, and works out which patches its
// ellipse touches. Each warp then picks out its own from shared memory, and blends them while the
// next batch is on its way.
#pragma once
#include "../../shared/capture/over.h"
#include "listing.cuh"

#ifndef PPT
#define PPT 2
#endif
#ifndef GROUP
#define GROUP 2
#endif

namespace ls {

constexpr int TILE_SIDE = 16, TILES_PER_CELL = (CELL / TILE_SIDE) * (CELL / TILE_SIDE);
constexpr int OWN_PIXELS = PPT; // side by side, so that they share their row's terms
constexpr int PATCH_WIDTH = 8, PATCH_HEIGHT = WARP * OWN_PIXELS / PATCH_WIDTH;
constexpr int PATCH_COLUMNS = TILE_SIDE / PATCH_WIDTH, PATCH_ROWS = TILE_SIDE / PATCH_HEIGHT;
constexpr int PATCHES = PATCH_COLUMNS * PATCH_ROWS, BLEND_THREADS = PATCHES * WARP;
constexpr int AT_ONCE = GROUP; // Gaussians whose arithmetic overlaps

struct alignas(16) Fetched {
  Ellipse ellipse;
  Vec3 colour;
  uint32_t index;
};

struct Batches {
  Fetched fetched[BLEND_THREADS + 1];       // the last is blank, and pads a warp's picks
  uint32_t touching[PATCHES][PATCHES];      // by patch, a bit for each of the batch
  alignas(8) uint16_t picks[PATCHES][BLEND_THREADS + AT_ONCE]; // as offsets in bytes
};

// A bit for each patch of the tile.
__device__ __forceinline__ uint32_t patches_touched(const Ellipse& ellipse, int left, int top) {
  const Outline outline(ellipse);
  uint32_t touched = 0;
  LS_UNROLL
  for (int row = 0; row < PATCH_ROWS; row++) {
    float first = float(top + row * PATCH_HEIGHT) + 0.5f, last = first + float(PATCH_HEIGHT - 1);
    float from = outline.edge(-1.0f, first, last), to = outline.edge(1.0f, first, last);
    LS_UNROLL
    for (int column = 0; column < PATCH_COLUMNS; column++) {
      float x = float(left + column * PATCH_WIDTH) + 0.5f;
      if (outline.meets(first, last) && from <= x + float(PATCH_WIDTH - 1) && to >= x)
        touched |= 1u << (row * PATCH_COLUMNS + column);
    }
  }
  return touched;
}

struct TileWork {
  const Projected* gaussians;
  const uint32_t* entries;
  int count, left, top, x, y;
  bool exhaustive;

  // `visit` sees each pixel's share of each Gaussian, with all of the warp.
  template <class Visit>
  __device__ __forceinline__ void blend(Batches& shared, Blended (&pixels)[OWN_PIXELS],
                                        Visit visit) const {
    int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    auto entry_at = [&](int place) { return entries[min(place + int(threadIdx.x), count - 1)]; };
    uint32_t index = entry_at(0), next_index = entry_at(BLEND_THREADS);
    Projected gaussian = gaussians[index];
    if (threadIdx.x == 0) shared.fetched[BLEND_THREADS] = {};
    bool open = true;
    for (int first = 0; first < count; first += BLEND_THREADS) {
      uint32_t touched = exhaustive ? ~0u : patches_touched(gaussian.ellipse, left, top);
      if (first + threadIdx.x >= count) touched = 0;
      if (!__syncthreads_or(open || exhaustive)) return;
      if (touched) shared.fetched[threadIdx.x] = {gaussian.ellipse, colour_of(gaussian), index};
      LS_UNROLL
      for (int patch = 0; patch < PATCHES; patch++)
        shared.touching[patch][warp] = __ballot_sync(ALL_LANES, touched >> patch & 1);
      index = next_index;
      gaussian = gaussians[index];
      next_index = entry_at(first + 2 * BLEND_THREADS);
      __syncthreads();
      if (!open && !exhaustive) continue;

      uint16_t* picks = shared.picks[warp];
      int picked = 0;
      LS_UNROLL
      for (int word = 0; word < PATCHES; word++) {
        uint32_t bits = shared.touching[warp][word];
        if (bits >> lane & 1)
          picks[picked + __popc(bits & ((1u << lane) - 1))] = (word * WARP + lane) * sizeof(Fetched);
        picked += __popc(bits);
      }
      if (lane < AT_ONCE) picks[picked + lane] = BLEND_THREADS * sizeof(Fetched);
      __syncwarp();
#pragma unroll 1
      for (int pick = 0; pick < picked; pick += AT_ONCE) {
        LS_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
          const auto& one = *reinterpret_cast<const Fetched*>(
              reinterpret_cast<const char*>(shared.fetched) + picks[pick + i]);
          const Row row = row_of(one.ellipse, float(y) + 0.5f);
          float shares[OWN_PIXELS];
          LS_UNROLL
          for (int own = 0; own < OWN_PIXELS; own++) {
            float height = height_at(one.ellipse, row, float(x + own) + 0.5f);
            shares[own] = blend_behind(pixels[own], height, one.colour);
          }
          visit(one, shares);
        }
      }
      bool unfinished = false;
      LS_UNROLL
      for (int own = 0; own < OWN_PIXELS; own++) unfinished |= pixels[own].clear > HIDDEN;
      open = __any_sync(ALL_LANES, unfinished);
    }
  }
};

template <bool Gauges>
__global__ void __launch_bounds__(BLEND_THREADS)
    blend_kernel(const __grid_constant__ ls_blend_args args, const Listing listing,
                 const Projected* gaussians) {
  __shared__ Batches shared;
  await_turn();
  if (blockIdx.x == 0 && threadIdx.x == 0) *listing.census = {};
  const CellTask task = listing.tasks[blockIdx.x / TILES_PER_CELL];
  int tile = blockIdx.x % TILES_PER_CELL, patch = threadIdx.x / WARP;
  int along = threadIdx.x % WARP * OWN_PIXELS;
  int left = task.column * CELL + tile % (CELL / TILE_SIDE) * TILE_SIDE;
  int top = task.row * CELL + tile / (CELL / TILE_SIDE) * TILE_SIDE;
  const TileWork work{gaussians,
                      listing.entries + task.list.start,
                      int(task.list.count),
                      left,
                      top,
                      left + patch % PATCH_COLUMNS * PATCH_WIDTH + along % PATCH_WIDTH,
                      top + patch / PATCH_COLUMNS * PATCH_HEIGHT + along / PATCH_WIDTH,
                      args.exhaustive != 0};
  const ls_level& frame = listing.frame;
  Blended pixels[OWN_PIXELS], again[OWN_PIXELS];
  LS_UNROLL
  for (int own = 0; own < OWN_PIXELS; own++) {
    // Pixels outside the frame are done from the start.
    bool inside = work.x + own < frame.width && work.y < frame.height;
    pixels[own] = again[own] = {grey(0.0f), inside ? 1.0f : 0.0f};
  }
  if (work.count) work.blend(shared, pixels, [](const Fetched&, const float*) {});
  if constexpr (Gauges) {
    if (!work.count) return;
    __syncthreads();
    work.blend(shared, again, [&](const Fetched& one, const float* shares) {
      Worth sum{};
      LS_UNROLL
      for (int own = 0; own < OWN_PIXELS; own++) {
        Worth worth = worth_of(shares[own], one.colour, again[own], pixels[own]);
        sum = {sum.share + worth.share, sum.error + worth.error};
      }
      sum = {warp_total(sum.share), warp_total(sum.error)};
      if (threadIdx.x % WARP || !sum.share) return;
      auto* worth = reinterpret_cast<unsigned long long*>(args.worth) + one.index;
      atomicAdd(worth, sum.share);
      atomicAdd(worth + args.capture.count, sum.error);
    });
  } else {
    // ls_finish reads pairs.
    if (work.x >= frame.width + frame.width % 2 || work.y >= frame.height) return;
    const Backdrop backdrop(args);
    LS_UNROLL
    for (int own = 0; own < OWN_PIXELS; own++) {
      if (args.draw.target.resumes) {
        backdrop.write<true>(pixels[own], work.x + own, work.y);
      } else {
        backdrop.write<false>(pixels[own], work.x + own, work.y);
      }
    }
  }
}

} // namespace ls
