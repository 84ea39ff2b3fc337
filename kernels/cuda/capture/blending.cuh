// A block blends a tile of 16 by 16 pixels, a warp for each patch of it.
//
// The list comes in batches. Each thread fetches one Gaussian, and works out which patches its
// ellipse touches. Each warp then picks out its own from shared memory, and blends them while the
// next batch is on its way.
#pragma once
#include "../../shared/capture/over.h"
#include "listing.cuh"

namespace ls {

constexpr int TILE_SIDE = 16, TILES_PER_CELL = (CELL / TILE_SIDE) * (CELL / TILE_SIDE);
// A pixel for each thread. With two, a crowded patch takes longer, and holds the frame up.
constexpr int PATCH_WIDTH = 8, PATCH_HEIGHT = WARP / PATCH_WIDTH;
constexpr int PATCH_COLUMNS = TILE_SIDE / PATCH_WIDTH, PATCH_ROWS = TILE_SIDE / PATCH_HEIGHT;
constexpr int AT_ONCE = 4; // Gaussians whose arithmetic overlaps

static_assert(PATCH_COLUMNS * PATCH_ROWS == WARPS);

struct alignas(16) Fetched {
  Ellipse ellipse;
  Vec3 colour;
  uint32_t index;
};

struct Batches {
  Fetched fetched[THREADS + 1];                        // the last is blank, and pads a warp's picks
  alignas(16) uint32_t touching[WARPS][WARPS];         // by patch, a bit for each of the batch
  alignas(8) uint16_t picks[WARPS][THREADS + AT_ONCE]; // as offsets in bytes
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

// Lists the batch's Gaussians that touch this warp's patch, in order, and counts them.
__device__ __forceinline__ int pick_own(Batches& shared) {
  int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, picked = 0;
  uint16_t* picks = shared.picks[warp];
  LS_UNROLL
  for (int word = 0; word < WARPS; word++) {
    uint32_t bits = shared.touching[warp][word];
    if (bits >> lane & 1)
      picks[picked + __popc(bits & ((1u << lane) - 1))] = (word * WARP + lane) * sizeof(Fetched);
    picked += __popc(bits);
  }
  if (lane < AT_ONCE) picks[picked + lane] = THREADS * sizeof(Fetched);
  __syncwarp();
  return picked;
}

struct TileWork {
  const Projected* gaussians;
  const uint32_t* entries;
  int count, left, top, x, y;
  bool exhaustive;

  // `visit` gets each Gaussian with its share of the pixel, in step with the rest of the warp.
  template <class Visit>
  __device__ __forceinline__ void blend(Batches& shared, Blended& pixel, Visit visit) const {
    auto entry_at = [&](int place) { return entries[min(place + int(threadIdx.x), count - 1)]; };
    uint32_t index = entry_at(0), next_index = entry_at(THREADS);
    Projected gaussian = gaussians[index];
    if (threadIdx.x == 0) shared.fetched[THREADS] = {};
    bool open = true;
    for (int first = 0; first < count; first += THREADS) {
      uint32_t touched = exhaustive ? ~0u : patches_touched(gaussian.ellipse, left, top);
      if (first + threadIdx.x >= count) touched = 0;
      if (!__syncthreads_or(open)) return;
      if (touched) shared.fetched[threadIdx.x] = {gaussian.ellipse, colour_of(gaussian), index};
      LS_UNROLL
      for (int patch = 0; patch < WARPS; patch++) {
        uint32_t bits = __ballot_sync(ALL_LANES, touched >> patch & 1);
        if (threadIdx.x % WARP == 0) shared.touching[patch][threadIdx.x / WARP] = bits;
      }
      index = next_index;
      gaussian = gaussians[index];
      next_index = entry_at(first + 2 * THREADS);
      __syncthreads();

      const uint16_t* picks = shared.picks[threadIdx.x / WARP];
      int picked = open ? pick_own(shared) : 0;
#pragma unroll 1
      for (int pick = 0; pick < picked && open; pick += AT_ONCE) {
        uint2 offsets = *reinterpret_cast<const uint2*>(picks + pick);
        LS_UNROLL
        for (uint32_t offset :
             {offsets.x & 0xffff, offsets.x >> 16, offsets.y & 0xffff, offsets.y >> 16}) {
          const Fetched one = *reinterpret_cast<const Fetched*>(
              reinterpret_cast<const char*>(shared.fetched) + offset);
          const Row row = row_of(one.ellipse, float(y) + 0.5f);
          float alpha = alpha_at(height_at(one.ellipse, row, float(x) + 0.5f));
          visit(one, blend_behind(pixel, alpha, one.colour));
        }
        open = __any_sync(ALL_LANES, pixel.clear > HIDDEN || exhaustive);
      }
    }
  }
};

template <bool Gauges>
__global__ void __launch_bounds__(THREADS)
    blend_kernel(const __grid_constant__ ls_blend_args args, const Listing listing,
                 const Projected* gaussians) {
  __shared__ Batches shared;
  await_turn();
  if (blockIdx.x == 0 && threadIdx.x == 0) *listing.census = {};
  const CellTask task = listing.tasks[blockIdx.x / TILES_PER_CELL];
  int tile = blockIdx.x % TILES_PER_CELL, patch = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  int left = task.column * CELL + tile % (CELL / TILE_SIDE) * TILE_SIDE;
  int top = task.row * CELL + tile / (CELL / TILE_SIDE) * TILE_SIDE;
  int x = left + patch % PATCH_COLUMNS * PATCH_WIDTH + lane % PATCH_WIDTH;
  int y = top + patch / PATCH_COLUMNS * PATCH_HEIGHT + lane / PATCH_WIDTH;
  const TileWork work{
      gaussians,           listing.entries + task.list.start, int(task.list.count), left, top, x, y,
      args.exhaustive != 0};
  const ls_level& frame = listing.frame;
  // Pixels outside the frame are done from the start.
  Blended pixel{grey(0.0f), x < frame.width && y < frame.height ? 1.0f : 0.0f}, again = pixel;
  if (work.count) work.blend(shared, pixel, [](const Fetched&, float) {});
  if constexpr (Gauges) {
    if (!work.count) return;
    __syncthreads();
    work.blend(shared, again, [&](const Fetched& one, float share) {
      Worth worth = worth_of(share, one.colour, again, pixel);
      worth = {warp_total(worth.share), warp_total(worth.error)};
      if (lane || !worth.share) return;
      auto* sums = reinterpret_cast<unsigned long long*>(args.worth) + one.index;
      atomicAdd(sums, worth.share);
      atomicAdd(sums + args.capture.count, worth.error);
    });
  } else if (x < written_width(frame) && y < frame.height) {
    if (args.draw.target.resumes) {
      Backdrop(args).write<true>(pixel, x, y);
    } else {
      Backdrop(args).write<false>(pixel, x, y);
    }
  }
}

} // namespace ls
