// ls_blend and ls_film_blend on a GPU. A block blends a tile, and a thread two pixels of a row.
// Eight lanes share a patch of 4 by 4 pixels, and go through only the Gaussians that touch it.
//
// The block gathers a batch of the bin's Gaussians that come near the tile, and marks the patches
// that each touches. Each patch then lists its own.
#pragma once
#include "tile.cuh"

namespace ls {

// blend_behind(pixel, alpha_at(height), colour), with one predicate for the tests of both. Left to
// itself, nvcc puts the alpha under it too, which then has to wait for the Gaussian before.
__device__ __forceinline__ void blend_if_seen(Blended& pixel, float height, Vec3 colour) {
  float weight = unclipped_alpha(height) * pixel.transmittance;
  asm volatile("" : "+f"(weight));
  if ((height >= FAINTEST) & (pixel.transmittance > MIN_TRANSMITTANCE))
    pixel = {pixel.colour + colour * weight, pixel.transmittance - weight};
}

struct TileBlend {
  static constexpr int SIDE = 4, PATCHES_ACROSS = TILE_SIDE / SIDE;
  static constexpr int PATCHES = PATCHES_ACROSS * PATCHES_ACROSS, LANES = SIDE * SIDE / 2;
  static constexpr int BLOCK = PATCHES * LANES, ROUNDS = 2, BATCH = ROUNDS * BLOCK,
                       WORDS = BATCH / WARP;
  static constexpr int STEPS = 4; // Gaussians that a thread works on at once, to hide latency

  // Nine floats of each Gaussian. The last is blank, and pads the shorter lists of a warp.
  struct Slot {
    float4 first, second;
    float blue;
  } slots[BATCH + 1];
  uint32_t touching[PATCHES][WORDS + 1];             // a bit for each of the batch
  alignas(8) uint16_t picks[PATCHES][BATCH + STEPS]; // as offsets in bytes

  uint4 near_of_warps[2]; // how many each kept, in alternate steps
  int first_left_out;

  __device__ static Ellipse ellipse_of(float4 first, float4 second) {
    return {first.x, first.y, first.z, first.w, second.x, second.y};
  }

  // Where a block is in its bin's list, with the entries that this thread takes next.
  struct Cursor {
    int first;
    uint32_t indices[ROUNDS];

    __device__ int place(int i) const {
      return first + threadIdx.x / WARP * ROUNDS * WARP + i * WARP + threadIdx.x % WARP;
    }

    __device__ __forceinline__ void move(const Tile& tile, int to) {
      first = to;
      LS_UNROLL
      for (int i = 0; i < ROUNDS; i++) indices[i] = tile.entry(place(i));
    }
  };

  // Goes on until the batch is full or the list ends, and says how many it holds.
  __device__ __forceinline__ int gather(const Tile& tile, Cursor& cursor) {
    const int warp = threadIdx.x / WARP;
    int held = 0;
#pragma unroll 1
    for (int turn = 0; held <= BATCH - BATCH / 8 && cursor.first < tile.count; turn ^= 1) {
      PackedGaussian fetched[ROUNDS];
      LS_UNROLL
      for (int i = 0; i < ROUNDS; i++) fetched[i] = tile.gaussians[cursor.indices[i]];
      const int first_place = cursor.place(0);
      cursor.move(tile, cursor.first + BATCH);
      uint32_t near[ROUNDS], kept = 0;
      LS_UNROLL
      for (int i = 0; i < ROUNDS; i++) {
        near[i] = __ballot_sync(ALL_LANES, (first_place + i * WARP < tile.count) &
                                               tile.is_near(fetched[i].ellipse));
        kept += __popc(near[i]);
      }
      if (threadIdx.x % WARP == 0) (&near_of_warps[turn].x)[warp] = kept;
      __syncthreads();
      const uint4 all = near_of_warps[turn];
      int next = held + (warp > 0 ? all.x : 0) + (warp > 1 ? all.y : 0) + (warp > 2 ? all.z : 0);
      held += all.x + all.y + all.z + all.w;
      LS_UNROLL
      for (int i = 0; i < ROUNDS; i++) {
        const Ellipse& e = fetched[i].ellipse;
        const int slot = next + __popc(near[i] & lanes_before());
        next += __popc(near[i]);
        if (!(near[i] >> threadIdx.x % WARP & 1)) continue;
        if (slot == BATCH) first_left_out = first_place + i * WARP;
        if (slot >= BATCH) continue;
        slots[slot].first = {e.x, e.y, e.slope, e.across};
        slots[slot].second = {e.down, e.peak, from_bits(fetched[i].low),
                              from_bits(fetched[i].high)};
      }
    }
    __syncthreads();
    if (held > BATCH) cursor.move(tile, first_left_out);
    return min(held, BATCH);
  }

  // Also unpacks their colours.
  __device__ __forceinline__ void mark(const Tile& tile, int held) {
#pragma unroll 1
    for (int slot = threadIdx.x; slot < BATCH; slot += BLOCK) {
      uint32_t touched = 0;
      if (slot < held) {
        const float4 second = slots[slot].second;
        const Ellipse ellipse = ellipse_of(slots[slot].first, second);
        const Vec3 colour = colour_of({{ellipse, bits_of(second.z), bits_of(second.w)}});
        slots[slot].second = {second.x, second.y, colour.x, colour.y};
        slots[slot].blue = colour.z;
        touched = tile.patches_touched<SIDE, SIDE>(ellipse);
      }
      if (__any_sync(ALL_LANES, touched)) touched = transposed(touched);
      if (slot % WARP < PATCHES) touching[slot % WARP][slot / WARP] = touched;
    }
    __syncthreads();
  }

