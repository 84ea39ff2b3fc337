// The second phase of a splat: one worker sums a tile's bins, and stores the tile.
#pragma once
#include <algorithm>
#include <mutex>
#include <utility>

#include "bins.h"
#include "narrow_patch.h"

namespace ls {

// A crowded tile is split into jobs, which add up their patches, and the last stores the total.
struct SplitTile {
  std::mutex mutex;
  std::unique_ptr<Patch> total = std::make_unique<Patch>();
  int jobs_ended = 0;
};

struct TileJob {
  int tile, load, part, parts;
  SplitTile* split;
};

// A worker's own. They are zero between jobs.
struct Patches {
  Patch wide{};
#if defined(__x86_64__)
  avx2::NarrowPatch narrow;
#endif
};

struct DiscWeights {
  Disc disc;
  int32_t* weights;
  int first;

  LS_SHARED void operator()(int column, int row) const {
    weights[column - first] = disc_weight(disc, column, row);
  }
};

// Rounds up to whole vectors, since a loop's scalar tail is slow.
inline void disc_row_weights(Simd simd, const Disc& disc, int row, int first, int count,
                             int32_t* weights) {
  simd.loop(DiscWeights{disc, weights, first}, first, first + 8 * ceil_div(count, 8), row);
}

template <int Channels> struct TileSums {
  Simd simd;
  const ls_target& target;
  const std::vector<const Bins*>& filled;
  const Disc* discs;
  TileJob job;
  TilePlace place;

  void sum(Patches& patches) const {
    if (job.load == 0 && adds_in_place(target)) return;
    if (sum_narrowly(patches)) return;
    Patch& patch = patches.wide;
    each_chunk(Bins::FINE, [&](auto... chunk) {
      (simd.avx2() ? avx2::add_stamps<0> : portable::add_stamps<0>)(patch, chunk...);
    });
    each_chunk(Bins::COARSE, [&](auto... chunk) {
      (simd.avx2() ? avx2::add_stamps<1> : portable::add_stamps<1>)(patch, chunk...);
    });
    add_discs(patch);
    if (!job.split) return store(patch);

    std::lock_guard lock(job.split->mutex);
    uint64_t *own = &patch.cells[0][0], *total = &job.split->total->cells[0][0];
    for (size_t i = 0; i < sizeof patch.cells / sizeof *own; i++)
      total[i] += std::exchange(own[i], 0);
    if (++job.split->jobs_ended == job.parts) store(*job.split->total);
  }

private:
  // The part of the tile that discs touch.
  struct Touched {
    uint64_t rows = 0; // a bit each
    int left = TILE, right = 0;
  };

  // Gives whether it stored the tile. Past level 1, a cell gathers so much that sums often wrap.
  bool sum_narrowly([[maybe_unused]] Patches& patches) const {
#if defined(__x86_64__)
    if (Channels != LS_LIGHT_CHANNELS || !simd.avx2() || place.level > 1 || job.load == 0 ||
        job.split || needs_sums(target))
      return false;
    avx2::NarrowPatch& narrow = patches.narrow;
    each_chunk(Bins::FINE, [&](auto... chunk) { narrow.add_stamps<0>(chunk...); });
    each_chunk(Bins::COARSE, [&](auto... chunk) { narrow.add_stamps<1>(chunk...); });
    const Touched touched = add_discs(patches.wide);
    const int plane = target.pyramid.cells;
    each_row([&](int y, int first, int cell) {
      float* light = target.light + cell;
      if (!(touched.rows >> y & 1)) return narrow.drain_light(first, place.width, light, plane);
      const int left = touched.left / 8 * 8, right = ceil_div(touched.right, 8) * 8;
      narrow.drain_light(first, left, light, plane);
      narrow.drain_into(patches.wide, first + left, right - left);
      avx2::drain_light<Channels>(patches.wide, first + left, right - left, light + left, plane);
      narrow.drain_light(first + right, place.width - right, light + right, plane);
    });
    return narrow.drain_margins();
#else
    return false;
#endif
  }

  template <class Item> auto share_of(const std::vector<Item>& items) const {
    size_t part = size_t(job.part), parts = size_t(job.parts);
    return std::pair(items.data() + items.size() * part / parts,
                     items.data() + items.size() * (part + 1) / parts);
  }

  // Calls `add` with a chunk's first stamp, its end, and the first stamp of a chunk to come.
  template <class Add> void each_chunk(Bins::Kind kind, Add add) const {
    struct {
      const BinnedStamp *first, *end;
    } waiting[3] = {};
    for (const Bins* bins : filled) {
      if (!bins->loads[size_t(job.tile)]) continue;
      const auto& chunks = bins->bins[size_t(job.tile)].chunks[kind];
      for (auto [chunk, last] = share_of(chunks); chunk < last; chunk++) {
        const BinnedStamp* first = (*chunk)->stamps;
        if (waiting[0].first) {
          add(waiting[0].first, waiting[0].end, first);
        } else {
          prefetch_run<Chunk::STAMPS>(first, 0);
        }
        waiting[0] = waiting[1], waiting[1] = waiting[2];
        waiting[2] = {first, chunk == &chunks.back() ? bins->end_of(kind, job.tile)
                                                     : first + Chunk::STAMPS};
      }
    }
    for (auto [first, end] : waiting) {
      if (first) add(first, end, first);
    }
  }

  Touched add_discs(Patch& patch) const {
    static_assert(TILE <= 64);
    Touched touched;
    for (const Bins* bins : filled) {
      if (!bins->loads[size_t(job.tile)]) continue;
      for (auto [index, end] = share_of(bins->bins[size_t(job.tile)].discs); index < end; index++) {
        const Disc& disc = discs[*index];
        Box box = drawn_box(disc, target.pyramid.level[place.level]);
        int left = std::max(box.left, place.left);
        int count = std::min(box.right + 1, place.left + TILE) - left;
        touched.left = std::min(touched.left, left - place.left);
        touched.right = std::max(touched.right, left - place.left + count);
        int32_t weights[TILE];
        for (int y = std::max(box.top, place.top); y < std::min(box.bottom + 1, place.top + TILE);
             y++) {
          disc_row_weights(simd, disc, y - disc.top, left - disc.left, count, weights);
          (simd.avx2() ? avx2::add_disc_row : portable::add_disc_row)(
              patch, Patch::index(left - place.left, y - place.top), disc.power, weights, count);
          touched.rows |= uint64_t(1) << (y - place.top);
        }
      }
    }
    return touched;
  }

  // A tile's rows are too short for the hardware prefetcher, and each would stall on its first
  // store.
  template <class T> LS_SHARED void prefetch_row(const T* planes, int cell) const {
    for (int channel = 0; planes && channel < Channels; channel++)
      prefetch_run<TILE + 1>(planes, channel * target.pyramid.cells + cell);
  }

  // Calls `store` with each row's number, and its first cell in the patch and in the pyramid.
  template <class Store> void each_row(Store store) const {
    const ls_level& level = target.pyramid.level[place.level];
    constexpr int AHEAD = 4;
    for (int y = -AHEAD; y < place.height; y++) {
      int cell = cell_at(level, place.left, place.top + y);
      if (y + AHEAD < place.height) {
        prefetch_row(target.light, cell + AHEAD * level.stride);
        prefetch_row(target.sums, cell + AHEAD * level.stride);
      }
      if (y >= 0) store(y, Patch::index(0, y), cell);
    }
  }

  void store(Patch& patch) const {
    const int plane = target.pyramid.cells;
    each_row([&](int, int first, int cell) {
      if (needs_sums(target)) {
        for (int channel = 0; channel < Channels; channel++) {
          for (int x = 0; x < place.width; x++)
            store_sum(target, channel, cell + x, std::exchange(patch.cells[first + x][channel], 0));
        }
      } else if (job.load == 0) {
        for (int channel = 0; channel < Channels; channel++)
          std::fill_n(target.light + channel * plane + cell, place.width, 0.0f);
      } else {
        (simd.avx2() ? avx2::drain_light<Channels>
                     : portable::drain_light<Channels>)(patch, first, place.width,
                                                        target.light + cell, plane);
      }
    });
  }
};

} // namespace ls
