// Builds a layered depth image: behind each depth edge, the background goes on from its own side.
#pragma once
#include "continuation.h"

namespace ls {

// A sliver between a nearer and a farther surface would float, so it joins the nearer one.
struct JoinSlivers {
  Maps maps;
  int from, to;

  LS_SHARED void operator()(int x, int y) const {
    float own = maps[from].at(x, y), low = own, high = own;
    LS_UNROLL
    for (int way = 0; way < 9; way++) {
      float value = maps[from].at(x + 2 * (way % 3 - 1), y + 2 * (way / 3 - 1));
      low = at_most(low, value);
      high = at_least(high, value);
    }
    maps.store(to, x, y, high - own > LEAST_TEAR && own - low > LEAST_TEAR ? high : own);
  }
};

// The front's transparency, by how much of the neighbourhood was another surface before dilation.
struct FindOutlines {
  Maps maps;

  LS_SHARED void operator()(int x, int y) const {
    float share = 0.0f, front = maps[FRONT_MAP].at(x, y);
    LS_UNROLL
    for (int way = 0; way < 9; way++) {
      int across = way % 3 - 1, down = way / 3 - 1;
      bool is_own = maps[JOINED_MAP].at(x + across, y + down) > front - 1.5f * LEAST_TEAR;
      share += is_own ? float((across ? 1 : 2) * (down ? 1 : 2)) / 16.0f : 0.0f;
    }
    maps.store(LS_MAP_SPARE, x, y, smoothstep(0.7f, 0.1f, share));
  }
};

struct StartCells {
  Maps maps;
  DepthLayers layers;

  LS_SHARED void operator()(int x, int y) const {
    auto byte = [&](int map) { return (maps.raw(map, x, y) + 256) / 257; };
    uint32_t opacity = byte(JOINED_MAP) ? 254 - at_most(byte(LS_MAP_SPARE), 254u) : 255;
    layers.cells[y * maps.width + x] = {maps.raw(FRONT_MAP, x, y),
                                        byte(SMALL_CEILING_MAP) | byte(LARGE_CEILING_MAP) << 8 |
                                            opacity << 24};
  }
};

template <class Device> void run_inpaint(Device& device, const ls_inpaint_args& args) {
  const Maps maps = args.maps;
  auto each = [&](auto work) { device.each(maps.width, maps.height, work); };
  each(JoinSlivers{maps, LS_MAP_NEAR, JOINED_MAP});
  // An outline's pixels hold some of both sides, so the front takes them all.
  dilate(device, maps, JOINED_MAP, FRONT_MAP, 2, 1);
  dilate(device, maps, FRONT_MAP, SMALL_CEILING_MAP, SMALL_CEILING, 1);
  dilate(device, maps, SMALL_CEILING_MAP, LARGE_CEILING_MAP, 2,
         (LARGE_CEILING - SMALL_CEILING) / 2);
  each(FindOutlines{maps});
  dilate(device, maps, LS_MAP_SPARE, JOINED_MAP, 1, 1);
  each(StartCells{maps, args.layers});
  uint32_t *back = args.sources, *middle = back + maps.width * maps.height,
           *spare = middle + maps.width * maps.height;
  flood(device, maps, back, spare, true);
  flood(device, maps, middle, spare, false);
  each(MergeSources{maps, middle, back});
  continue_layer(device, args, back, true);
  continue_layer(device, args, middle, false);
}

} // namespace ls
