// Compiles the stages that trace a picture and match two clouds.
#include "../bounds.h"

#include "../../shared/points/match.h"
#include "../../shared/trace/arrange.h"
#include "../../shared/trace/sample.h"
#include "../sort.h"
#include "../units.h"

void ls_context::sample(const ls_sample_args& args) {
  int jobs_per_tile = ls::ceil_div(args.most_ranks, ITEMS_PER_JOB);
  uint32_t found = 0;
  pool.run(args.tiling.tile_count * jobs_per_tile, [&](int job, int) {
    int tile = job / jobs_per_tile, first = job % jobs_per_tile * ITEMS_PER_JOB;
    int end = std::min(first + ITEMS_PER_JOB, ls::tile_of(args.tiling, tile).ranks);
    uint64_t keys[ITEMS_PER_JOB];
    uint32_t count = 0;
    for (int rank = first; rank < end; rank++) {
      keys[count] = ls::key_of(args, tile, rank);
      count += keys[count] != ls::NOT_CHOSEN;
    }
    uint32_t start = __atomic_fetch_add(&found, count, __ATOMIC_RELAXED);
    if (start + count <= uint32_t(args.capacity)) std::copy_n(keys, count, args.keys + start);
  });
  *args.found = found;
}

void ls_context::sort(const ls_sort_args& args) { ls::sort_keys(pool, args); }

LS_TRACE_UNIT(LS_COMPILE_HERE)
