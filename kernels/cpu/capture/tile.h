// One cell of the frame while Gaussians are blended into it. Pixels lie in squares of 4 by 4, which
// fill whole vectors and still hug a small ellipse.
#pragma once
#include <algorithm>

#include "../../shared/capture/bins.h"
#include "../../shared/capture/over.h"
#include "../lanes.h"

#if defined(__clang__)
#define LS_AS_VECTORS _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define LS_AS_VECTORS _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace ls {

constexpr int SQUARE = 4, SQUARE_PIXELS = SQUARE * SQUARE, SQUARES = CELL / SQUARE;

struct alignas(64) CellPixels {
  float red[CELL * CELL], green[CELL * CELL], blue[CELL * CELL], clear[CELL * CELL];

  LS_SHARED Blended get(int i) const { return {{red[i], green[i], blue[i]}, clear[i]}; }

  LS_SHARED void put(int i, const Blended& pixel) {
    red[i] = pixel.colour.x;
    green[i] = pixel.colour.y;
    blue[i] = pixel.colour.z;
    clear[i] = pixel.clear;
  }
};

struct CellJob {
  const ls_blend_args& args;
  const Projected* gaussians;
  const uint32_t* list;
  int count, left, top;
  const CellPixels* finished; // for gauging
};

// Of a cell's squares, a bit for each: a byte for each band of them.
using Squares = uint64_t;

// Those that still have a pixel to finish.
LS_SHARED Squares still_open(const CellPixels& pixels, Squares open) {
  for (Squares rest = open; rest; rest &= rest - 1) {
    int square = __builtin_ctzll(rest), any = 0;
    LS_AS_VECTORS
    for (int i = 0; i < SQUARE_PIXELS; i++)
      any |= pixels.clear[square * SQUARE_PIXELS + i] > HIDDEN;
    open ^= Squares(!any) << square;
  }
  return open;
}

LS_SHARED Squares squares_reached(const CellJob& job, const Ellipse& ellipse) {
  const Outline outline(ellipse);
  int32_t runs[SQUARES];
  LS_AS_VECTORS
  for (int band = 0; band < SQUARES; band++) {
    float top = float(job.top + band * SQUARE) + 0.5f, bottom = top + float(SQUARE - 1);
    float left = outline.edge(-1.0f, top, bottom) - (float(job.left) - 0.5f);
    float right = outline.edge(1.0f, top, bottom) - (float(job.left) + 0.5f - SQUARE);
    int first = int(clamp(left * (1.0f / SQUARE), 0.0f, float(SQUARES)));
    int end = int(clamp(right * (1.0f / SQUARE), 0.0f, float(SQUARES)));
    int run = at_least(int(two_to(end) - two_to(first)), 0);
    runs[band] = outline.meets(top, bottom) ? run : 0;
  }
  Squares squares = 0;
  LS_UNROLL
  for (int band = 0; band < SQUARES; band++) squares |= Squares(runs[band]) << band * SQUARES;
  return squares;
}

LS_SHARED uint32_t total_of(const uint32_t (&square)[SQUARE_PIXELS]) {
  uint32_t total = 0;
  LS_AS_VECTORS
  for (uint32_t part : square) total += part;
  return total;
}

