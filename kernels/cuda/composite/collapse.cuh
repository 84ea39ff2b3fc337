// ls_collapse on a GPU: the steps of shared/composite/pyramid.h, several levels to a launch. The
// parts that warps and blocks take of a level overlap, so that none waits for another.
#pragma once
#include "../launch.cuh"
#include "downsample.cuh"
#include "upsample.cuh"

namespace ls {

inline void collapse_levels(const Queue& queue, const ls_layers& layers) {
  const int planes = count_planes(layers);
  if (planes == 0 || layers.pyramid.levels < 3) return;
  const ls_level* level = layers.pyramid.level;
  int last = 0;
  for (int index = 0; index < planes; index++)
    last = at_least(last, last_glow(plane_of(layers, index)));
  if (last) queue.launch(strip_kernel, Strip::blocks(level[1], planes), WARP, layers);
  for (int first = Strip::DEPTH + 1; first <= last; first += WINDOW_DEPTH)
    queue.launch(window_kernel, window_blocks(level[first], planes), THREADS, layers, first);
  queue.launch(upsample_kernel, upsample_blocks(level[1], planes), THREADS, layers, last > 0);
}

} // namespace ls
