// One cell of the frame while Gaussians are blended into it. Pixels lie in squares of 4 by 4, which
// fill whole vectors and still hug a small ellipse.
#pragma once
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
  const uint32_t *list, *list_end;
  int left, top;
  const CellPixels* finished; // for gauging
};

// A bit for each square of a band that still has a pixel to finish.
LS_SHARED uint32_t open_squares(const CellPixels& pixels, int band, uint32_t candidates) {
  for (uint32_t rest = candidates; rest; rest &= rest - 1) {
    int column = __builtin_ctz(rest), open = 0;
    const float* clear = pixels.clear + (band * SQUARES + column) * SQUARE_PIXELS;
    LS_AS_VECTORS
    for (int i = 0; i < SQUARE_PIXELS; i++) open |= clear[i] > HIDDEN;
    if (!open) candidates ^= 1u << column;
  }
  return candidates;
}

template <bool Gauges> struct BlendCell {
  static constexpr int BETWEEN_CHECKS = 48, READ_AHEAD = 8; // Gaussians

  LS_SHARED void operator()(int, const CellJob* given, CellPixels* pixels) const {
    const CellJob job = *given;
    const ls_level& frame = job.args.draw.target.pyramid.level[0];
    alignas(64) float xs[SQUARES * SQUARE_PIXELS], ys[SQUARES * SQUARE_PIXELS];
    for (int i = 0; i < SQUARES * SQUARE_PIXELS; i++) {
      xs[i] = float(job.left + i / SQUARE_PIXELS * SQUARE + i % SQUARE) + 0.5f;
      ys[i] = float(job.top + i / SQUARE_PIXELS * SQUARE + i / SQUARE % SQUARE) + 0.5f;
    }
    // Pixels outside the frame are done from the start.
    for (int band = 0; band < SQUARES; band++) {
      for (int i = 0; i < SQUARES * SQUARE_PIXELS; i++) {
        int y = job.top + band * SQUARE + i / SQUARE % SQUARE;
        bool inside = (xs[i] < float(frame.width)) & (y < frame.height);
        pixels->put(band * SQUARES * SQUARE_PIXELS + i, {grey(0.0f), inside ? 1.0f : 0.0f});
      }
    }
    uint64_t open = ~uint64_t(0);
    for (const uint32_t* entry = job.list; entry < job.list_end && open; entry++) {
      if (job.list_end - entry > READ_AHEAD) __builtin_prefetch(job.gaussians + entry[READ_AHEAD]);
      const Projected gaussian = job.gaussians[*entry];
      uint64_t squares = open & (job.args.exhaustive ? open : reached(job, gaussian.ellipse));
      uint64_t sums[2] = {};
      while (squares) {
        int band = __builtin_ctzll(squares) / SQUARES;
        uint32_t columns = uint32_t(squares >> band * SQUARES) & 255;
        squares ^= uint64_t(columns) << band * SQUARES;
        blend_band(job, gaussian, xs, ys + band * SQUARE_PIXELS, band, columns, pixels, sums);
      }
      if (Gauges && sums[0]) {
        uint64_t* worth = job.args.worth + *entry;
        __atomic_fetch_add(worth, sums[0], __ATOMIC_RELAXED);
        __atomic_fetch_add(worth + job.args.capture.count, sums[1], __ATOMIC_RELAXED);
      }
      if ((entry - job.list) % BETWEEN_CHECKS == BETWEEN_CHECKS - 1 && !job.args.exhaustive)
        open = still_open(*pixels, open);
    }
  }

  static LS_SHARED uint64_t still_open(const CellPixels& pixels, uint64_t open) {
    uint64_t still = 0;
    for (int band = 0; band < SQUARES; band++) {
      uint32_t candidates = uint32_t(open >> band * SQUARES) & 255;
      still |= uint64_t(open_squares(pixels, band, candidates)) << band * SQUARES;
    }
    return still;
  }

  // A byte for each band, and in it a bit for each square.
  static LS_SHARED uint64_t reached(const CellJob& job, const Ellipse& ellipse) {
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
    uint64_t squares = 0;
    LS_UNROLL
    for (int band = 0; band < SQUARES; band++) squares |= uint64_t(runs[band]) << band * SQUARES;
    return squares;
  }

  static LS_SHARED void blend_band(const CellJob& job, const Projected& gaussian, const float* xs,
                                   const float* ys, int band, uint32_t columns, CellPixels* pixels,
                                   uint64_t* sums) {
    const Vec3 colour = colour_of(gaussian);
    for (; columns; columns &= columns - 1) {
      int column = __builtin_ctz(columns), first = (band * SQUARES + column) * SQUARE_PIXELS;
      uint32_t share_sum = 0, error_sum = 0;
      LS_AS_VECTORS
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        Blended pixel = pixels->get(first + i);
        float height = height_at(gaussian.ellipse, row_of(gaussian.ellipse, ys[i]),
                                 xs[column * SQUARE_PIXELS + i]);
        float share = blend_behind(pixel, height, colour);
        pixels->put(first + i, pixel);
        if constexpr (Gauges) {
          Worth worth = worth_of(share, colour, pixel, job.finished->get(first + i));
          share_sum += worth.share;
          error_sum += worth.error;
        }
      }
      sums[0] += share_sum;
      sums[1] += error_sum;
    }
  }
};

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
    // ls_finish reads pairs.
    int width = at_most(frame.width + frame.width % 2 - left, CELL);
    for (int y = 0; y < at_most(frame.height - top, CELL); y++) {
      LS_INDEPENDENT
      for (int x = 0; x < width; x++)
        backdrop.write<Resumes>(rows->get(y * CELL + x), left + x, top + y);
    }
  }
};

} // namespace ls
