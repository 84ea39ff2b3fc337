// The exported calls, written once. Include this after defining `ls_context` with these members:
//   each(count, work), each(width, height, work)   run `work` on every index, in any order
//   each_batch(width, height, work)                the same through `work.run<N>`: see batch.h
//   sample, sort, splat, collapse, finish          the stages that need their own scheduling
//   project, bin, blend, importance                the same for Gaussians
//   loss, blend_backward                           the same for training
//   activate(), code_path()
#pragma once
#include <stdio.h>

#include <exception>
#include <type_traits>
#include <utility>

#include "composite/around_effects.h"
#include "composite/artwork.h"
#include "composite/deep.h"
#include "composite/ink.h"
#include "composite/linear.h"
#include "composite/over.h"
#include "composite/shadow.h"
#include "effects/grain.h"
#include "effects/hdr_pass.h"
#include "footage/decode.h"
#include "footage/shade.h"
#include "footage/survey.h"
#include "gaussians/stages.h"
#include "photo/inpaint.h"
#include "photo/resample.h"
#include "photo/warp.h"
#include "points/match.h"
#include "trace/arrange.h"
#include "trace/sample.h"
#include "train/stages.h"

namespace ls {

inline thread_local char last_error[512];

template <class Work> ls_status guarded(Work work) noexcept {
  try {
    work();
    return LS_OK;
  } catch (const std::exception& error) {
    snprintf(last_error, sizeof last_error, "%s", error.what());
    return LS_FAILED;
  }
}

// A raster counts as a photo.
template <class Work> void with_style(int style, Work work) {
  if (style != LS_STYLE_LIGHT) {
    work(std::integral_constant<int, LS_STYLE_PHOTO>{});
  } else {
    work(std::integral_constant<int, LS_STYLE_LIGHT>{});
  }
}

// Puts a photo before light.
template <class Work> void with_styles(ls_layers& layers, Work work) {
  ls_layer* layer = layers.layer;
  if (layers.count == 2 &&
      (layer[0].style == LS_STYLE_LIGHT) != (layer[1].style == LS_STYLE_LIGHT)) {
    if (layer[0].style == LS_STYLE_LIGHT) std::swap(layer[0], layer[1]);
    return work(std::integral_constant<int, LS_STYLE_PHOTO>{},
                std::integral_constant<int, LS_STYLE_LIGHT>{});
  }
  with_style(layer[0].style, [&](auto style) {
    layers.count == 2 ? work(style, style) : work(style, std::integral_constant<int, NO_LAYER>{});
  });
}

template <int First, int Second> void finish(ls_context& device, const ls_finish_args& args) {
  const ls_layer* layer = args.layers.layer;
  if (args.transparent || layer[0].vignette != 0.0f ||
      (Second != NO_LAYER && layer[1].vignette != 0.0f)) {
    device.finish<First, Second, false>(args);
  } else {
    device.finish<First, Second, true>(args);
  }
}

inline void run_survey(ls_context& device, const ls_survey_args& args) { survey(device, args); }
inline void run_weigh(ls_context& device, const ls_weigh_args& args) { weigh(device, args); }
inline void run_cut_out(ls_context& device, const ls_cut_out_args& args) {
  device.each(args.picture.width, args.picture.height, CutOut{args});
}
inline void run_sample(ls_context& device, const ls_sample_args& args) { device.sample(args); }
inline void run_sort(ls_context& device, const ls_sort_args& args) { device.sort(args); }
inline void run_arrange(ls_context& device, const ls_arrange_args& args) { arrange(device, args); }
inline void run_collapse(ls_context& device, const ls_layers& layers) { device.collapse(layers); }

inline void run_place(ls_context& device, const ls_place_args& args) {
  device.each(args.cloud.count, Place{args});
}

inline void run_match(ls_context& device, const ls_match_args& args) { match(device, args); }

inline void run_route(ls_context& device, const ls_route_args& args) {
  device.each(args.cloud.count, Route{args});
}

inline void run_splat(ls_context& device, const ls_draw_args& args) {
  with_style(args.target.style, [&](auto style) { device.splat<decltype(style)::value>(args); });
}

inline void run_pigment(ls_context& device, const ls_pigment_args& args) {
  device.each(args.source.count, Pigment{args});
}

inline void run_clear(ls_context& device, const ls_clear_args& args) {
  device.each(args.count, ClearFloats{args.values});
}

inline void run_combine(ls_context& device, const ls_combine_args& args) {
  device.each(args.width, args.composite.rect.height, Combine{args});
}

inline void run_split(ls_context& device, const ls_combine_args& args) {
  device.each(args.width, args.composite.rect.height, Split{args});
}

inline void run_develop(ls_context& device, const ls_develop_args& args) {
  auto each = [&](auto work) {
    device.each(args.composite.rect.width, args.composite.rect.height, work);
  };
  if (!args.deep) return each(Develop{args});
  args.pixels ? each(DevelopDeep<true>{args}) : each(DevelopDeep<false>{args});
}

inline void run_finish(ls_context& device, ls_finish_args args) {
  with_styles(args.layers, [&](auto first, auto second) {
    finish<decltype(first)::value, decltype(second)::value>(device, args);
  });
}

inline void run_grain(ls_context& device, const ls_grain_args& args) {
  device.each_batch(args.width, args.height, Grain(args));
}

inline void run_convert(ls_context& device, const ls_convert_args& args) {
  auto each = [&](auto work) { device.each(args.width, args.height, work); };
  if (args.source.rows || args.source.surface) {
    args.source.format == LS_BYTES ? each(Copy<uint32_t>{args}) : each(Convert{args});
  } else {
    args.target.format == LS_BYTES ? each(Clear<uint32_t>{args.target})
                                   : each(Clear<Floats>{args.target});
  }
}

inline void run_pack_image(ls_context& device, const ls_pack_image_args& args) {
  with_packer(args.pack, [&](auto packer) {
    device.each(args.pack.width / packer.SIDE, args.pack.height / packer.SIDE,
                PackImage<decltype(packer)>{args.source, args.clears != 0, packer});
  });
}

inline void run_title(ls_context& device, const ls_title_args& args) {
  if (args.pixels) device.each(args.width, args.height, Title{args});
  if (args.deep) device.each(args.width, args.height, DeepTitle{args});
  if (args.composite.planes) device.each(args.width, args.height, LinearTitle{args});
}

template <class Packer> struct PackRect {
  Packer packer;
  int left, top;

  LS_SHARED void operator()(int x, int y) const { packer(left + x, top + y); }
};

inline void run_pack(ls_context& device, const ls_pack_rect_args& args) {
  with_packer(args.pack, [&](auto packer) {
    constexpr int SIDE = decltype(packer)::SIDE;
    device.each(args.rect.width / SIDE, args.rect.height / SIDE,
                PackRect<decltype(packer)>{packer, args.rect.left / SIDE, args.rect.top / SIDE});
  });
}

inline void run_pack_linear(ls_context& device, const ls_pack_linear_args& args) {
  auto each = [&](auto work) { device.each(args.width, args.composite.rect.height, work); };
  if (args.is_depth) return each(PackDepth{args});
  args.transparent ? each(PackLinear<true>{args}) : each(PackLinear<false>{args});
}

} // namespace ls

const char* ls_header_hash() { return LS_HEADER_HASH; } // defined by CMakeLists.txt
const char* ls_last_error() { return ls::last_error; }
const char* ls_code_path(const ls_context* context) { return context->code_path(); }
void ls_close(ls_context* context) { delete context; }

ls_status ls_open(ls_context** context, const ls_options* options) {
  return ls::guarded([&] { *context = new ls_context(*options); });
}

#define LS_DEFINE(name, Args)                                                                      \
  ls_status ls_##name(ls_context* context, const Args* args) {                                     \
    return ls::guarded([&] {                                                                       \
      context->activate();                                                                         \
      ls::run_##name(*context, *args);                                                             \
    });                                                                                            \
  }
LS_STAGES(LS_DEFINE)
#undef LS_DEFINE
