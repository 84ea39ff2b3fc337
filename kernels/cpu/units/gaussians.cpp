// Compiles the stages that draw Gaussians.
#include "../bounds.h"

#include "../../shared/gaussians/stages.h"
#include "../gaussians/bin.h"
#include "../gaussians/blend.h"
#include "../gaussians/project.h"
#include "../units.h"

template <int Degree, bool Deformed, class Args> void ls_context::project(const Args& args) {
  ls::project_gaussians<Degree, Deformed>(pool, simd, args);
}

void ls_context::bin(const ls_bin_args& args) {
  if (!binner) binner = std::make_shared<ls::Binner>();
  binner->bin(pool, args);
}

template <class Writer, class Args> void ls_context::blend(const Args& args) {
  ls::blend_bins<Writer>(pool, simd, args);
}

void ls_context::importance(const ls_importance_args& args) {
  ls::sum_importance(pool, simd, args);
}

LS_GAUSSIANS_UNIT(LS_COMPILE_HERE)
