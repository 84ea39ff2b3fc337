// A tile's Gaussians from front to back, for the stages that sum over each Gaussian's pixels. A
// thread has a pixel, and a warp has a patch of them, so all its lanes are at the same Gaussian.
//
// The list comes in batches. Each thread fetches one Gaussian, and works out which patches its
// ellipse touches. Each warp then picks out its own from shared memory, and uses them while the
// next batch is on its way.
#pragma once
#include "tile.cuh"

namespace ls {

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

// Lists the batch's Gaussians that touch this warp's patch, in order, and counts them.
__device__ __forceinline__ int pick_own(Batches& shared) {
  int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, picked = 0;
  uint16_t* picks = shared.picks[warp];
  LS_UNROLL
  for (int word = 0; word < WARPS; word++) {
    uint32_t bits = shared.touching[warp][word];
    if (bits >> lane & 1)
      picks[picked + __popc(bits & lanes_before())] = (word * WARP + lane) * sizeof(Fetched);
    picked += __popc(bits);
  }
  if (lane < PADDING) picks[picked + lane] = THREADS * sizeof(Fetched);
  __syncwarp();
  return picked;
}

struct TileWalk : Tile {
  int x, y;

  __device__ __forceinline__ TileWalk(const ls_projection& projection, const ls_bins& bins)
      : Tile(projection, bins, false) {
    int patch = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    x = left + patch % PATCH_COLUMNS * PATCH_WIDTH + lane % PATCH_WIDTH;
    y = top + patch / PATCH_COLUMNS * PATCH_HEIGHT + lane / PATCH_WIDTH;
  }

  // `use` gets each batch's picks for this warp, and says whether the warp has more to do. Once all
  // warps are through a batch, each thread whose Gaussian touched the tile calls `retire`.
  template <class Use, class Retire>
  __device__ __forceinline__ void each_batch(Batches& shared, Use use, Retire retire) const {
    auto entry_at = [&](int place) { return entry(place + int(threadIdx.x)); };
    uint32_t index = entry_at(0), next_index = entry_at(THREADS);
    PackedGaussian gaussian = gaussians[index];
    if (threadIdx.x == 0) shared.fetched[THREADS] = {};
    bool open = true, was_touched = false;
    for (int first = 0;; first += THREADS) {
      uint32_t touched = 0;
      if (first + threadIdx.x < count)
        touched = patches_touched<PATCH_WIDTH, PATCH_HEIGHT>(gaussian.ellipse);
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
        open = __any_sync(ALL_LANES, pixel.transmittance > MIN_TRANSMITTANCE);
      }
      return open;
    };
    each_batch(shared, use, [] {});
  }
};

// Blends twice, because a Gaussian's error depends on the finished pixel.
__global__ void __launch_bounds__(THREADS, 4)
    importance_kernel(LS_PARAMETER ls_importance_args args) {
  __shared__ Batches shared;
  wait_for_previous_kernel();
  const TileWalk work(args.projection, args.bins);
  if (!work.count) return;
  Blended finished = empty_pixel(args.bins, work.x, work.y), again = finished;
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

} // namespace ls
