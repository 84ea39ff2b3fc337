// ls_blend and ls_film_blend on a GPU. A block blends a tile, and a thread two pixels of a row.
// Eight lanes share a patch of 4 by 4 pixels, and go through only the Gaussians that touch it.
//
// The bin's list comes in batches. Each warp takes a quarter of a batch, keeps the Gaussians that
// come near the tile, and marks the patches that each touches. Each patch then lists its own.
#pragma once
#include "tile.cuh"

namespace ls {

template <int Rounds> struct TileBlend {
  static constexpr int SIDE = 4, PATCHES_ACROSS = TILE_SIDE / SIDE;
  static constexpr int PATCHES = PATCHES_ACROSS * PATCHES_ACROSS, LANES = SIDE * SIDE / 2;
  static constexpr int BLOCK = PATCHES * LANES, BATCH = Rounds * BLOCK, WORDS = BATCH / WARP;
  static constexpr int STEPS = 4; // Gaussians that a thread works on at once, to hide latency

  // Nine floats of each Gaussian. The last is blank, and pads the shorter lists of a warp.
  float4 firsts[BATCH + 1], seconds[BATCH + 1];
  float blues[BATCH + 1];
  uint32_t touching[PATCHES][WORDS + 1];             // a bit for each of the batch
  alignas(8) uint16_t picks[PATCHES][BATCH + STEPS]; // as offsets in bytes

  __device__ static Ellipse ellipse_of(float4 first, float4 second) {
    return {first.x, first.y, first.z, first.w, second.x, second.y};
  }

  __device__ __forceinline__ void fetch(const Tile& tile, const uint32_t (&indices)[Rounds],
                                        int left_in_list) {
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, first = warp * Rounds * WARP;
    PackedGaussian fetched[Rounds];
    LS_UNROLL
    for (int i = 0; i < Rounds; i++) fetched[i] = tile.gaussians[indices[i]];
    int kept = 0;
    LS_UNROLL
    for (int i = 0; i < Rounds; i++) {
      const Ellipse& e = fetched[i].ellipse;
      bool is_near = first + i * WARP + lane < left_in_list && tile.is_near(e);
      uint32_t near = __ballot_sync(ALL_LANES, is_near);
      if (int slot = first + kept + __popc(near & lanes_before()); is_near) {
        firsts[slot] = {e.x, e.y, e.slope, e.across};
        seconds[slot] = {e.down, e.peak, from_bits(fetched[i].low), from_bits(fetched[i].high)};
      }
      kept += __popc(near);
    }
    __syncwarp();
#pragma unroll 1
    for (int i = 0; i < Rounds; i++) {
      uint32_t touched = 0;
      if (int slot = first + i * WARP + lane; i * WARP + lane < kept) {
        const float4 second = seconds[slot];
        const Ellipse ellipse = ellipse_of(firsts[slot], second);
        const Vec3 colour = colour_of({{ellipse, bits_of(second.z), bits_of(second.w)}});
        seconds[slot] = {second.x, second.y, colour.x, colour.y};
        blues[slot] = colour.z;
        touched = tile.patches_touched<SIDE, SIDE>(ellipse);
//STAT: STAT("near", 1); STAT("touch patch", __popc(touched));
      }
      if (i * WARP < kept) touched = transposed(touched);
      if (lane < PATCHES) touching[lane][warp * Rounds + i] = touched;
    }
  }

  // Lists the patch's Gaussians in order, and counts them.
  __device__ __forceinline__ int pick(int patch, bool is_open) {
    constexpr int OWN = WORDS / LANES;
    const int member = threadIdx.x % LANES;
    uint32_t words[OWN], own = 0;
    LS_UNROLL
    for (int i = 0; i < OWN; i++) own += __popc(words[i] = is_open ? touching[patch][member * OWN + i] : 0);
    uint32_t place = warp_exclusive_sum(own);
    place -= __shfl_sync(ALL_LANES, place, 0, LANES);
    const int count = __shfl_sync(ALL_LANES, place + own, LANES - 1, LANES);
    // From the last, since the highest bit is the quickest to find.
    uint16_t* next = picks[patch] + place + own;
    LS_UNROLL
    for (int i = OWN - 1; i >= 0; i--) {
      for (uint32_t bits = words[i]; bits;) {
        int bit = WARP - 1 - __clz(bits);
        *--next = ((member * OWN + i) * WARP + bit) * sizeof(float4);
        bits ^= 1u << bit;
      }
    }
    const int end = warp_max(count) + STEPS - 1;
#pragma unroll 1
    for (int i = count + member; i < end; i += LANES) picks[patch][i] = BATCH * sizeof(float4);
    __syncwarp();
    return count;
  }

  template <class T> __device__ static T at(const T* items, uint32_t offset) {
    return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(items) + offset);
  }

