// Compiles the stages that collapse layers and finish a frame.
#include "../bounds.h"

#include "../composite/collapse.h"
#include "../composite/finish.h"
#include "../context.h"

void ls_context::collapse(const ls_layers& layers) { ls::Collapser{pool, simd}.collapse(layers); }

template <int First, int Second, bool Plain> void ls_context::finish(const ls_finish_args& args) {
  ls::finish_frame<First, Second, Plain>(pool, simd, args);
}

#define LS_FINISH(First, Second)                                                                   \
  template void ls_context::finish<First, Second, false>(const ls_finish_args&);                   \
  template void ls_context::finish<First, Second, true>(const ls_finish_args&);
LS_FINISH(LS_STYLE_LIGHT, ls::NO_LAYER)
LS_FINISH(LS_STYLE_PHOTO, ls::NO_LAYER)
LS_FINISH(LS_STYLE_LIGHT, LS_STYLE_LIGHT)
LS_FINISH(LS_STYLE_PHOTO, LS_STYLE_LIGHT)
LS_FINISH(LS_STYLE_PHOTO, LS_STYLE_PHOTO)
