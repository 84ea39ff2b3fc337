// Compiles the pass of the shipped effects. An opaque frame of light leaves it through the same
// encoders as one without effects.
#include "../bounds.h"

#include "../../shared/effects/hdr_pass.h"
#include "../composite/finish.h"
#include "../context.h"

namespace ls {

struct EffectReader {
  using Args = HdrPass;

  static LS_SHARED int width(const HdrPass& pass) {
    return 2 * ceil_div(pass.args.source.width, 2);
  }
  static LS_SHARED Vec3 background(const HdrPass& pass) { return vec3(pass.args.background); }

  static LS_SHARED void read(const HdrPass& pass, int left, int y, RgbaBlock* block) {
    HdrRun<BLOCK / 2> run(left / 2, (width(pass) - left) / 2, y);
    if (run.count < BLOCK) memset(run.channel, 0, sizeof run.channel);
    pass.read_with_effect(run);
    LS_VECTORISE
    for (int i = 0; i < BLOCK; i++) block->put<false>(i, {run.colour(i), 0.0f});
  }
};

} // namespace ls

void ls_context::each_batch(int pairs, int height, const ls::HdrPass& pass) {
  const ls_hdr_pass_args& args = pass.args;
  if (!args.pixels || args.transparent || args.style != LS_STYLE_LIGHT)
    return each_batch<ls::HdrPass>(pairs, height, pass);
  constexpr int ROWS = 4;
  pool.run(ls::ceil_div(height, ROWS), [&](int job, int) {
    ls::finish_opaque_rows<ls::EffectReader, LS_STYLE_LIGHT, ls::NO_LAYER>(
        simd, pass, args.pixels, job * ROWS, std::min(height, (job + 1) * ROWS));
  });
}
