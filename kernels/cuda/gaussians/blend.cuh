// ls_blend, ls_film_blend and ls_importance on a GPU.
// A block blends a tile of 16 by 16 pixels, a warp for each patch of it.
//
// The list comes in batches. Each thread fetches one Gaussian, and works out which patches its
// ellipse touches. Each warp then picks out its own from shared memory, and blends them while the
// next batch is on its way.
#pragma once
#include "../../shared/gaussians/bins.h"
#include "../../shared/gaussians/blend.h"
#include "../block.cuh"

namespace ls {

constexpr int TILE_SIDE = 16, TILES_PER_BIN = (BIN_SIDE / TILE_SIDE) * (BIN_SIDE / TILE_SIDE);
// A pixel for each thread. With two, a crowded patch takes longer, and delays the whole frame.
constexpr int PATCH_WIDTH = 8, PATCH_HEIGHT = WARP / PATCH_WIDTH;
constexpr int PATCH_COLUMNS = TILE_SIDE / PATCH_WIDTH, PATCH_ROWS = TILE_SIDE / PATCH_HEIGHT;
constexpr int AT_ONCE = 4; // Gaussians that a thread works on at once, to hide latency
constexpr int PADDING = 2 * AT_ONCE;

static_assert(PATCH_COLUMNS * PATCH_ROWS == WARPS);

struct alignas(16) Fetched {
  Ellipse ellipse;
  Vec3 colour;
  uint32_t index;
};

struct Batches {
  Fetched fetched[THREADS + 1];                        // the last is blank, and pads a warp's picks
  alignas(16) uint32_t touching[WARPS][WARPS];         // by patch, a bit for each of the batch
  alignas(8) uint16_t picks[WARPS][THREADS + PADDING]; // as offsets in bytes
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
  if (lane < PADDING) picks[picked + lane] = THREADS * sizeof(Fetched);
  __syncwarp();
  return picked;
}

struct TileWork {
  const PackedGaussian* gaussians;
  const uint32_t* entries;
  int count, left, top, x, y;
  bool exhaustive, inside;

  __device__ __forceinline__ TileWork(const ls_projection& projection, const ls_bins& bins,
                                      bool exhaustive)
      : gaussians(packed_gaussians(projection)), exhaustive(exhaustive) {
    const ls_bin_list list = bin_lists(bins)[blockIdx.x / TILES_PER_BIN];
    int tile = blockIdx.x % TILES_PER_BIN, patch = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    entries = bins.entries + list.start;
    count = int(list.count);
    left = list.column * BIN_SIDE + tile % (BIN_SIDE / TILE_SIDE) * TILE_SIDE;
    top = list.row * BIN_SIDE + tile / (BIN_SIDE / TILE_SIDE) * TILE_SIDE;
    x = left + patch % PATCH_COLUMNS * PATCH_WIDTH + lane % PATCH_WIDTH;
    y = top + patch / PATCH_COLUMNS * PATCH_HEIGHT + lane / PATCH_WIDTH;
    inside = x < bins.width && y < bins.height;
  }

  // Pixels outside the image are finished from the start.
  __device__ __forceinline__ Blended empty_pixel() const {
    return {grey(0.0f), inside ? 1.0f : 0.0f};
  }

  // `use` gets each batch's picks for this warp, and says whether the warp has more to do. Once all
  // warps are through a batch, each thread whose Gaussian touched the tile calls `retire`.
  template <class Use, class Retire>
  __device__ __forceinline__ void each_batch(Batches& shared, Use use, Retire retire) const {
    auto entry_at = [&](int place) { return entries[min(place + int(threadIdx.x), count - 1)]; };
    uint32_t index = entry_at(0), next_index = entry_at(THREADS);
    PackedGaussian gaussian = gaussians[index];
    if (threadIdx.x == 0) shared.fetched[THREADS] = {};
    bool open = true, was_touched = false;
    for (int first = 0;; first += THREADS) {
      uint32_t touched = 0;
      if (first + threadIdx.x < count)
        touched = exhaustive ? ~0u : patches_touched(gaussian.ellipse, left, top);
      bool goes_on = __syncthreads_or(open) && first < count;
      if (was_touched) retire();
      if (!goes_on) return;
      was_touched = touched;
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
      if (open) open = use(shared.picks[threadIdx.x / WARP], pick_own(shared));
    }
  }

  // `visit` gets the next AT_ONCE picks, each with its alpha at this thread's pixel.
  template <class Visit>
  __device__ __forceinline__ void each_alpha(const Batches& shared, const uint16_t* picks,
                                             Visit visit) const {
    uint2 offsets = *reinterpret_cast<const uint2*>(picks);
    LS_UNROLL
    for (uint32_t offset :
         {offsets.x & 0xffff, offsets.x >> 16, offsets.y & 0xffff, offsets.y >> 16}) {
      const Fetched one =
          *reinterpret_cast<const Fetched*>(reinterpret_cast<const char*>(shared.fetched) + offset);
      const Row row = row_of(one.ellipse, float(y) + 0.5f);
      visit(one, alpha_at(height_at(one.ellipse, row, float(x) + 0.5f)));
    }
  }

  // `visit` gets each Gaussian with its weight in the pixel, in step with the rest of the warp.
  template <class Visit>
  __device__ __forceinline__ void blend(Batches& shared, Blended& pixel, Visit visit) const {
    auto use = [&](const uint16_t* picks, int picked) {
      bool open = true;
#pragma unroll 1
      for (int pick = 0; pick < picked && open; pick += AT_ONCE) {
        each_alpha(shared, picks + pick, [&](const Fetched& one, float alpha) {
          visit(one, blend_behind(pixel, alpha, one.colour));
        });
        open = __any_sync(ALL_LANES, pixel.transmittance > MIN_TRANSMITTANCE || exhaustive);
      }
      return open;
    };
    each_batch(shared, use, [] {});
  }
};

template <class Writer, class Args>
__global__ void __launch_bounds__(THREADS) blend_kernel(LS_PARAMETER Args args) {
  __shared__ Batches shared;
  wait_for_previous_kernel();
  const TileWork work(args.projection, args.bins, args.exhaustive);
  Blended pixel = work.empty_pixel();
  if (work.count) work.blend(shared, pixel, [](const Fetched&, float) {});
  const Writer writer(args);
  if (work.x < writer.width && work.y < writer.height) writer.write(pixel, work.x, work.y);
}

// Blends twice, because a Gaussian's error depends on the finished pixel.
__global__ void __launch_bounds__(THREADS, 4)
    importance_kernel(LS_PARAMETER ls_importance_args args) {
  __shared__ Batches shared;
  wait_for_previous_kernel();
  const TileWork work(args.projection, args.bins, false);
  if (!work.count) return;
  Blended finished = work.empty_pixel(), again = finished;
  work.blend(shared, finished, [](const Fetched&, float) {});
  work.blend(shared, again, [&](const Fetched& one, float weight) {
    Importance importance = importance_of(weight, one.colour, again, finished);
    importance = {warp_sum(importance.weight), warp_sum(importance.error)};
    if (threadIdx.x % WARP || !importance.weight) return;
    auto* sums = reinterpret_cast<unsigned long long*>(args.sums) + one.index;
    atomicAdd(sums, importance.weight);
    atomicAdd(sums + args.projection.count, importance.error);
  });
}

inline int tile_count(const ls_bins& bins) { return BinGrid(bins, 0).count() * TILES_PER_BIN; }

} // namespace ls
