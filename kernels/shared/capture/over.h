// A pixel of a capture: Gaussians from front to back, each over those behind it, in their stored
// sRGB. A pixel stops by its own test alone, so no tile size or batch size can show in its bits.
#pragma once
#include "../pixel.h"
#include "ellipse.h"

namespace ls {

constexpr float HIDDEN = 1.0e-4f; // with no more than this left clear, a pixel is done

struct Blended {
  Vec3 colour;
  float clear;
};

// Returns the Gaussian's share of the pixel.
LS_SHARED float blend_behind(Blended& pixel, float alpha, Vec3 colour) {
  float share = alpha * (pixel.clear > HIDDEN ? pixel.clear : 0.0f);
  pixel = {pixel.colour + colour * share, pixel.clear - share};
  return share;
}

// What a Gaussian adds to one pixel, in parts that sum exactly.
struct Worth {
  static constexpr float SHARE_STEPS = 0x1p16f, ERROR_STEPS = 0x1p22f, MOST_ERROR = 4.0f;
  uint32_t share, error;
};

// The error is the square of what the pixel would change by without it, alpha included.
LS_SHARED Worth worth_of(float share, Vec3 colour, const Blended& so_far, const Blended& last) {
  float per_clear = 1.0f / at_least(so_far.clear, HIDDEN);
  Vec3 change = colour - (last.colour - so_far.colour) * per_clear;
  float error = square(share) * (dot(change, change) + square(last.clear * per_clear));
  // Even the least share counts, so that no error is passed over with it.
  return {
      uint32_t(round_within(share * Worth::SHARE_STEPS + 0.49f, Worth::SHARE_STEPS)),
      uint32_t(round_within(error * Worth::ERROR_STEPS, Worth::MOST_ERROR * Worth::ERROR_STEPS))};
}

// ls_finish reads pairs.
LS_SHARED int written_width(const ls_level& frame) { return frame.width + frame.width % 2; }

// The layer is linear, and holds what makes up the rest once ls_finish has put the background
// behind it. That way a capture meets its background in sRGB, as in other viewers.
struct Backdrop {
  ls_level frame;
  float* origin;
  int cells;
  float share, vignette;
  Vec3 gain, stored, linear;
  bool transparent;

  LS_SHARED explicit Backdrop(const ls_blend_args& args)
      : frame(args.draw.target.pyramid.level[0]), origin(args.draw.target.light + frame.origin),
        cells(args.draw.target.pyramid.cells), share(args.draw.share), vignette(args.vignette),
        gain(vec3(args.gain)), stored(vec3(args.background)), linear(linear_light(stored)),
        transparent(args.transparent) {}

  template <bool Resumes> LS_SHARED void write(const Blended& pixel, int x, int y) const {
    Vec3 own = pixel.colour * gain * vignette_root(frame, vignette, x, y);
    Vec3 colour = linear_light(own + stored * pixel.clear) - linear * pixel.clear;
    // A transparent frame's alpha goes through the sRGB curve later.
    float alpha = 1.0f - pixel.clear, curved = linear_light(alpha);
    const float values[] = {colour.x, colour.y, colour.z, transparent ? curved : alpha};
    LS_UNROLL
    for (int channel = 0; channel < 4; channel++) {
      float& cell = origin[channel * cells + y * frame.stride + x];
      cell = Resumes ? cell + values[channel] * share : values[channel] * share;
    }
  }
};

} // namespace ls
