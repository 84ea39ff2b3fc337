// A cell of a layered depth image. The web player reads the same values, in warp.frag.
#pragma once
#include "../relief.h"
#include "texture.h"

namespace ls {

// The radii, in cells, of the squares over which a cell's two ceilings hold.
constexpr int SMALL_CEILING = 4, LARGE_CEILING = 20;

// A smaller step in nearness is stretched over, since noise would otherwise crack a surface.
constexpr float LEAST_TEAR = 0.05f;

// Two words, which a CPU can unpack for many cells at once.
struct alignas(8) DepthCell {
  uint32_t depths, bytes;

  // The nearness of what the picture shows, and of the background behind that.
  LS_SHARED float front() const { return float(int32_t(depths & 0xffff)) * PER_WORD; }
  LS_SHARED float back() const { return float(int32_t(depths >> 16)) * PER_WORD; }
  // No front around here is nearer.
  LS_SHARED float small_ceiling() const { return byte(0) * PER_BYTE; }
  LS_SHARED float large_ceiling() const { return byte(1) * PER_BYTE; }
  // 0 where there is none.
  LS_SHARED float middle() const { return byte(2) * PER_BYTE; }
  // Whether the front fades out here or in a neighbour, and how opaque it is.
  LS_SHARED bool is_outline() const { return bytes >> 24 != 255; }
  LS_SHARED float opacity() const { return at_most(byte(3), 254.0f) / 254.0f; }

private:
  LS_SHARED float byte(int i) const { return float(int32_t(bytes >> 8 * i & 255)); }
};

struct DepthLayers {
  DepthCell* cells;
  int width, height;

  LS_SHARED DepthLayers(const ls_depth_layers& layers)
      : cells(reinterpret_cast<DepthCell*>(layers.cells)), width(layers.back.width),
        height(layers.back.height) {}

  LS_SHARED int index(int x, int y) const {
    return clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1);
  }
  LS_SHARED DepthCell at(int x, int y) const { return cells[index(x, y)]; }
};

} // namespace ls
