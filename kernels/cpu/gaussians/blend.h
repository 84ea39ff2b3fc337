// ls_blend, ls_film_blend and ls_importance on the CPU, a bin at a time.
#pragma once
#include <utility>

#include "bin_walk.h"

namespace ls {

struct alignas(64) BinPixels {
  float red[BIN_PIXELS], green[BIN_PIXELS], blue[BIN_PIXELS], transmittance[BIN_PIXELS];

  LS_SHARED Blended get(int i) const { return {{red[i], green[i], blue[i]}, transmittance[i]}; }

  LS_SHARED void put(int i, const Blended& pixel) {
    red[i] = pixel.colour.x;
    green[i] = pixel.colour.y;
    blue[i] = pixel.colour.z;
    transmittance[i] = pixel.transmittance;
  }
};

LS_SHARED uint32_t total_of(const uint32_t (&square)[SQUARE_PIXELS]) {
  uint32_t total = 0;
  LS_VECTORISE
  for (uint32_t part : square) total += part;
  return total;
}

template <bool SumsImportance> struct BlendBin {
  // For importance alone: the bin's pixels from a first pass, and the two planes of sums.
  const BinPixels* finished = nullptr;
  uint64_t *weights = nullptr, *errors = nullptr;

  struct Pass {
    const BlendBin& stage;
    BinPixels& pixels;
    uint64_t weight_sum = 0, error_sum = 0;

    LS_SHARED const float* transmittance() const { return pixels.transmittance; }

    LS_SHARED void blend(int square, Vec3 colour, const float* alphas) {
      int first = square * SQUARE_PIXELS;
      uint32_t weights[SQUARE_PIXELS], errors[SQUARE_PIXELS];
      LS_VECTORISE
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        Blended pixel = pixels.get(first + i);
        float weight = blend_behind(pixel, alphas[i], colour);
        pixels.put(first + i, pixel);
        if constexpr (SumsImportance) {
          Importance importance =
              importance_of(weight, colour, pixel, stage.finished->get(first + i));
          weights[i] = importance.weight;
          errors[i] = importance.error;
        }
      }
      if constexpr (SumsImportance) weight_sum += total_of(weights), error_sum += total_of(errors);
    }

    LS_SHARED void retire(uint32_t index) {
      if (!SumsImportance || !weight_sum) return;
      __atomic_fetch_add(stage.weights + index, std::exchange(weight_sum, 0), __ATOMIC_RELAXED);
      __atomic_fetch_add(stage.errors + index, std::exchange(error_sum, 0), __ATOMIC_RELAXED);
    }
  };

  LS_SHARED void operator()(int, const BinJob* given, BinPixels* pixels) const {
    const BinJob job = *given;
    BinWalk walk(job);
    // Pixels outside the image are finished from the start.
    float width = float(job.width), height = float(job.height);
    for (int square = 0; square < BinWalk::ALL; square++) {
      LS_VECTORISE
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        bool inside =
            (walk.xs[square % SQUARES][i] < width) & (walk.ys[square / SQUARES][i] < height);
        pixels->put(square * SQUARE_PIXELS + i, {grey(0.0f), inside ? 1.0f : 0.0f});
      }
    }
    Pass pass{*this, *pixels};
    walk.run(job, pass);
  }
};

template <class Writer> struct WriteBin {
  int left, top;
  const BinPixels* pixels;

  LS_SHARED void operator()(int, const Writer* given, BinPixels* rows) const {
    auto to_rows = [](const float* squares, float* plane) {
      for (int i = 0; i < BIN_PIXELS; i += SQUARE)
        memcpy(plane + place_in_rows(i), squares + i, SQUARE * sizeof(float));
    };
    to_rows(pixels->red, rows->red);
    to_rows(pixels->green, rows->green);
    to_rows(pixels->blue, rows->blue);
    to_rows(pixels->transmittance, rows->transmittance);
    const Writer writer = *given;
    int width = at_most(writer.width - left, BIN_SIDE);
    for (int y = 0; y < at_most(writer.height - top, BIN_SIDE); y++) {
      LS_INDEPENDENT
      for (int x = 0; x < width; x++) writer.write(rows->get(y * BIN_SIDE + x), left + x, top + y);
    }
  }
};

template <class Writer, class Args> void blend_bins(Pool& pool, Simd simd, const Args& args) {
  const Writer writer(args);
  pool.run(BinGrid(args.bins, 0).count(), [&](int bin, int) {
    const BinJob job(args.projection, args.bins, bin_lists(args.bins)[bin], args.exhaustive);
    if (job.count == 0) {
      for (int y = job.top; y < at_most(job.top + BIN_SIDE, writer.height); y++)
        writer.write_empty(job.left, y, at_most(writer.width - job.left, BIN_SIDE));
      return;
    }
    BinPixels squares, rows;
    simd.loop_restrict(BlendBin<false>{}, 1, &job, &squares);
    simd.loop_restrict(WriteBin<Writer>{job.left, job.top, &squares}, 1, &writer, &rows);
  });
}

// Blends each bin twice, because a Gaussian's error depends on the finished pixel.
inline void sum_importance(Pool& pool, Simd simd, const ls_importance_args& args) {
  pool.run(BinGrid(args.bins, 0).count(), [&](int bin, int) {
    const BinJob job(args.projection, args.bins, bin_lists(args.bins)[bin], false);
    if (job.count == 0) return;
    BinPixels finished, again;
    simd.loop_restrict(BlendBin<false>{}, 1, &job, &finished);
    const BlendBin<true> second{&finished, args.sums, args.sums + args.projection.count};
    simd.loop_restrict(second, 1, &job, &again);
  });
}

} // namespace ls
