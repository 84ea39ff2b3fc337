// A capture's frame on the CPU: project, sort by depth, list by bin, then blend a cell at a time.
#pragma once
#include <array>

#include "../../shared/capture/stirring.h"
#include "../sorter.h"
#include "tile.h"

namespace ls {

constexpr int GAUSSIANS_PER_BATCH = 256;

struct alignas(64) ProjectedBatch {
  float ellipse[6][GAUSSIANS_PER_BATCH], colour[3][GAUSSIANS_PER_BATCH];
  uint32_t box[GAUSSIANS_PER_BATCH], depth[GAUSSIANS_PER_BATCH];

  LS_SHARED void put(int i, const Placed& placed) {
    const Ellipse& e = placed.ellipse;
    const float fields[] = {e.x, e.y, e.slope, e.across, e.down, e.peak};
    LS_UNROLL
    for (int field = 0; field < 6; field++) ellipse[field][i] = fields[field];
    box[i] = placed.box.bits;
    depth[i] = placed.depth;
  }

  LS_SHARED Vec3 colour_at(int i) const { return {colour[0][i], colour[1][i], colour[2][i]}; }

  LS_SHARED void put(int i, Vec3 value) {
    colour[0][i] = value.x;
    colour[1][i] = value.y;
    colour[2][i] = value.z;
  }

  LS_SHARED Projected get(int i) const {
    const auto& e = ellipse;
    return projected({e[0][i], e[1][i], e[2][i], e[3][i], e[4][i], e[5][i]}, colour_at(i));
  }
};

template <int Degree> struct ColourBatch {
  int first;

  LS_SHARED void operator()(int i, const ls_blend_args* args, ProjectedBatch* batch) const {
    batch->put(i, Gaussian{args->capture, first + i}.colour<Degree>(args->draw.camera));
  }
};

struct PlaceBatch {
  int first;

  LS_SHARED void operator()(int i, const ls_blend_args* args, ProjectedBatch* batch) const {
    batch->put(i, place_at_rest(*args, {args->capture, first + i}));
  }
};

class Blender {
public:
  Blender(Pool& pool, Lanes lanes) : pool(pool), lanes(lanes) {}

  void blend(const ls_blend_args& args) {
    project_all(args);
    sort_keys(pool, {keys.data(), spare.data(), seen}, 32);
    const Bins bins = list_by_bin(args), cells(args.draw.target.pyramid.level[0], 0);
    pool.run(cells.count(), [&](int cell, int) {
      int column = cell % cells.columns, row = cell / cells.columns;
      const uint32_t* bounds = starts.data() + bins.holding(column, row);
      int count = int(bounds[1] - bounds[0]);
      CellPixels pixels[2];
      const CellJob job{args,  gaussians.data(), lists.data() + bounds[0],
                        count, column * CELL,    row * CELL,
                        pixels};
      if (count == 0) {
        if (!args.worth && !args.draw.target.resumes)
          clear_cell(args.draw.target, job.left, job.top);
        return;
      }
      lanes.loop_apart(BlendCell<false>{}, 1, &job, pixels);
      if (args.worth) {
        lanes.loop_apart(BlendCell<true>{}, 1, &job, pixels + 1);
      } else if (args.draw.target.resumes) {
        lanes.loop_apart(WriteCell<true>{job.left, job.top, pixels}, 1, &args, pixels + 1);
      } else {
        lanes.loop_apart(WriteCell<false>{job.left, job.top, pixels}, 1, &args, pixels + 1);
      }
    });
  }

private:
  static constexpr int GAUSSIANS_PER_JOB = 16 * GAUSSIANS_PER_BATCH;

  struct Tally {
    int seen;
    std::array<uint64_t, BIN_LEVELS> entries;
  };

  void project_batch(const ls_blend_args& args, int first, int count, ProjectedBatch& batch) {
    bool stirred = is_stirred(args.draw);
    if (!stirred) {
      lanes.loop_apart(PlaceBatch{first}, count, &args, &batch);
      if (std::count(batch.depth, batch.depth + count, UNSEEN) == count) return;
    }
    in_degree(args.capture.degree, [&](auto degree) {
      lanes.loop_apart(ColourBatch<decltype(degree)::value>{first}, count, &args, &batch);
    });
    for (int i = 0; stirred && i < count; i++) {
      Vec3 colour = batch.colour_at(i);
      batch.put(i, place_stirred(args, {args.capture, first + i}, colour));
      batch.put(i, colour);
    }
  }

