// The buffers that ls_splat's four kernels share: binning.cuh, ordering.cuh (two) and
// summing.cuh. The first three are a counting sort of the stamps by tile. Atomic counters decide
// only the order of integer additions, so they cannot change a byte.
#pragma once
#include "../../shared/points/tiles.h"
#include "../block.cuh"

namespace ls {

constexpr int TILE = WARP;
using Grid = Tiles<TILE>;

// Load is measured roughly in stamps. A tile with more than one job's load is split into parts.
constexpr int LOAD_PER_JOB = 2048, LONG_JOB = 400;
constexpr int MAX_SPLIT_TILES = 512; // past these, a crowded tile stays one long job

// A tile has a bin for each way that a stamp can cross its edges. In this order, each neighbour's
// stamps are contiguous.
enum Crossing { INSIDE, CROSSES_RIGHT, CROSSES_BOTH, CROSSES_DOWN, CROSSINGS };

struct alignas(64) TileBins {
  uint32_t counts[CROSSINGS], disc_load; // zero between draws
  uint32_t edges[CROSSINGS + 1];         // of its bins, in the order
  int32_t first_job;                     // among the long jobs, or -1 less that among the short
  uint32_t parts, split, parts_ended;
};

// The work of one block of sum_kernel. Its entries are four runs of the order: its own, and
// those that spill over from the left, from above, and from both.
struct alignas(16) TileJob {
  uint32_t end[4];    // the running total of their lengths
  uint32_t offset[4]; // added to an index in that total, gives an index in the order
  uint16_t part, parts;
  int16_t left, top;
  uint32_t tile : 18, level : 4, has_discs : 1, split : 9;
  int32_t cell;
};

// An entry in the order: the point's index, whether this is its coarse stamp, and its cell in the
// tile.
constexpr int COARSE_BIT = 20, PLACE_SHIFT = 21;
constexpr uint32_t STAMP_MASK = (1u << PLACE_SHIFT) - 1, UNBINNED = ~0u;

static_assert(MAX_SPLIT_TILES <= 1 << 9 && LS_MAX_LEVELS <= 1 << 4, "they must fit a TileJob");
static_assert(LONG_JOB < LOAD_PER_JOB, "only long jobs have parts");
static_assert(LS_MAX_POINTS == 1 << COARSE_BIT);

// Where a stamp goes: its bin, and its index within that bin.
struct alignas(8) Slot {
  uint32_t bin;             // of all tiles, or UNBINNED
  uint32_t index_and_place; // laid out as an entry
};

static_assert(2 * LS_MAX_STARS == 64 * WARP, "each lane holds a word of a tile's disc bits");

struct Totals {
  uint32_t entries, splits, extra_jobs, long_jobs, short_jobs;
};

struct SplatScratch {
  Grid grid;
  int points, disc_count, max_extra_jobs;
  TileBins* tiles;
  TileJob* jobs; // the long ones first
  uint4* stamps; // packed: every point's fine stamp, then every coarse one, as are the next two
  uint32_t* coverages; // for photo
  Slot* slots;
  uint32_t* order;
  Disc* discs;
  uint64_t* disc_bits; // per tile, which discs touch it; zero between draws
  Totals* totals;
  uint64_t* splits; // the sums of each split tile, zero between draws

  LS_SHARED int tile_blocks() const { return ceil_div(grid.count, THREADS); }
  LS_SHARED int max_jobs() const { return grid.count + max_extra_jobs; }
};

} // namespace ls
