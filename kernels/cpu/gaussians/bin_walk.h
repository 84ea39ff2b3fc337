// The way through a bin's list on the CPU. A bin's pixels lie in squares of 4 by 4, which fill
// whole vectors and still fit closely around a small ellipse.
#pragma once
#include <algorithm>

#include "../../shared/gaussians/bins.h"
#include "../../shared/gaussians/blend.h"
#include "../pool.h"
#include "../simd.h"

namespace ls {

constexpr int SQUARE = 4, SQUARE_PIXELS = SQUARE * SQUARE, SQUARES = BIN_SIDE / SQUARE;
constexpr int BIN_PIXELS = BIN_SIDE * BIN_SIDE;

struct BinJob {
  const PackedGaussian* gaussians;
  const uint32_t* list;
  int count, left, top;
  int width, height; // of the image
  bool exhaustive;

  BinJob(const ls_projection& projection, const ls_bins& bins, ls_bin_list own, bool exhaustive)
      : gaussians(packed_gaussians(projection)), list(bins.entries + own.start),
        count(int(own.count)), left(own.column * BIN_SIDE), top(own.row * BIN_SIDE),
        width(bins.width), height(bins.height), exhaustive(exhaustive) {}
};

// A bit for each of a bin's squares, with a byte for each row of them.
using Squares = uint64_t;

// The squares that still have a pixel to finish.
LS_SHARED Squares still_open(const float* transmittance, Squares open) {
  for (Squares rest = open; rest; rest &= rest - 1) {
    int square = __builtin_ctzll(rest), any = 0;
    LS_VECTORISE
    for (int i = 0; i < SQUARE_PIXELS; i++)
      any |= transmittance[square * SQUARE_PIXELS + i] > MIN_TRANSMITTANCE;
    open ^= Squares(!any) << square;
  }
  return open;
}

LS_SHARED Squares squares_reached(const BinJob& job, const Ellipse& ellipse) {
  const Outline outline(ellipse);
  int32_t runs[SQUARES];
  LS_VECTORISE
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

// A batch of the list goes through three short loops: which squares, their alphas, and the blend.
// In one long loop the CPU would wait on each chain of squares and roots in turn.
struct alignas(64) BinWalk {
  static constexpr int BATCH_SIZE = 16, BETWEEN_CHECKS = 3, ALL = SQUARES * SQUARES;

  struct Touch {
    uint16_t gaussian, square;
  };

  float xs[SQUARES][SQUARE_PIXELS], ys[SQUARES][SQUARE_PIXELS];
  float alphas[ALL][SQUARE_PIXELS];
  PackedGaussian gaussians[BATCH_SIZE];
  Vec3 colours[BATCH_SIZE];
  Touch touches[BATCH_SIZE * ALL];

  LS_SHARED explicit BinWalk(const BinJob& job) {
    for (int line = 0; line < SQUARES; line++) {
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        xs[line][i] = float(job.left + line * SQUARE + i % SQUARE) + 0.5f;
        ys[line][i] = float(job.top + line * SQUARE + i / SQUARE) + 0.5f;
      }
    }
  }

  // Calls `pass.blend` with each touch, its Gaussian's colour and its alphas. Once it is through
  // with a Gaussian that touched anything, it calls `pass.retire` with that one's index.
  template <class Pass> LS_SHARED void run(const BinJob& job, Pass& pass) {
    Squares open = ~Squares(0);
    for (int first = 0, batches = 1; first < job.count && open; first += BATCH_SIZE, batches++) {
      int count = fetch(job, first, at_most(job.count - first, BATCH_SIZE), open);
      for (int done = 0; done < count; done += ALL) {
        const Touch* own = touches + done;
        int size = at_most(count - done, ALL);
        find_alphas(own, size);
        for (int t = 0; t < size; t++) {
          pass.blend(own[t].square, colours[own[t].gaussian], alphas[t]);
          if (done + t + 1 == count || own[t + 1].gaussian != own[t].gaussian)
            pass.retire(job.list[first + own[t].gaussian]);
        }
      }
      if (batches % BETWEEN_CHECKS == 0 && !job.exhaustive)
        open = still_open(pass.transmittance(), open);
    }
  }

private:
  LS_SHARED int fetch(const BinJob& job, int first, int size, Squares open) {
    Squares reached[BATCH_SIZE];
    for (int i = 0; i < size; i++) {
      __builtin_prefetch(job.gaussians + job.list[at_most(first + i + BATCH_SIZE, job.count - 1)]);
      const PackedGaussian& gaussian = gaussians[i] = job.gaussians[job.list[first + i]];
      colours[i] = colour_of(gaussian);
      reached[i] = job.exhaustive ? open : open & squares_reached(job, gaussian.ellipse);
    }
    int count = 0;
    for (int i = 0; i < size; i++) {
      for (Squares rest = reached[i]; rest; rest &= rest - 1)
        touches[count++] = {uint16_t(i), uint16_t(__builtin_ctzll(rest))};
    }
    return count;
  }

  LS_SHARED void find_alphas(const Touch* own, int count) {
    for (int t = 0; t < count; t++) {
      const Ellipse ellipse = gaussians[own[t].gaussian].ellipse;
      const float *x = xs[own[t].square % SQUARES], *y = ys[own[t].square / SQUARES];
      LS_VECTORISE
      for (int i = 0; i < SQUARE_PIXELS; i++)
        alphas[t][i] = alpha_at(height_at(ellipse, row_of(ellipse, y[i]), x[i]));
    }
  }
};

// Where the pixel that is `i` in a bin's squares lies in its rows, for `i` a multiple of SQUARE.
LS_SHARED int place_in_rows(int i) {
  int square = i / SQUARE_PIXELS;
  return (square / SQUARES * SQUARE + i / SQUARE % SQUARE) * BIN_SIDE + square % SQUARES * SQUARE;
}

} // namespace ls
