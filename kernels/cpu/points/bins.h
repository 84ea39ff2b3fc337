// One worker's stamps and discs, by tile. Stamps lie in small chunks, which are handed out in the
// order of memory, so that filling many bins is one stream of writes.
#pragma once
#include <sys/mman.h>

#include <memory>
#include <mutex>
#include <vector>

#include "stamp_batch.h"

namespace ls {

// Aligned to its size, so that an address shows when one is full.
struct alignas(1024) Chunk {
  static constexpr int STAMPS = 1024 / sizeof(BinnedStamp);
  BinnedStamp stamps[STAMPS];
};

// The chunks of all workers. It keeps as many as the largest splat has needed.
class ChunkStore {
public:
  struct Slab {
    Chunk chunks[128];
  };

  Slab& take() {
    constexpr size_t SLABS = sizeof(Page) / sizeof(Slab);
    std::lock_guard lock(mutex);
    if (taken == pages.size() * SLABS) {
      pages.push_back(std::unique_ptr<Page>(new Page));
#ifdef MADV_HUGEPAGE
      madvise(pages.back().get(), sizeof(Page), MADV_HUGEPAGE);
#endif
    }
    size_t slab = taken++;
    return pages[slab / SLABS]->slabs[slab % SLABS];
  }

  void reclaim() { taken = 0; }

private:
  // A huge page, where the system has them, since a tile's chunks lie far apart.
  struct alignas(2 << 20) Page {
    Slab slabs[(2 << 20) / sizeof(Slab)];
  };

  std::mutex mutex;
  std::vector<std::unique_ptr<Page>> pages;
  size_t taken = 0;
};

class Bins {
public:
  enum Kind { FINE, COARSE };

  struct Bin {
    std::vector<const Chunk*> chunks[2]; // by kind. All but the last are full
    std::vector<int> discs;
  };

  // Of each tile, in about the time that a chunk takes. Where it is 0, the bin is empty.
  std::vector<int> loads;
  std::vector<Bin> bins;

  void clear(const Grid& grid) {
    for (size_t tile = 0; tile < loads.size(); tile++) {
      if (!std::exchange(loads[tile], 0)) continue;
      for (Kind kind : {FINE, COARSE}) bins[tile].chunks[kind].clear(), ends[kind][tile] = nullptr;
      bins[tile].discs.clear();
    }
    // A small layer leaves the rest of the frame's bins as they are, to be used again.
    size_t tiles = std::max(loads.size(), size_t(grid.count));
    bins.resize(tiles), ends[FINE].resize(tiles), ends[COARSE].resize(tiles), loads.resize(tiles);
    next_chunk = slab_end = nullptr;
  }

  const BinnedStamp* end_of(Kind kind, int tile) const { return ends[kind][size_t(tile)]; }

  const BinnedStamp* upcoming() const { return reinterpret_cast<BinnedStamp*>(next_chunk); }

  void add_disc(int tile, int disc) {
    loads[size_t(tile)] += 2;
    bins[size_t(tile)].discs.push_back(disc);
  }

  // The first `count` stamps, to each tile that they touch.
  void add_stamps(Kind kind, const StampBatch& stamps, int count, const Grid& grid,
                  ChunkStore& store) {
    BinnedStamp** const own_ends = ends[kind].data();
    auto add = [&](int first, uint64_t chosen, int right, int down) LS_INLINE {
      for (; chosen; chosen &= chosen - 1) {
        size_t i = size_t(first) + unsigned(__builtin_ctzll(chosen));
        size_t tile = size_t(stamps.tiles[i] + right + (down ? grid.across[stamps.levels[i]] : 0));
        BinnedStamp* end = own_ends[tile];
        if (is_full(end)) end = add_chunk(kind, tile, store);
        own_ends[tile] = end + 1;
        *end = stamps.binned[i];
        if (right || down) end->corner -= uint32_t(TILE * (right + down * Patch::PITCH));
      }
    };
    for (int first = 0; first < count; first += StampBatch::GROUP) {
      uint64_t shown = stamps.flagged(StampBatch::SHOWS, first);
      if (count - first < StampBatch::GROUP) shown &= (uint64_t(1) << (count - first)) - 1;
      uint64_t right = shown & stamps.flagged(StampBatch::CROSSES_RIGHT, first);
      uint64_t down = shown & stamps.flagged(StampBatch::CROSSES_DOWN, first);
      uint64_t common = shown & stamps.flagged(StampBatch::IN_COMMON_TILE, first);
      if (common)
        add_to_tile(kind, size_t(stamps.common_tile(first)), stamps.binned + first, common, store);
      add(first, shown ^ common, 0, 0);
      add(first, right, 1, 0);
      add(first, down, 0, 1);
      add(first, right & down, 1, 1);
    }
  }

private:
  // The bin's end stays in a register, so no stamp waits for the last one to store it.
  LS_SHARED void add_to_tile(Kind kind, size_t tile, const BinnedStamp* stamps, uint64_t chosen,
                             ChunkStore& store) {
    BinnedStamp* end = ends[kind][tile];
    for (; chosen; chosen &= chosen - 1) {
      if (is_full(end)) end = add_chunk(kind, tile, store);
      *end++ = stamps[unsigned(__builtin_ctzll(chosen))];
    }
    ends[kind][tile] = end;
  }

  static LS_SHARED bool is_full(const BinnedStamp* end) {
    return __builtin_expect(uintptr_t(end) % sizeof(Chunk) == 0, 0);
  }

  __attribute__((noinline)) BinnedStamp* add_chunk(Kind kind, size_t tile, ChunkStore& store) {
    if (next_chunk == slab_end) {
      ChunkStore::Slab& slab = store.take();
      next_chunk = std::begin(slab.chunks), slab_end = std::end(slab.chunks);
    }
    loads[tile]++;
    bins[tile].chunks[kind].push_back(next_chunk);
    return next_chunk++->stamps;
  }

  std::vector<BinnedStamp*> ends[2]; // by kind, and then by tile
  Chunk *next_chunk = nullptr, *slab_end = nullptr;
};

} // namespace ls
