// ls_bin on a GPU: one sort by depth, then a list for each bin in that order, with no second sort.
// The host never waits for a count.
#pragma once
#include "../launch.cuh"
#include "listing.cuh"

namespace ls {

class Binner {
public:
  void bin(const Queue& queue, const ls_bin_args& args) {
    const int count = args.projection.count;
    const int most_ranges =
        clamp(ceil_div(count, THREADS), 1, at_least(USUAL_RANGES, ceil_div(count, LONGEST_RANGE)));
    if (most_ranges > MOST_RANGES)
      throw std::invalid_argument("there are too many Gaussians for a GPU");
    const bool is_small = count <= SMALL_SORT;
    const int blocks =
        at_least(ceil_div(count, SORT_THREADS * (is_small ? FEWEST_KEYS : MOST_KEYS)), 1);
    const BinGrid finest = finest_grid<uint32_t>(args.bins, nullptr);
    Census* both = censuses.take<Census>(2, queue);
    // The sort borrows the entries, which are not written until the last kernel.
    const DepthSort sort{args.projection,
                         both + cleared,
                         sorted.take<uint2>(count, queue),
                         reinterpret_cast<uint2*>(args.bins.entries),
                         progress.take<uint32_t>(2 * size_t(blocks) * RADIX, queue),
                         blocks,
                         finest.level,
                         args.bins.capacity};
    const Listing listing{args.bins,
                          most_ranges,
                          sort.sorted,
                          parts.take<uint32_t>(size_t(most_ranges) * finest.count(), queue),
                          spans.take<ListSpan>(finest.count(), queue),
                          sort.census,
                          bands.take<Band>(MOST_BANDS + MOST_RANGES, queue)};
    cleared = 1 - cleared;
    queue.launch(is_small ? census_kernel<FEWEST_KEYS> : census_kernel<MOST_KEYS>, blocks,
                 SORT_THREADS, sort, both + cleared);
    for (int pass = 0; pass < DIGITS; pass++)
      queue.launch(is_small ? sort_kernel<FEWEST_KEYS> : sort_kernel<MOST_KEYS>, blocks,
                   SORT_THREADS, sort, pass);
    queue.launch_with_shared(sizeof(int) * finest.rows * (finest.columns | 1), count_kernel,
                             most_ranges, THREADS, listing);
    queue.launch(offsets_kernel, ceil_div(finest.count(), LISTS_PER_BLOCK),
                 LISTS_PER_BLOCK * SEGMENTS, listing);
    queue.launch_with_shared(ListWriter::bytes(finest), list_kernel, 1 + MOST_BANDS + most_ranges,
                             THREADS, listing);
  }

private:
  Scratch sorted, progress, censuses, parts, spans, bands;
  int cleared = 0; // which of the two censuses is zero
};

} // namespace ls
