// A frame as light. It is graded cell by cell, where a CPU can read the maps in order.
#pragma once
#include "../trace/grade.h"
#include "backdrop.h"

namespace ls {

// What the grade reads of a coarse cell.
struct FrameCell {
  Surroundings around;
  NearBackdrop backdrop;

  // `plane(n)` is a reference to its value in that plane. Paper counts as grey.
  template <class Plane> LS_SHARED void store(const Plane& plane) const {
    const float values[LS_CELL_PLANES] = {around.prominence, around.rise,
                                          around.base,       around.skin,
                                          around.face,       around.contrast,
                                          around.pooling,    around.dimming,
                                          around.left,       lightness(around.paper),
                                          backdrop.colour.x, backdrop.colour.y,
                                          backdrop.colour.z, backdrop.least,
                                          backdrop.most};
    LS_UNROLL
    for (int n = 0; n < LS_CELL_PLANES; n++) plane(n) = values[n];
  }

  template <class Plane> LS_SHARED static FrameCell load(const Plane& plane) {
    const NearBackdrop backdrop{{plane(10), plane(11), plane(12)}, plane(13), plane(14)};
    return {{plane(0), plane(1), plane(2), plane(3), plane(4), plane(5), plane(6), plane(7),
             plane(8), backdrop.most, backdrop.least, grey(plane(9))},
            backdrop};
  }
};

template <bool HasDepth> struct FindCells : Findings {
  float* cells;

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    const Overall overall(*totals);
    // The last batch of a row goes on into the next, or into the next map, and drops that part.
    const int start = y * coarse.width + first;
    float planes[LS_CELL_PLANES][N];
    LS_EACH_LANE(i) {
      const OnCell own{coarse, start + i};
      const Surveyor<OnCell> surveyor{overall, own, coarse.off_centre2(first + i, y)};
      FrameCell{surveyor.find(HasDepth, true), backdrop_near(own)}.store(
          [&](int n) LS_INLINE -> float& { return planes[n][i]; });
    }
    LS_UNROLL_ON_GPU
    for (int n = 0; n < LS_CELL_PLANES; n++)
      write_run<N>(cells + n * coarse.width * coarse.height + start, count, planes[n]);
  }
};

static_assert(int(COARSE_MAPS) < int(LS_COARSE_MAPS), "FindCells reads past the last map");

// A row's graded cells go by their place within a coarse cell, and then by that cell.
LS_SHARED int graded_index(const Maps& maps, int x, int y) {
  return y * maps.width + x % LS_COARSE * (maps.width / LS_COARSE) + x / LS_COARSE;
}

