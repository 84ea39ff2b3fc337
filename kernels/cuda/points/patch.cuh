// Adding a tile's stamps to a patch in shared memory, a batch at a time.
//   1. The block assigns stamps to lanes by the memory bank of their first word. Lanes that keep to
//      their own banks never wait for one another.
//   2. A thread adds a stamp in 32-bit words, which shared memory adds far faster than 64-bit ones.
//      What they carry goes to a second patch.
#pragma once
#include "packing.cuh"
#include "scratch.cuh"

namespace ls {

// What stamps spill over the tile's edges lands in margins that nothing reads, so neighbouring
// rows and planes share theirs. An odd pitch spreads a column over the banks.
constexpr int MARGIN = TAPS - 1, PITCH = TILE + MARGIN + 1, PLANE = (TILE + MARGIN) * PITCH;

template <int Channels, int Threads, int PerThread> struct Workspace {
  static constexpr int CHANNELS = Channels, BLOCK = Threads, PER_THREAD = PerThread,
                       BATCH = PerThread * Threads;
  static constexpr int VECTORS = (2 * Channels * PLANE + MARGIN * PITCH + MARGIN + 3) / 4;
  alignas(16) uint32_t words[4 * VECTORS]; // the patch, then its carries
  uint4 stamps[BATCH];
  uint32_t coverages[Channels == 4 ? BATCH : 1];
  uint32_t scheduled[BATCH]; // a stamp's index here, and its place as in an entry
  uint64_t disc_bits[WARP];
  uint32_t per_bank[2][WARP]; // fine stamps, then coarse
  uint32_t carried, is_last;
};

using LightWorkspace = Workspace<LS_LIGHT_CHANNELS, THREADS, 3>;
using PhotoWorkspace = Workspace<LS_PHOTO_CHANNELS, THREADS, 3>;
using SmallPhotoWorkspace = Workspace<LS_PHOTO_CHANNELS, 6 * WARP, 1>;

static_assert(sizeof(LightWorkspace) <= SMALL_SHARED &&
              sizeof(SmallPhotoWorkspace) <= SMALL_SHARED);
static_assert(sizeof(PhotoWorkspace) <= LARGE_SHARED);
static_assert(PLANE < 1 << (32 - PLACE_SHIFT), "an entry holds a place in the patch");

__device__ __forceinline__ int patch_index(int x, int y) {
  return (y + MARGIN) * PITCH + x + MARGIN;
}

// With its place turned into an index of the patch.
__device__ __forceinline__ uint32_t entry_at(const TileJob& job, const uint32_t* order,
                                             uint32_t index) {
  uint32_t offset = job.offset[0], shift = 0;
  LS_UNROLL
  for (int run = 1; run < 4; run++) {
    if (index < job.end[run - 1]) continue;
    offset = job.offset[run];
    shift = TILE * (run % 2 + run / 2 * PITCH);
  }
  uint32_t entry = order[offset + index], place = entry >> PLACE_SHIFT;
  return (entry & STAMP_MASK) | (patch_index(place % TILE, place / TILE) - shift) << PLACE_SHIFT;
}

// Of a * b + c.
__device__ __forceinline__ uint32_t high_word(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t high;
  asm("{ .reg .u32 low; mad.lo.cc.u32 low, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0; }"
      : "=r"(high)
      : "r"(a), "r"(b), "r"(c));
  return high;
}

// `Skip` leaves out the outer taps, which are zero in a coarse stamp.
template <int Skip, class Space>
__device__ __forceinline__ void add_stamp(Space& space, int index) {
  constexpr int Channels = Space::CHANNELS, ROW = (TAPS - 2 * Skip) * Channels;
  uint32_t slot = space.scheduled[index] & STAMP_MASK;
  const Unpacked stamp(space.stamps[slot], Channels == 4 ? space.coverages[slot] : 0);
  uint32_t* corner = space.words + (space.scheduled[index] >> PLACE_SHIFT);
  uint32_t across[ROW],
      brightest = stamp.power[0] | stamp.power[1] | stamp.power[2] | stamp.power[3];
  LS_UNROLL
  for (int i = 0; i < ROW; i++)
    across[i] = stamp.power[i % Channels] * stamp.across.of[Skip + i / Channels];
  LS_UNROLL
  for (int row = Skip; row < TAPS - Skip; row++) {
    uint32_t* line = corner + row * PITCH + Skip;
    auto word = [&](int i) { return line + i % Channels * PLANE + i / Channels; };
    uint32_t down = stamp.down.of[row], before[ROW], seen = 0;
    LS_UNROLL
    for (int i = 0; i < ROW; i++) seen |= before[i] = atomicAdd(word(i), across[i] * down);
    // Two numbers below 2^31 cannot carry, and at the finer levels nearly all are.
    if (seen >> 31 == 0 && __umulhi(brightest, 2 * TAP_SUM * down) == 0) continue;
    uint32_t any = 0;
    LS_UNROLL
    for (int i = 0; i < ROW; i++) any |= before[i] = high_word(across[i], down, before[i]);
    if (!any) continue;
    atomicOr(&space.carried, 1);
    LS_UNROLL
    for (int i = 0; i < ROW; i++) atomicAdd(word(i) + Channels * PLANE, before[i]);
  }
}

// Which lane adds which stamp of a batch. A lane gets those of its own bank, up to the mean of all
// banks; the rest are shared out evenly. Every word here holds two counts: of fine stamps in its
// lower half, and of coarse ones in its upper.
class BankSchedule {
public:
  __device__ BankSchedule(uint32_t fine, uint32_t coarse) {
    uint32_t counts = fine | coarse << 16;
    totals = warp_sum(counts);
    means = (totals + WARP / 2 * 0x10001) / WARP & 0x07ff07ff;
    kept = min(fine, half(means, 0)) | min(coarse, half(means, 1)) << 16;
    kept_start = warp_exclusive_sum(kept);
    rest_start = warp_exclusive_sum(counts - kept);
    all_kept = __shfl_sync(ALL_LANES, kept_start + kept, WARP - 1);
  }

