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

  template <int N> LS_SHARED void run(int first_pair, int pairs_left, int y) const {
    const ls_hdr_frame& source = args.source;
    HdrRun<N> pixels(first_pair, pairs_left, y);
    if (args.effect == LS_FRINGE) {
      read_fringed(source, fringe, pixels);
    } else {
      read_frame(source, pixels);
    }
    if (args.effect == LS_TRAIL)
      add_trail(args.trail, trail_kept, source.height, args.has_alpha, pixels);
    if (args.effect == LS_STREAK) add_streak(args.streak, source.width, source.height, pixels);
    if (args.pixels) return tone_map(pixels);
    write_image(args.target, source.height, args.has_alpha, pixels);
  }

  // In short loops, so that a CPU can work on several pixels' divisions and roots at once.
  template <int N> LS_SHARED void tone_map(HdrRun<N>& run) const {
    const Vec3 background = vec3(args.background);
    if (args.style == LS_STYLE_LIGHT) {
      LS_EACH_PIXEL(run, i) run.put(i, light_over(run.colour(i), background));
      if (args.transparent) run.clear_alpha();
    } else {
      LS_EACH_PIXEL(run, i) {
        const Rgba photo = {run.colour(i), saturate(run.channel[ALPHA][i])};
        run.put(i, Rgba{photo_over(photo, background), photo.alpha});
      }
    }
    args.transparent ? encode<true>(run) : encode<false>(run);
  }

  template <bool Transparent, int N> LS_SHARED void encode(const HdrRun<N>& shown) const {
    const int left = shown.left, y = shown.y, width = args.source.width;
    HdrRun<N> roots(left / 2, shown.count / 2, y);
    auto get = [](const HdrRun<N>& run, int i) {
      return Rgba{run.colour(i), Transparent ? run.channel[ALPHA][i] : 0.0f};
    };
    LS_EACH_PIXEL(shown, i) roots.put(i, roots_of(get(shown, i)));
    uint32_t* pixels = args.pixels + y * (width + (width & 1)) + left;
    LS_EACH_PIXEL(shown, i) {
      pixels[i] = encode_pixel(get(shown, i), get(roots, i), Transparent, left + i, y);
    }
  }
};

template <class Device> void run_hdr_pass(Device& device, const ls_hdr_pass_args& args) {
  device.each_batch(ceil_div(args.source.width, 2), args.source.height, HdrPass(args));
}

} // namespace ls
