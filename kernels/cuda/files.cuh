// What a splat's four kernels hand on to one another: filing.cuh, ordering.cuh (two) and
// summing.cuh. The first three are a counting sort of the stamps by tile. Atomic counters decide
// only the order of integer additions, so they cannot change a byte.
#pragma once
#include "../shared/tiles.h"
#include "block.cuh"

namespace ls {

constexpr int TILE = WARP;
using Grid = Tiles<TILE>;

// A load is about in stamps. A tile with more than a job's is crowded, and is split into parts.
constexpr int LOAD_PER_JOB = 2048, LONG_JOB = 400;
constexpr int MOST_CROWDS = 512; // past these, a crowded tile stays one long job

// A tile's bins, by the edges that their stamps cross. A neighbour reads one run of them.
enum Bin { INSIDE, CROSSES_RIGHT, CROSSES_BOTH, CROSSES_DOWN, BINS };

struct alignas(64) TileFile {
  uint32_t counts[BINS], disc_load; // zero between draws
  uint32_t edges[BINS + 1];         // of its bins, in the order
  uint32_t first_job, parts, crowd, parts_ended;
};

// All that a block needs to know of its job. Its entries are four runs of the order: its own, and
// those that spill over from the left, from above, and from both.
struct alignas(16) Brief {
  uint32_t end[4];    // of each run, were they laid end to end
  uint32_t offset[4]; // from there to the order
  int32_t cell, stride;
  uint16_t part, parts;
  uint32_t tile : 18, width : 6, height : 6, has_discs : 1;
};

// An entry in the order: the point's index, whether this is its coarse stamp, and then a place.
constexpr int COARSE_BIT = 20, PLACE_SHIFT = 21;
constexpr uint32_t STAMP_MASK = (1u << PLACE_SHIFT) - 1, UNFILED = ~0u;

static_assert(LONG_JOB < LOAD_PER_JOB, "only long jobs have parts");
static_assert(LS_MAX_POINTS == 1 << COARSE_BIT);

struct alignas(8) Ticket {
  uint32_t bin;            // of all tiles, or UNFILED
  uint32_t turn_and_place; // laid out as an entry
};

static_assert(2 * LS_MAX_STARS == 64 * WARP, "each lane holds a word of a tile's disc bits");

struct Totals {
  uint32_t entries, crowds, extra_jobs, long_jobs, short_jobs;
};

struct Files {
  Grid grid;
  int points, disc_count, most_extra_jobs;
  TileFile* tiles;
  Brief* briefs; // the long jobs from the front, and the short ones from the back
  uint4* stamps; // packed: every point's fine stamp, then every coarse one, as are the next two
  uint32_t* coverages; // for photo
  Ticket* tickets;
  uint32_t* order;
  Disc* discs;
  uint64_t* disc_bits; // per tile, which discs touch it; zero between draws
  Totals* totals;
  uint64_t* crowds; // a tile of sums for each, zero between draws

  LS_SHARED int tile_blocks() const { return ceil_div(grid.count, THREADS); }
  LS_SHARED int most_jobs() const { return grid.count + most_extra_jobs; }
};

} // namespace ls
