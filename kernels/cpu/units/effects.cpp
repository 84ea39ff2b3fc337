// Compiles the pass of the shipped effects. A frame leaves it through the same encoders as one
// without effects.
#include "../bounds.h"

#include "../../shared/effects/hdr_pass.h"
#include "../composite/finish.h"
#include "../context.h"

namespace ls {

using HdrBlock = HdrRun<BLOCK / 2>;

struct ReadWithEffect {
  LS_SHARED void operator()(const HdrPass* pass, HdrBlock* block) const {
    if (block->count < BLOCK) memset(block->channel, 0, sizeof block->channel);
    pass->read_with_effect(*block);
  }
};

// The effects are called and not inlined, since they take long to compile for each way out.
struct Effect {
  Simd simd;
  const HdrPass& pass;

  LS_SHARED HdrBlock at(int left, int y) const {
    HdrBlock block(left / 2, (pass.even_width() - left) / 2, y);
    simd.call_narrow(ReadWithEffect{}, ReadWithEffect{}, &pass, &block);
    return block;
  }

  template <int N> LS_SHARED void run(int first_pair, int, int y) const {
    static_assert(2 * N == BLOCK);
    const ls_hdr_pass_args& args = pass.args;
    write_image(args.target, args.source.height, args.has_alpha, at(2 * first_pair, y));
  }
};

template <int Style> struct EffectReader {
  using Args = Effect;

  static LS_SHARED int width(const Effect& effect) { return effect.pass.even_width(); }
  static LS_SHARED Vec3 background(const Effect& effect) {
    return vec3(effect.pass.args.background);
  }

  static LS_SHARED void read(const Effect& effect, int left, int y, RgbaBlock* layer) {
    const HdrBlock block = effect.at(left, y);
    LS_VECTORISE
    for (int i = 0; i < BLOCK; i++)
      layer->put<Style != LS_STYLE_LIGHT>(i, HdrPass::layer_at<Style>(block, i));
  }
};

template <int Style> void finish_effect_rows(const Effect& effect, int first, int end) {
  const ls_hdr_pass_args& args = effect.pass.args;
  finish_rows<EffectReader<Style>, Style, NO_LAYER>(effect.simd, effect, args.transparent,
                                                    args.pixels, first, end);
}

} // namespace ls

void ls_context::each_batch(int pairs, int height, const ls::HdrPass& pass) {
  const ls::Effect effect{simd, pass};
  if (!pass.args.pixels) return each_batch(pairs, height, effect);
  const auto finish_rows = pass.args.style == LS_STYLE_LIGHT
                               ? ls::finish_effect_rows<LS_STYLE_LIGHT>
                               : ls::finish_effect_rows<LS_STYLE_PHOTO>;
  ls::each_band(pool, height, [&](int first, int end) { finish_rows(effect, first, end); });
}