// A batch of the list goes through three short loops: which squares, their alphas, and the blend.
// In one long loop the CPU would wait on each chain of squares and roots in turn.
template <bool Gauges> struct BlendCell {
  static constexpr int BATCH_SIZE = 16, BETWEEN_CHECKS = 3, ALL = SQUARES * SQUARES;

  struct Touch {
    uint16_t gaussian, square;
  };

  struct alignas(64) Work {
    float xs[SQUARES][SQUARE_PIXELS], ys[SQUARES][SQUARE_PIXELS];
    float alphas[ALL][SQUARE_PIXELS];
    Projected gaussians[BATCH_SIZE];
    Vec3 colours[BATCH_SIZE];
    uint64_t sums[BATCH_SIZE][2];
    Touch touches[BATCH_SIZE * ALL];
  };

  LS_SHARED void operator()(int, const CellJob* given, CellPixels* pixels) const {
    const CellJob job = *given;
    Work work;
    start(job, work, *pixels);
    Squares open = ~Squares(0);
    for (int first = 0, turn = 1; first < job.count && open; first += BATCH_SIZE, turn++) {
      int size = at_most(job.count - first, BATCH_SIZE);
      int touches = fetch(job, first, size, open, work);
      for (int done = 0; done < touches; done += ALL)
        blend(job, work.touches + done, at_most(touches - done, ALL), work, *pixels);
      for (int i = 0; Gauges && i < size; i++) {
        if (!work.sums[i][0]) continue;
        uint64_t* worth = job.args.worth + job.list[first + i];
        __atomic_fetch_add(worth, work.sums[i][0], __ATOMIC_RELAXED);
        __atomic_fetch_add(worth + job.args.capture.count, work.sums[i][1], __ATOMIC_RELAXED);
      }
      if (turn % BETWEEN_CHECKS == 0 && !job.args.exhaustive) open = still_open(*pixels, open);
    }
  }

  static LS_SHARED void start(const CellJob& job, Work& work, CellPixels& pixels) {
    const ls_level& frame = job.args.draw.target.pyramid.level[0];
    for (int line = 0; line < SQUARES; line++) {
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        work.xs[line][i] = float(job.left + line * SQUARE + i % SQUARE) + 0.5f;
        work.ys[line][i] = float(job.top + line * SQUARE + i / SQUARE) + 0.5f;
      }
    }
    // Pixels outside the frame are done from the start.
    float width = float(frame.width), height = float(frame.height);
    for (int square = 0; square < ALL; square++) {
      LS_AS_VECTORS
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        bool inside =
            (work.xs[square % SQUARES][i] < width) & (work.ys[square / SQUARES][i] < height);
        pixels.put(square * SQUARE_PIXELS + i, {grey(0.0f), inside ? 1.0f : 0.0f});
      }
    }
  }

  static LS_SHARED int fetch(const CellJob& job, int first, int size, Squares open, Work& work) {
    Squares reached[BATCH_SIZE];
    for (int i = 0; i < size; i++) {
      __builtin_prefetch(job.gaussians + job.list[at_most(first + i + BATCH_SIZE, job.count - 1)]);
      const Projected& gaussian = work.gaussians[i] = job.gaussians[job.list[first + i]];
      work.colours[i] = colour_of(gaussian);
      work.sums[i][0] = work.sums[i][1] = 0;
      reached[i] = job.args.exhaustive ? open : open & squares_reached(job, gaussian.ellipse);
    }
    int count = 0;
    for (int i = 0; i < size; i++) {
      for (Squares rest = reached[i]; rest; rest &= rest - 1)
        work.touches[count++] = {uint16_t(i), uint16_t(__builtin_ctzll(rest))};
    }
    return count;
  }

  static LS_SHARED void blend(const CellJob& job, const Touch* touches, int count, Work& work,
                              CellPixels& pixels) {
    for (int t = 0; t < count; t++) {
      const Ellipse ellipse = work.gaussians[touches[t].gaussian].ellipse;
      const float *xs = work.xs[touches[t].square % SQUARES],
                  *ys = work.ys[touches[t].square / SQUARES];
      LS_AS_VECTORS
      for (int i = 0; i < SQUARE_PIXELS; i++)
        work.alphas[t][i] = alpha_at(height_at(ellipse, row_of(ellipse, ys[i]), xs[i]));
    }
    for (int t = 0; t < count; t++) {
      const Vec3 colour = work.colours[touches[t].gaussian];
      int first = touches[t].square * SQUARE_PIXELS;
      uint32_t shares[SQUARE_PIXELS], errors[SQUARE_PIXELS];
      LS_AS_VECTORS
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        Blended pixel = pixels.get(first + i);
        float share = blend_behind(pixel, work.alphas[t][i], colour);
        pixels.put(first + i, pixel);
        if constexpr (Gauges) {
          Worth worth = worth_of(share, colour, pixel, job.finished->get(first + i));
          shares[i] = worth.share;
          errors[i] = worth.error;
        }
      }
      if constexpr (Gauges) {
        work.sums[touches[t].gaussian][0] += total_of(shares);
        work.sums[touches[t].gaussian][1] += total_of(errors);
      }
    }
  }
};

// Most of a frame around an object is empty, and an empty pixel of the layer is zero.
inline void clear_cell(const ls_target& target, int left, int top) {
  const ls_level& frame = target.pyramid.level[0];
  for (int channel = 0; channel < 4; channel++) {
    float* plane = target.light + channel * target.pyramid.cells + frame.origin + left;
    for (int y = top; y < at_most(top + CELL, frame.height); y++)
      std::fill_n(plane + y * frame.stride, at_most(written_width(frame) - left, CELL), 0.0f);
  }
}

template <bool Resumes> struct WriteCell {
  int left, top;
  const CellPixels* pixels;

  LS_SHARED void operator()(int, const ls_blend_args* args, CellPixels* rows) const {
    const ls_level& frame = args->draw.target.pyramid.level[0];
    auto untangle = [](const float* squares, float* straight) {
      for (int i = 0; i < CELL * CELL / SQUARE; i++) {
        int y = i / (SQUARES * SQUARE) * SQUARE + i % SQUARE, x = i / SQUARE % SQUARES * SQUARE;
        memcpy(straight + y * CELL + x, squares + i * SQUARE, SQUARE * sizeof(float));
      }
    };
    untangle(pixels->red, rows->red);
    untangle(pixels->green, rows->green);
    untangle(pixels->blue, rows->blue);
    untangle(pixels->clear, rows->clear);
    const Backdrop backdrop(*args);
    int width = at_most(written_width(frame) - left, CELL);
    for (int y = 0; y < at_most(frame.height - top, CELL); y++) {
      LS_INDEPENDENT
      for (int x = 0; x < width; x++)
        backdrop.write<Resumes>(rows->get(y * CELL + x), left + x, top + y);
    }
  }
};

} // namespace ls
