// The frame in square bins, each with a list of the Gaussians whose boxes touch it. Bins are cells
// of 32 pixels, or as many times twice that as makes the lists fit their fixed room. So no view,
// however close, needs more memory than another.
#pragma once
#include "ellipse.h"

namespace ls {

constexpr int CELL_BITS = 5, CELL = 1 << CELL_BITS;
constexpr int BIN_LEVELS = 9; // at the last, one bin holds the largest frame
constexpr int MOST_BINS = 8192;
constexpr uint32_t UNSEEN = 0xffffffffu; // as a depth

// The first and last cells, a byte each.
struct CellBox {
  uint32_t bits;

  static constexpr uint32_t EMPTY = 0x00ff00ffu;

  LS_SHARED int left(int level) const { return int(bits & 255) >> level; }
  LS_SHARED int right(int level) const { return int(bits >> 8 & 255) >> level; }
  LS_SHARED int top(int level) const { return int(bits >> 16 & 255) >> level; }
  LS_SHARED int bottom(int level) const { return int(bits >> 24) >> level; }

  LS_SHARED int bins(int level) const {
    return bits == EMPTY ? 0 : (right(level) - left(level) + 1) * (bottom(level) - top(level) + 1);
  }
};

LS_SHARED CellBox box_of(const Ellipse& ellipse, const ls_level& frame, float margin) {
  Outline outline(ellipse);
  float wide = outline.wide + outline.margin + margin;
  float tall = outline.tall + 0.01f + 1.0e-5f * outline.tall + margin;
  int left = at_least(-floor_int(0.5f - (ellipse.x - wide)), 0);
  int right = at_most(floor_int(ellipse.x + wide - 0.5f), frame.width - 1);
  int top = at_least(-floor_int(0.5f - (ellipse.y - tall)), 0);
  int bottom = at_most(floor_int(ellipse.y + tall - 0.5f), frame.height - 1);
  uint32_t bits = uint32_t(left >> CELL_BITS) | uint32_t(right >> CELL_BITS) << 8 |
                  uint32_t(top >> CELL_BITS) << 16 | uint32_t(bottom >> CELL_BITS) << 24;
  return {((left <= right) & (top <= bottom)) ? bits : CellBox::EMPTY};
}

struct Bins {
  int level, columns, rows;

  LS_SHARED Bins(const ls_level& frame, int level)
      : level(level), columns(((frame.width - 1) >> (CELL_BITS + level)) + 1),
        rows(((frame.height - 1) >> (CELL_BITS + level)) + 1) {}

  LS_SHARED int count() const { return columns * rows; }
  LS_SHARED int holding(int column, int row) const {
    return (row >> level) * columns + (column >> level);
  }
};

// Entries in all lists together.
LS_SHARED uint32_t list_room(int gaussians) { return 8u * uint32_t(gaussians) + (1u << 22); }

// `entries` is how many each level would take.
template <class Count>
LS_SHARED Bins finest_bins(const ls_level& frame, const Count* entries, uint32_t room) {
  int level = 0;
  while (level < BIN_LEVELS - 1 &&
         (Bins(frame, level).count() > MOST_BINS || (entries && entries[level] > room)))
    level++;
  return {frame, level};
}

} // namespace ls
