// A capture's launches, and the scratch that they work in. The host never waits for a count.
#pragma once
#include <cub/device/device_radix_sort.cuh>

#include "../launch.cuh"
#include "blending.cuh"

namespace ls {

class Blender {
public:
  void blend(const Queue& queue, const ls_blend_args& args) {
    int count = args.capture.count, chunks = ceil_div(count, CHUNK);
    const ls_level& frame = args.draw.target.pyramid.level[0];
    const Bins cells(frame, 0), most = finest_bins<uint32_t>(frame, nullptr, 0);
    uint32_t* words = sorted.take<uint32_t>(4 * size_t(count), queue);
    cub::DoubleBuffer<uint32_t> depths(words, words + count);
    cub::DoubleBuffer<uint32_t> order(words + 2 * size_t(count), words + 3 * size_t(count));
    const Projections projections{gaussians.take<Projected>(count, queue),
                                  boxes.take<uint32_t>(count, queue), depths.Current(),
                                  order.Current(), census.take<Census>(1, queue)};
    size_t needed = 0;
    check(cub::DeviceRadixSort::SortPairs(nullptr, needed, depths, order, count));
    void* space = sort_space.take<char>(needed, queue);
    Listing listing{frame,
                    count,
                    nullptr,
                    projections.boxes,
                    nullptr,
                    parts.take<uint32_t>(size_t(chunks) * most.count(), queue),
                    entries.take<uint32_t>(list_room(count), queue),
                    lists.take<CellList>(most.count(), queue),
                    tasks.take<CellTask>(cells.count(), queue),
                    projections.census};

    in_degree(args.capture.degree, [&](auto degree) {
      constexpr int DEGREE = decltype(degree)::value;
      queue.launch(is_stirred(args.draw) ? project_kernel<DEGREE, true>
                                         : project_kernel<DEGREE, false>,
                   ceil_div(count, THREADS), THREADS, args, projections);
    });
    // The sort is stable, which settles ties by index.
    check(
        cub::DeviceRadixSort::SortPairs(space, needed, depths, order, count, 0, 32, queue.stream));
    listing.order = order.Current();
    listing.ordered_boxes = order.Alternate();
    queue.launch_sharing(Masks::bytes(most), count_kernel, chunks, CHUNK, listing);
    queue.launch(space_kernel, ceil_div(most.count(), SPACED_BINS), SPACED_BINS * SEGMENTS,
                 listing);
    queue.launch_sharing(Masks::bytes(most), list_kernel, 1 + chunks, CHUNK, listing);
    queue.launch(args.worth ? blend_kernel<true> : blend_kernel<false>,
                 cells.count() * TILES_PER_CELL, THREADS, args, listing,
                 static_cast<const Projected*>(projections.gaussians));
  }

private:
  Scratch gaussians, boxes, sorted, sort_space, census, parts, entries, lists, tasks;
};

} // namespace ls