  // Lists the patch's Gaussians in order, and counts them.
  __device__ __forceinline__ int pick(int patch, bool is_open) {
    static_assert(WORDS == LANES);
    const int member = threadIdx.x % LANES;
    const uint32_t word = is_open ? touching[patch][member] : 0, own = __popc(word);
    uint32_t place = warp_exclusive_sum(own);
    place -= __shfl_sync(ALL_LANES, place, 0, LANES);
    const int count = __shfl_sync(ALL_LANES, place + own, LANES - 1, LANES);
    // From the last, since the highest bit is the quickest to find.
    uint16_t* next = picks[patch] + place + own;
    uint32_t first = member * WARP * sizeof(Slot);
    asm("" : "+r"(first)); // or nvcc works in 16 bits, which takes more instructions
#pragma unroll 2
    for (uint32_t bits = word, left = own; left; left--) {
      int bit = WARP - 1 - __clz(bits);
      *--next = first + bit * sizeof(Slot);
      bits ^= 1u << bit;
    }
    const int end = warp_max(count) + STEPS - 1;
#pragma unroll 1
    for (int i = count + member; i < end; i += LANES) picks[patch][i] = BATCH * sizeof(Slot);
    __syncwarp();
    return count;
  }

  __device__ __forceinline__ void blend(uint32_t offset, float x, float y, Blended (&pixels)[2]) {
    const Slot slot = *reinterpret_cast<const Slot*>(reinterpret_cast<const char*>(slots) + offset);
    const Ellipse ellipse = ellipse_of(slot.first, slot.second);
    const Vec3 colour{slot.second.z, slot.second.w, slot.blue};
    const Row row = row_of(ellipse, y);
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      blend_if_seen(pixels[i], height_at(ellipse, row, x + float(i)), colour);
    }
  }

  // (x, y) is the thread's first pixel, from the tile's corner.
  __device__ __forceinline__ void run(const Tile& tile, int x, int y, Blended (&pixels)[2]) {
    const int patch = y / SIDE * PATCHES_ACROSS + x / SIDE;
    const float across = float(tile.left + x) + 0.5f, down = float(tile.top + y) + 0.5f;
    auto is_open = [&] {
      return fmaxf(pixels[0].transmittance, pixels[1].transmittance) > tile.finished;
    };
    Cursor cursor;
    cursor.move(tile, 0);
    if (threadIdx.x == 0) slots[BATCH] = Slot{};
    while (cursor.first < tile.count) {
      mark(tile, gather(tile, cursor));
      uint32_t open = __ballot_sync(ALL_LANES, is_open()) >> (threadIdx.x % WARP / LANES * LANES);
      const int count = pick(patch, open & ((1u << LANES) - 1));
#pragma unroll 1
      for (int step = 0; __any_sync(ALL_LANES, (step < count) & is_open()); step += STEPS) {
        const uint2 two = *reinterpret_cast<const uint2*>(picks[patch] + step);
        const uint32_t offsets[] = {two.x & 0xffff, two.x >> 16, two.y & 0xffff, two.y >> 16};
        LS_UNROLL
        for (uint32_t offset : offsets) blend(offset, across, down, pixels);
      }
      if (!__syncthreads_or(is_open())) return;
    }
  }
};

template <class Writer, class Args>
__global__ void __launch_bounds__(TileBlend::BLOCK, 8) blend_kernel(LS_PARAMETER Args args) {
  __shared__ TileBlend shared;
  // A warp has a quarter of the tile, and each eight lanes a quarter of that.
  const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  const int x = warp % 2 * 8 + lane / 8 % 2 * 4 + lane % 2 * 2;
  const int y = warp / 2 * 8 + lane / 16 * 4 + lane / 2 % 4;
  wait_for_previous_kernel();
  const Tile tile(args.projection, args.bins, args.exhaustive);
  const Writer writer(args);
  auto each_row = [&](auto visit) {
    LS_UNROLL
    for (int i = 0; i < 2; i++) {
      const int place = i * TileBlend::BLOCK + threadIdx.x;
      const int column = tile.left + place % TILE_SIDE, row = tile.top + place / TILE_SIDE;
      if (column < writer.width && row < writer.height) visit(place, column, row);
    }
  };
  if (!tile.count)
    return each_row([&](int, int column, int row) { writer.write_empty(column, row, 1); });
  Blended pixels[] = {empty_pixel(args.bins, tile.left + x, tile.top + y),
                      empty_pixel(args.bins, tile.left + x + 1, tile.top + y)};
  shared.run(tile, x, y, pixels);

  // Whole rows are quicker to store. A thread's values lie apart, since storing them as vectors
  // would tie their registers together, at the cost of moves in the inner loop.
  auto* planes = reinterpret_cast<float (*)[2][TileBlend::BLOCK]>(shared.slots);
  LS_UNROLL
  for (int i = 0; i < 2; i++) {
    const float values[] = {pixels[i].colour.x, pixels[i].colour.y, pixels[i].colour.z,
                            pixels[i].transmittance};
    LS_UNROLL
    for (int plane = 0; plane < 4; plane++)
      planes[plane][i][(y * TILE_SIDE + x) / 2] = values[plane];
  }
  __syncthreads();
  each_row([&](int place, int column, int row) {
    auto read = [&](int plane) { return planes[plane][place % 2][place / 2]; };
    writer.write({{read(0), read(1), read(2)}, read(3)}, column, row);
  });
}

} // namespace ls