  __device__ __forceinline__ void blend(uint32_t offset, float x, float y, Blended (&pixels)[2]) {
    const float4 second = at(seconds, offset);
    const Ellipse ellipse = ellipse_of(at(firsts, offset), second);
    const Vec3 colour{second.z, second.w, at(blues, offset / 4)};
    const Row row = row_of(ellipse, y);
//STAT: STAT("steps", threadIdx.x % 32 == 0);
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      float height = height_at(ellipse, row, x + float(i));
      // The two tests of alpha_at and blend_behind, made as one.
      bool counts = (height >= FAINTEST) & (pixels[i].transmittance > MIN_TRANSMITTANCE);
      float weight = counts ? unclipped_alpha(height) * pixels[i].transmittance : 0.0f;
      pixels[i] = {pixels[i].colour + colour * weight, pixels[i].transmittance - weight};
    }
  }

  // (x, y) is the thread's first pixel, from the tile's corner.
  __device__ __forceinline__ void run(const Tile& tile, int x, int y, Blended (&pixels)[2]) {
    const int patch = y / SIDE * PATCHES_ACROSS + x / SIDE;
    const float across = float(tile.left + x) + 0.5f, down = float(tile.top + y) + 0.5f;
    auto is_open = [&] {
      return fmaxf(pixels[0].transmittance, pixels[1].transmittance) > tile.finished;
    };
    uint32_t indices[Rounds];
    auto read_entries = [&](int first) {
      first += threadIdx.x / WARP * Rounds * WARP + threadIdx.x % WARP;
      LS_UNROLL
      for (int i = 0; i < Rounds; i++) indices[i] = tile.entry(first + i * WARP);
    };
    read_entries(0);
    if (threadIdx.x == 0) firsts[BATCH] = seconds[BATCH] = {}, blues[BATCH] = 0.0f;
    for (int first = 0; first < tile.count; first += BATCH) {
//STAT: STAT("batches", threadIdx.x == 0);
      fetch(tile, indices, tile.count - first);
      read_entries(first + BATCH);
      __syncthreads();
      uint32_t open = __ballot_sync(ALL_LANES, is_open()) >> (threadIdx.x % WARP / LANES * LANES);
      const int count = pick(patch, open & ((1u << LANES) - 1));
#pragma unroll 1
      for (int step = 0; __any_sync(ALL_LANES, step < count && is_open()); step += STEPS) {
        const uint2 two = *reinterpret_cast<const uint2*>(picks[patch] + step);
        const uint32_t offsets[] = {two.x & 0xffff, two.x >> 16, two.y & 0xffff, two.y >> 16};
        LS_UNROLL
        for (uint32_t offset : offsets) blend(offset, across, down, pixels);
      }
      if (!__syncthreads_or(is_open())) return;
    }
  }
};

template <class Writer, class Args, int Rounds>
__global__ void __launch_bounds__(TileBlend<Rounds>::BLOCK, Rounds == 2 ? 9 : 6) blend_kernel(LS_PARAMETER Args args) {
  using Shared = TileBlend<Rounds>;
  __shared__ Shared shared;
  // A warp has a quarter of the tile, and each eight lanes a quarter of that.
  const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  const int x = warp % 2 * 8 + lane / 8 % 2 * 4 + lane % 2 * 2;
  const int y = warp / 2 * 8 + lane / 16 * 4 + lane / 2 % 4;
  wait_for_previous_kernel();
  const Tile tile(args.projection, args.bins, args.exhaustive);
  Blended pixels[] = {empty_pixel(args.bins, tile.left + x, tile.top + y),
                      empty_pixel(args.bins, tile.left + x + 1, tile.top + y)};
  if (tile.count) shared.run(tile, x, y, pixels);

  // Whole rows are quicker to store.
  static_assert(Shared::BATCH >= TILE_SIDE * TILE_SIDE);
  LS_UNROLL
  for (int i = 0; i < 2; i++) {
    const Vec3 colour = pixels[i].colour;
    shared.firsts[y * TILE_SIDE + x + i] = float4{colour.x, colour.y, colour.z, pixels[i].transmittance};
  }
  __syncthreads();
  const Writer writer(args);
  LS_UNROLL
  for (int i = 0; i < 2; i++) {
    const int place = i * Shared::BLOCK + threadIdx.x;
    const int column = tile.left + place % TILE_SIDE, row = tile.top + place / TILE_SIDE;
    const float4 pixel = shared.firsts[place];
    if (column < writer.width && row < writer.height)
      writer.write({{pixel.x, pixel.y, pixel.z}, pixel.w}, column, row);
  }
}

} // namespace ls