// An item is the part of a fine row that lies in one coarse cell.
template <int Grade, bool HasDepth> struct GradeCells {
  ls_grade_frame_args args;

  // From between two rows of the coarse planes: the cells to the left, its own and to the right.
  template <int N> LS_SHARED void read_cells(int first, int y, float (*around)[N + 2]) const {
    const Maps coarse = args.grading.findings.coarse;
    const int above = (y + LS_COARSE / 2) / LS_COARSE - 1;
    const float down = (float((y + LS_COARSE / 2) % LS_COARSE) + 0.5f) / float(LS_COARSE);
    LS_UNROLL_ON_GPU
    for (int n = 0; n < LS_CELL_PLANES; n++) {
      float spare[2][N + 2];
      auto row = [&](int i) LS_INLINE {
        const int at = n * coarse.height + clamp(above + i, 0, coarse.height - 1);
        return run_at<N + 2>(args.cells + at * coarse.width, coarse.width, first - 1, spare[i]);
      };
      const float *top = row(0), *bottom = row(1);
      each_lane<N + 2>([&](int i) { around[n][i] = mix(top[i], bottom[i], down); });
    }
  }

  template <int N> LS_SHARED void read_fine(int name, int first, int y, float (*values)[N]) const {
    const Maps maps = args.grading.findings.maps;
    uint16_t spare[N * LS_COARSE];
    const uint16_t* run = run_at<N * LS_COARSE>(maps.plane(name) + y * maps.width, maps.width,
                                                first * LS_COARSE, spare);
    LS_EACH_LANE(i) {
      LS_UNROLL
      for (int part = 0; part < LS_COARSE; part++)
        values[part][i] = float(run[LS_COARSE * i + part]) * (1.0f / 65535.0f);
    }
  }

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    const Findings found(args.grading.findings);
    float around[LS_CELL_PLANES][N + 2], fine[6][LS_COARSE][N];
    read_cells<N>(first, y, around);
    const int names[] = {LS_MAP_RED,  LS_MAP_GREEN, LS_MAP_BLUE,
                         LS_MAP_EDGE, LS_MAP_COVER, LS_MAP_NEAR};
    LS_UNROLL
    for (int n = 0; n < 5 + HasDepth; n++) read_fine<N>(names[n], first, y, fine[n]);
    // Where no backdrop is near, its terms are all exactly 0.
    int32_t has_backdrop = 0;
    each_lane<N + 2>(
        [&](int i) { has_backdrop |= (around[13][i] != 0.0f) | (around[14][i] != 0.0f); });

    const Overall overall(*found.totals);
    const float tolerance = backdrop_tolerance(*found.totals);
    const ls_grading grading{{}, args.grading.subject, Grade, HasDepth};
    LS_UNROLL_ON_GPU
    for (int part = 0; part < LS_COARSE; part++) {
      const int left = part < LS_COARSE / 2 ? 0 : 1;
      const float across = (float((part + LS_COARSE / 2) % LS_COARSE) + 0.5f) / float(LS_COARSE);
      auto cell = [&](int i) LS_INLINE {
        return FrameCell::load([&](int n) LS_INLINE {
          return mix(around[n][i + left], around[n][i + left + 1], across);
        });
      };
      auto srgb = [&](int i) LS_INLINE {
        return Vec3{fine[0][part][i], fine[1][part][i], fine[2][part][i]};
      };
      const float* edge = fine[3][part];
      // Short loops let a CPU overlap one vector's divisions and roots with the next one's.
      float backdrop[N], light[3][N], out[4 * N];
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++)
        each_lane<N>([&](int i) { light[channel][i] = linear_light(fine[channel][part][i]); });
      auto grade = [&](int i, float share, GradeTerms terms) LS_INLINE {
        const Grader grader{
            grading, overall, cell(i).around, edge[i], HasDepth ? fine[5][part][i] : 0.0f, share};
        const Graded graded = grader.grade({light[0][i], light[1][i], light[2][i]}, srgb(i), terms);
        out[4 * i] = graded.colour.x, out[4 * i + 1] = graded.colour.y,
                out[4 * i + 2] = graded.colour.z;
        out[4 * i + 3] = graded.emphasis * fine[4][part][i];
      };
      if (has_backdrop) {
        each_lane<N>([&](int i) LS_INLINE {
          backdrop[i] =
              counted_backdrop(overall, cell(i).backdrop.share_for(srgb(i), edge[i], tolerance));
        });
        each_lane<N>([&](int i) LS_INLINE { grade(i, backdrop[i], ALL_TERMS); });
      } else {
        each_lane<N>([&](int i) LS_INLINE { grade(i, 0.0f, SUBJECT_TERMS); });
      }
      write_run<4 * N>(args.graded + 4 * graded_index(found.maps, first * LS_COARSE + part, y),
                       4 * count, out);
    }
  }
};

template <bool HasDepth, class Device>
void grade_frame(Device& device, const ls_grade_frame_args& args) {
  const Findings found(args.grading.findings);
  device.each_batch(found.coarse.width, found.coarse.height,
                    FindCells<HasDepth>{found, args.cells});
  auto each = [&](auto work) { device.each_batch(found.coarse.width, found.maps.height, work); };
  if (args.grading.grade == LS_AS_LIGHT) return each(GradeCells<LS_AS_LIGHT, HasDepth>{args});
  if (args.grading.grade == LS_AS_INK) return each(GradeCells<LS_AS_INK, HasDepth>{args});
  each(GradeCells<LS_OWN_COLOURS, HasDepth>{args});
}

template <class Device> void run_grade_frame(Device& device, const ls_grade_frame_args& args) {
  args.grading.has_depth ? grade_frame<true>(device, args) : grade_frame<false>(device, args);
}

} // namespace ls
