// One pass over a frame in linear light: it is read, given one shipped effect or none, and then
// stored or tone mapped. A frame with one such effect therefore need not be stored as floats.
#pragma once
#include "fringe.h"
#include "streak.h"
#include "trail.h"

namespace ls {

struct HdrPass {
  ls_hdr_pass_args args;
  float trail_kept, fringe;

  explicit HdrPass(const ls_hdr_pass_args& args)
      : args(args), trail_kept(args.effect == LS_TRAIL ? kept_each_frame(args.trail) : 0.0f),
        fringe(fringe_scale(args.source, args.fringe)) {}

  // A CPU takes the same steps through the encoders of ls_finish: see cpu/units/effects.cpp.
  template <int N> LS_SHARED void run(int first_pair, int pairs_left, int y) const {
    HdrRun<N> pixels(first_pair, pairs_left, y);
    read_with_effect(pixels);
    if (!args.pixels) return write_image(args.target, args.source.height, args.has_alpha, pixels);
    args.style == LS_STYLE_LIGHT ? tone_map<LS_STYLE_LIGHT>(pixels)
                                 : tone_map<LS_STYLE_PHOTO>(pixels);
  }

  template <int N> LS_SHARED void read_with_effect(HdrRun<N>& pixels) const {
    const ls_hdr_frame& source = args.source;
    args.effect == LS_FRINGE ? read_fringed(source, fringe, pixels) : read_frame(source, pixels);
    const bool uses_alpha = args.has_alpha || (!args.pixels && args.target.format == LS_FLOATS);
    if (uses_alpha && !source.has_alpha) pixels.clear_alpha();
    if (args.effect == LS_TRAIL)
      add_trail(args.trail, trail_kept, source.height, args.has_alpha, pixels);
    if (args.effect == LS_STREAK) add_streak(args.streak, source.width, source.height, pixels);
  }

  // An effect may have pushed alpha out of its range.
  template <int Style, int N> static LS_SHARED Rgba layer_at(const HdrRun<N>& run, int i) {
    return {run.colour(i), Style == LS_STYLE_LIGHT ? 0.0f : saturate(run.channel[ALPHA][i])};
  }

  LS_SHARED int even_width() const { return 2 * ceil_div(args.source.width, 2); }

  template <int Style, int N> LS_SHARED void tone_map(const HdrRun<N>& run) const {
    uint32_t* pixels = args.pixels + (run.y * even_width() + run.left);
    LS_EACH_PIXEL(run, i) {
      Rgba shown = composite<Style, NO_LAYER>(layer_at<Style>(run, i), {}, vec3(args.background));
      pixels[i] = encode_pixel(shown, roots_of(shown), args.transparent, run.left + i, run.y);
    }
  }
};

template <class Device> void run_hdr_pass(Device& device, const ls_hdr_pass_args& args) {
  device.each_batch(ceil_div(args.source.width, 2), args.source.height, HdrPass(args));
}

} // namespace ls