  // Leaves the keys of those that are seen, in the order of their indices.
  void project_all(const ls_blend_args& args) {
    size_t count = size_t(args.capture.count);
    if (gaussians.size() < count) gaussians.resize(count), boxes.resize(count);
    if (keys.size() < count) keys.resize(count), spare.resize(count);
    std::vector<Tally> tallies(size_t(ceil_div(args.capture.count, GAUSSIANS_PER_JOB)));
    pool.run(int(tallies.size()), [&](int job, int) {
      int start = job * GAUSSIANS_PER_JOB;
      int end = at_most(start + GAUSSIANS_PER_JOB, args.capture.count);
      Tally tally{};
      ProjectedBatch batch;
      for (int first = start; first < end; first += GAUSSIANS_PER_BATCH) {
        int size = at_most(end - first, GAUSSIANS_PER_BATCH);
        project_batch(args, first, size, batch);
        for (int i = 0; i < size; i++) {
          if (batch.depth[i] == UNSEEN) continue;
          gaussians.data()[first + i] = batch.get(i);
          boxes.data()[first + i] = batch.box[i];
          spare.data()[start + tally.seen++] = uint64_t(batch.depth[i]) << 32 | uint32_t(first + i);
        }
        for (size_t level = 0; level < BIN_LEVELS; level++) {
          int sum = 0;
          for (int i = 0; i < size; i++) sum += CellBox{batch.box[i]}.bins(int(level));
          tally.entries[level] += uint64_t(sum);
        }
      }
      tallies.data()[job] = tally;
    });
    seen = 0;
    entries = {};
    for (size_t job = 0; job < tallies.size(); job++) {
      std::copy_n(spare.data() + job * GAUSSIANS_PER_JOB, tallies[job].seen, keys.data() + seen);
      seen += tallies[job].seen;
      for (size_t level = 0; level < BIN_LEVELS; level++)
        entries[level] += tallies[job].entries[level];
    }
  }

  // A counting sort, in which each worker takes a run of the depth order, and so keeps it.
  Bins list_by_bin(const ls_blend_args& args) {
    const Bins bins = finest_bins(args.draw.target.pyramid.level[0], entries.data(),
                                  list_room(args.capture.count));
    int runs = pool.workers();
    std::vector<uint32_t> cursors(size_t(runs * bins.count()));
    auto each_entry = [&](bool gathers, auto visit) {
      pool.run(runs, [&](int run, int) {
        uint32_t* own = cursors.data() + run * bins.count();
        for (size_t i = size_t(int64_t(seen) * run / runs),
                    end = size_t(int64_t(seen) * (run + 1) / runs);
             i < end; i++) {
          uint32_t index = uint32_t(keys[i]);
          if (gathers) spare[i] = boxes[index];
          const CellBox box{uint32_t(spare[i])};
          for (int y = box.top(bins.level); y <= box.bottom(bins.level); y++) {
            for (int x = box.left(bins.level); x <= box.right(bins.level); x++)
              visit(own[y * bins.columns + x], index);
          }
        }
      });
    };
    each_entry(true, [](uint32_t& cursor, uint32_t) { cursor++; });
    starts.assign(1, 0);
    for (int bin = 0; bin < bins.count(); bin++) {
      uint32_t next = starts.back();
      for (int run = 0; run < runs; run++)
        next += std::exchange(cursors.data()[run * bins.count() + bin], next);
      starts.push_back(next);
    }
    if (lists.size() < starts.back()) lists.resize(starts.back());
    each_entry(false, [&](uint32_t& cursor, uint32_t index) { lists[cursor++] = index; });
    return bins;
  }

  Pool& pool;
  Lanes lanes;
  std::vector<Projected> gaussians;
  std::vector<uint64_t> keys, spare;
  std::vector<uint32_t> boxes, starts, lists;
  std::array<uint64_t, BIN_LEVELS> entries{};
  int seen = 0;
};

} // namespace ls