  // Every lane calls this at once.
  __device__ uint32_t index_of(int coarse, int bank, uint32_t position) const {
    uint32_t in_kept = __shfl_sync(ALL_LANES, kept_start, bank);
    uint32_t in_rest = __shfl_sync(ALL_LANES, all_kept + rest_start, bank);
    uint32_t mean = half(means, coarse);
    return first(coarse) + position +
           (position < mean ? half(in_kept, coarse) : half(in_rest, coarse) - mean);
  }

  // The warps take the rounds in turn, and this one starts at `round`.
  template <int Warps, class Add> __device__ void run(int coarse, uint32_t round, Add add) const {
    uint32_t mean = half(means, coarse), rest = half(totals - all_kept, coarse);
    uint32_t shared_rounds = ceil_div(rest, WARP);
    for (; round < mean + shared_rounds; round += Warps) {
      uint32_t shared = threadIdx.x % WARP * shared_rounds + round - mean;
      if (round < mean ? round < half(kept, coarse) : shared < rest)
        add(first(coarse) +
            (round < mean ? half(kept_start, coarse) + round : half(all_kept, coarse) + shared));
      __syncwarp();
    }
  }

private:
  static __device__ uint32_t half(uint32_t word, int upper) {
    return upper ? word >> 16 : word & 0xffff;
  }
  __device__ uint32_t first(int coarse) const { return coarse ? half(totals, 0) : 0; }

  uint32_t totals, means, all_kept, kept, kept_start, rest_start;
};

// Takes every `step`th entry, so that each part of a crowded tile has stamps from all over it.
template <class Space>
__device__ __forceinline__ void add_batch(Space& space, const SplatScratch& scratch,
                                          const TileJob& job, uint32_t first, uint32_t step) {
  constexpr int BLOCK = Space::BLOCK, ITS_WARPS = BLOCK / WARP;
  int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  uint32_t own[Space::PER_THREAD] = {}, position[Space::PER_THREAD] = {};
  // Most batches are far from full, so a warp stops where its own lanes run out.
  auto each_slot = [&](auto work) {
    LS_UNROLL
    for (int i = 0; i < Space::PER_THREAD; i++) {
      if (!__any_sync(ALL_LANES, first + (i * BLOCK + threadIdx.x) * step < job.end[3])) break;
      work(i);
    }
  };
  each_slot([&](int i) {
    uint32_t index = first + (i * BLOCK + threadIdx.x) * step;
    own[i] = index < job.end[3] ? entry_at(job, scratch.order, index) : UNBINNED;
  });
  // The patch is cleared while the first entries are on their way.
  if (first < step) {
    LS_UNROLL
    for (int i = 0; i < Space::VECTORS; i += BLOCK) {
      if (i + threadIdx.x < Space::VECTORS)
        reinterpret_cast<uint4*>(space.words)[i + threadIdx.x] = uint4{};
    }
  }
  each_slot([&](int i) {
    if (own[i] == UNBINNED) return;
    uint32_t coarse = own[i] >> COARSE_BIT & 1,
             index = coarse * scratch.points + own[i] % LS_MAX_POINTS;
    start_copy(space.stamps[i * BLOCK + threadIdx.x], scratch.stamps[index]);
    if (Space::CHANNELS == 4)
      start_copy(space.coverages[i * BLOCK + threadIdx.x], scratch.coverages[index]);
    position[i] = atomicAdd(&space.per_bank[coarse][(own[i] >> PLACE_SHIFT) % WARP], 1);
  });
  __syncthreads();
  const BankSchedule schedule(space.per_bank[0][lane], space.per_bank[1][lane]);
  each_slot([&](int i) {
    uint32_t index =
        schedule.index_of(own[i] >> COARSE_BIT & 1, own[i] >> PLACE_SHIFT, position[i]);
    if (own[i] != UNBINNED)
      space.scheduled[index] = (own[i] & ~STAMP_MASK) | (i * BLOCK + threadIdx.x);
  });
  wait_for_copies();
  __syncthreads();
  if (warp < 2) space.per_bank[warp][lane] = 0;
  schedule.run<ITS_WARPS>(0, warp, [&](uint32_t index) { add_stamp<0>(space, index); });
  schedule.run<ITS_WARPS>(1, ITS_WARPS - 1 - warp,
                          [&](uint32_t index) { add_stamp<1>(space, index); });
  __syncthreads();
}

} // namespace ls
