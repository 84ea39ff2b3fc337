// Turns blended pixels into a layer of a film: gain, vignette, linear light and the shutter's sum.
#pragma once
#include "../composite/raster.h"
#include "blend.h"

namespace ls {

template <bool Accumulates> struct LayerWriter {
  ls_level frame;
  int width, height; // the width is even, because ls_finish reads pairs of pixels
  RasterCells cells;
  float share, vignette;
  Vec3 gain;
  Backdrop<false> backdrop;

  LS_SHARED explicit LayerWriter(const ls_film_blend_args& args)
      : frame(args.target.pyramid.level[0]), width(frame.width + frame.width % 2),
        height(frame.height), cells(args.target.pyramid, args.target.light), share(args.share),
        vignette(args.vignette), gain(vec3(args.gain)), backdrop(args.backdrop) {}

  LS_SHARED void write(const Blended& pixel, int x, int y) const {
    Vec3 own = pixel.colour * gain;
    if (!ON_GPU || vignette != 0.0f) own = own * vignette_root(frame, vignette, x, y);
    cells.write<Accumulates>(x, y, backdrop.raster_of(own, pixel.transmittance), share);
  }

  // A run of pixels that no Gaussian touches, which are zero in a layer.
  LS_SHARED void write_empty(int left, int y, int count) const {
    for (int channel = 0; !Accumulates && channel < 4; channel++) {
      float* run = cells.at(channel, left, y);
      for (int x = 0; x < count; x++) run[x] = 0.0f;
    }
  }
};

} // namespace ls
