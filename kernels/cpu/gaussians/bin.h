// ls_bin on the CPU: sort the visible Gaussians by depth, then list them with a counting sort.
#pragma once
#include <array>
#include <utility>
#include <vector>

#include "../../shared/gaussians/bins.h"
#include "../sort.h"

namespace ls {

class Binner {
public:
  void bin(Pool& pool, const ls_bin_args& args) {
    const Counts counts = gather_keys(pool, args.projection);
    sort_keys(pool, {keys.data(), spare.data(), visible(counts)}, 32);
    fill_lists(pool, args, finest_grid(args.bins, counts.data()), visible(counts));
  }

private:
  static constexpr int KEYS_PER_JOB = 4096;

  // The total length of the lists at each level.
  using Counts = std::array<uint64_t, BIN_LEVELS>;

  static int visible(const Counts& counts) { return int(counts.back()); }

  // Leaves a key of depth and index for each visible Gaussian, in the order of their indices.
  Counts gather_keys(Pool& pool, const ls_projection& projection) {
    size_t count = size_t(projection.count);
    if (keys.size() < count) keys.resize(count), spare.resize(count);
    std::vector<Counts> by_job(size_t(ceil_div(projection.count, KEYS_PER_JOB)));
    pool.run(int(by_job.size()), [&](int job, int) {
      int first = job * KEYS_PER_JOB, end = at_most(first + KEYS_PER_JOB, projection.count);
      uint64_t* key = spare.data() + first;
      for (int i = first; i < end; i++) {
        *key = uint64_t(projection.depths[i]) << 32 | uint32_t(i);
        key += projection.depths[i] != CULLED;
      }
      for (size_t level = 0; level < BIN_LEVELS; level++) {
        int sum = 0;
        for (int i = first; i < end; i++) sum += BinBox{projection.boxes[i]}.entries(int(level));
        by_job.data()[job][level] = uint64_t(sum);
      }
    });
    Counts counts{};
    for (size_t job = 0; job < by_job.size(); job++) {
      std::copy_n(spare.data() + job * KEYS_PER_JOB, visible(by_job[job]),
                  keys.data() + visible(counts));
      for (size_t level = 0; level < BIN_LEVELS; level++) counts[level] += by_job[job][level];
    }
    return counts;
  }

  // Each worker takes one run of the depth order, and fills its own part of every list.
  void fill_lists(Pool& pool, const ls_bin_args& args, const BinGrid grid, int count) {
    int runs = pool.workers();
    std::vector<uint32_t> cursors(size_t(runs * grid.count())), starts { 0 };
    auto each_entry = [&](bool gathers_boxes, auto visit) {
      pool.run(runs, [&](int run, int) {
        uint32_t* own = cursors.data() + run * grid.count();
        for (size_t i = size_t(int64_t(count) * run / runs),
                    end = size_t(int64_t(count) * (run + 1) / runs);
             i < end; i++) {
          uint32_t index = uint32_t(keys[i]);
          if (gathers_boxes) spare[i] = args.projection.boxes[index];
          const BinBox box{uint32_t(spare[i])};
          for (int y = box.top(grid.level); y <= box.bottom(grid.level); y++) {
            for (int x = box.left(grid.level); x <= box.right(grid.level); x++)
              visit(own[y * grid.columns + x], index);
          }
        }
      });
    };
    each_entry(true, [](uint32_t& cursor, uint32_t) { cursor++; });
    for (int list = 0; list < grid.count(); list++) {
      uint32_t next = starts.back();
      for (int run = 0; run < runs; run++)
        next += std::exchange(cursors.data()[run * grid.count() + list], next);
      starts.push_back(next);
    }
    uint32_t* entries = args.bins.entries;
    each_entry(false, [entries](uint32_t& cursor, uint32_t index) { entries[cursor++] = index; });
    const BinGrid bins(args.bins, 0);
    for (int bin = 0; bin < bins.count(); bin++) {
      int column = bin % bins.columns, row = bin / bins.columns;
      const uint32_t* start = starts.data() + grid.list_of(column, row);
      bin_lists(args.bins)[bin] = {start[0], start[1] - start[0], column, row};
    }
  }

  std::vector<uint64_t> keys, spare;
};

} // namespace ls
