// ls_blend_backward on the CPU. Each lane of a square keeps its own sums through all the squares
// that a Gaussian touches in a bin, and only then are the lanes added up.
#pragma once
#include "../../shared/train/sums.h"
#include "../gaussians/bin_walk.h"

namespace ls {

struct alignas(64) BackwardBin {
  float gradients[3][BIN_PIXELS], transmittances[BIN_PIXELS], behind[BIN_PIXELS];
  int32_t lanes[SUMS][SQUARE_PIXELS];
  int32_t xs[SQUARES][SQUARE_PIXELS], ys[SQUARES][SQUARE_PIXELS]; // from the bin's middle
  int middle_x, middle_y;
  uint64_t* totals;
  // An atomic waits for all work before it, so sums wait here until there are several.
  static constexpr int MOST_WAITING = 32;
  struct Retired {
    uint64_t sums[SUMS], *totals;
  } retired[MOST_WAITING];
  int waiting = 0;

  LS_SHARED const float* transmittance() const { return transmittances; }

  LS_SHARED void start(const ls_blend_backward_args& args, const BinJob& job) {
    middle_x = job.left + BIN_SIDE / 2, middle_y = job.top + BIN_SIDE / 2, totals = args.sums;
    memset(lanes, 0, sizeof lanes);
    for (int line = 0; line < SQUARES; line++) {
      for (int i = 0; i < SQUARE_PIXELS; i++) {
        xs[line][i] = line * SQUARE + i % SQUARE - BIN_SIDE / 2;
        ys[line][i] = line * SQUARE + i / SQUARE - BIN_SIDE / 2;
      }
    }
    for (int first = 0; first < BIN_PIXELS; first += SQUARE) {
      const int x = job.left + place_in_rows(first) % BIN_SIDE,
                y = job.top + place_in_rows(first) / BIN_SIDE;
      if (y < job.height && x + SQUARE <= job.width) {
        LS_VECTORISE
        for (int i = 0; i < SQUARE; i++) put(first + i, {args, y * job.width + x + i, true});
        continue;
      }
      for (int i = 0; i < SQUARE; i++) {
        const bool is_inside = y < job.height && x + i < job.width;
        put(first + i, {args, is_inside ? y * job.width + x + i : 0, is_inside});
      }
    }
  }

  LS_SHARED void blend(int square, Vec3 colour, const float* alphas) {
    const int32_t *x = xs[square % SQUARES], *y = ys[square / SQUARES];
    const int first = square * SQUARE_PIXELS;
    LS_VECTORISE
    for (int i = 0; i < SQUARE_PIXELS; i++) {
      const int at = first + i;
      Unblended pixel{transmittances[at], behind[at]};
      const BlendGradient by = blend_backward(
          pixel, {gradients[0][at], gradients[1][at], gradients[2][at]}, alphas[i], colour);
      transmittances[at] = pixel.transmittance, behind[at] = pixel.behind;
      const int32_t term = round_term(bounded_term(by.log_alpha));
      const int32_t by_x = term * x[i], by_y = term * y[i];
      lanes[SUM_ONE][i] += term;
      lanes[SUM_X][i] += by_x;
      lanes[SUM_Y][i] += by_y;
      lanes[SUM_XX][i] += by_x * x[i];
      lanes[SUM_XY][i] += by_x * y[i];
      lanes[SUM_YY][i] += by_y * y[i];
      lanes[SUM_ABSOLUTE][i] += term < 0 ? -term : term;
      LS_UNROLL
      for (int channel = 0; channel < 3; channel++)
        lanes[SUM_RED + channel][i] += round_term(by.weight * gradients[channel][at]);
    }
  }

  LS_SHARED void retire(uint32_t index) {
    auto& [sums, own] = retired[waiting++];
    own = totals + size_t(index) * LS_SUM_WORDS;
    __builtin_prefetch(own, 1), __builtin_prefetch(own + SUMS, 1);
    LS_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
      // Only the second moments of a whole bin need more than 32 bits.
      sums[sum] = uint64_t(sum >= SUM_XX && sum <= SUM_YY ? total<int64_t>(lanes[sum])
                                                          : total<int32_t>(lanes[sum]));
    }
    move_origin(sums, middle_x, middle_y);
    if (waiting == MOST_WAITING) flush();
  }

  LS_SHARED void flush() {
    for (int i = 0; i < waiting; i++) {
      auto& [sums, own] = retired[i];
      // The spare word is a lock, which costs one atomic where the sums would cost ten.
      while (__atomic_exchange_n(own + SUMS, 1, __ATOMIC_ACQUIRE)) {
      }
      LS_UNROLL
      for (int sum = 0; sum < SUMS; sum++) own[sum] += sums[sum];
      __atomic_store_n(own + SUMS, 0, __ATOMIC_RELEASE);
    }
    waiting = 0;
  }

private:
  LS_SHARED void put(int at, const BackwardPixel& pixel) {
    LS_UNROLL
    for (int channel = 0; channel < 3; channel++) gradients[channel][at] = pixel.gradient[channel];
    transmittances[at] = pixel.state.transmittance, behind[at] = pixel.state.behind;
  }

  template <class Total> static LS_SHARED int64_t total(int32_t (&parts)[SQUARE_PIXELS]) {
    Total sum = 0;
    LS_VECTORISE
    for (int32_t& part : parts) sum += part, part = 0;
    return sum;
  }
};

struct UnblendBin {
  BinJob job;

  LS_SHARED void operator()(int, const ls_blend_backward_args* args, BackwardBin* bin) const {
    bin->start(*args, job);
    BinWalk(job).run(job, *bin);
    bin->flush();
  }
};

inline void unblend_bins(Pool& pool, Simd simd, const ls_blend_backward_args& args) {
  pool.run(BinGrid(args.bins, 0).count(), [&](int index, int) {
    const BinJob job(args.projection, args.bins, bin_lists(args.bins)[index], false);
    BackwardBin bin;
    if (job.count) simd.loop_restrict(UnblendBin{job}, 1, &args, &bin);
  });
}

} // namespace ls
