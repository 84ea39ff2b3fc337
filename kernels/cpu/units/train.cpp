// Compiles the stages that train a capture.
#include "../bounds.h"

#include "../../shared/train/stages.h"
#include "../train/blend_backward.h"
#include "../train/loss.h"
#include "../units.h"

void ls_context::loss(const ls_loss_args& args) { ls::loss_by_tiles(pool, simd, args); }

void ls_context::blend_backward(const ls_blend_backward_args& args) {
  ls::unblend_bins(pool, simd, args);
}

LS_TRAIN_UNIT(LS_COMPILE_HERE)
