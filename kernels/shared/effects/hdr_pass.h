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
    HdrRun<N> pixels(first_pair, pairs_left, y);
    read_with_effect(pixels);
    if (args.pixels) return tone_map(pixels);
    write_image(args.target, args.source.height, args.has_alpha, pixels);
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
    const int width = args.source.width;
    uint32_t* pixels = args.pixels + run.y * (width + (width & 1)) + run.left;
    if constexpr (N > 1) {
      encode_channels(run, pixels);
    } else {
      LS_EACH_PIXEL(run, i) {
        const Rgba shown = {run.colour(i), args.transparent ? run.channel[ALPHA][i] : 0.0f};
        pixels[i] = encode_pixel(shown, roots_of(shown), args.transparent, run.left + i, run.y);
      }
    }
  }

  // encode_pixel, a channel at a time, so that a CPU overlaps one's curve with the next's roots.
  template <int N> LS_SHARED void encode_channels(const HdrRun<N>& shown, uint32_t* pixels) const {
    const int left = shown.left, y = shown.y, last = args.transparent ? ALPHA : 2;
    const uint32_t opaque = args.transparent ? 0u : 255u << 24;
    float noise[2 * N], roots[2 * N];
    uint32_t words[2 * N];
    LS_EACH_PIXEL(shown, i) {
      noise[i] = dither(left + i, y);
      roots[i] = fourth_root(shown.channel[0][i]);
      words[i] = opaque;
    }
    auto add_level = [&](int channel, int i) LS_INLINE {
      const float level = srgb_level(shown.channel[channel][i], roots[i]) + noise[i];
      words[i] |= uint32_t(round_within(level, 255.0f)) << 8 * channel;
    };
    for (int channel = 0; channel < last; channel++) {
      LS_EACH_PIXEL(shown, i) {
        add_level(channel, i);
        roots[i] = fourth_root(shown.channel[channel + 1][i]);
      }
    }
    LS_EACH_PIXEL(shown, i) add_level(last, i);
    shown.copy(pixels, words);
  }
};

template <class Device> void run_hdr_pass(Device& device, const ls_hdr_pass_args& args) {
  device.each_batch(ceil_div(args.source.width, 2), args.source.height, HdrPass(args));
}

} // namespace ls
