// ls_loss on the CPU. One thread is a tile's whole team.
#pragma once
#include "../../shared/train/loss.h"
#include "../pool.h"
#include "../simd.h"

namespace ls {

using CpuLossTile = LossTile<60, 36>; // with its halo, most rows fill whole vectors

struct OneThread {
  template <class Work> LS_SHARED void each(int width, int height, const Work& work) const {
    each_within(width, 0, width, 0, height, work);
  }

  template <class Work>
  LS_SHARED void each_within(int, int left, int right, int top, int bottom,
                             const Work& work) const {
    for (int row = top; row < bottom; row++) {
      LS_INDEPENDENT
      for (int column = left; column < right; column++) work(column, row);
    }
  }

  LS_SHARED void add(int32_t& total, int32_t part) const { total += part; }
};

struct LossOfTile {
  int left, top;

  LS_SHARED void operator()(int, const ls_loss_args* args, CpuLossTile* tile) const {
    tile->run(OneThread{}, *args, left, top);
  }
};

inline void loss_by_tiles(Pool& pool, Simd simd, const ls_loss_args& args) {
  const int columns = ceil_div(args.photo.width, CpuLossTile::WIDTH);
  pool.run(columns * ceil_div(args.photo.height, CpuLossTile::HEIGHT), [&](int job, int) {
    CpuLossTile tile;
    const LossOfTile work{job % columns * CpuLossTile::WIDTH, job / columns * CpuLossTile::HEIGHT};
    simd.loop_restrict(work, 1, &args, &tile);
    for (int total = 0; total < LS_LOSS_TOTALS; total++)
      __atomic_fetch_add(args.totals + total, tile.totals[total], __ATOMIC_RELAXED);
  });
}

} // namespace ls
