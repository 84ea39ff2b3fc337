// From the pyramid's levels to one picture, as far as level 1: the last doubling is fused into
// whatever reads the layer. Bloom uses the same pass: all light is
// downsampled through the levels, and a share of each level is upsampled along with the wide
// points. Values are light per cell, so each step keeps the total.
#pragma once
#include "../points/stamp.h"

namespace ls {

// The channels that are collapsed. A raster has level 0 alone.
LS_SHARED int channels_of(const ls_layer& layer) {
  if (layer.style == LS_STYLE_RASTER || layer.is_collapsed) return 0;
  if (layer.style == LS_STYLE_MASK) return 1;
  return layer.style == LS_STYLE_PHOTO ? CHANNELS<LS_STYLE_PHOTO> : CHANNELS<LS_STYLE_LIGHT>;
}

// The top left corner of a level's padding.
LS_SHARED int first_cell(const ls_level& level) { return cell_at(level, -LS_PAD, -LS_PAD); }

// One channel of a layer. Each is collapsed on its own.
struct Plane {
  const ls_pyramid& pyramid;
  const ls_layer& layer;
  float *lights, *glows;
  int first_glow; // the cell that it starts at

  LS_SHARED Plane(const ls_pyramid& pyramid, const ls_layer& layer, int channel)
      : pyramid(pyramid), layer(layer), lights(layer.light + channel * pyramid.cells),
        first_glow(first_cell(pyramid.level[1])) {
    glows = layer.glow + (layer.widest_bloom ? channel * (pyramid.cells - first_glow) : 0);
  }

  // Both give cell (0, 0) of a level.
  LS_SHARED float* light(int l) const { return lights + pyramid.level[l].origin; }
  LS_SHARED float* glow(int l) const { return glows + (pyramid.level[l].origin - first_glow); }
};

// The last level that has any.
LS_SHARED int last_glow(const Plane& plane) {
  return at_most(plane.pyramid.levels - 2, plane.layer.widest_bloom);
}

// Two cells of a row, from an even x.
struct Pair {
  float left, right;
};

// Assuming alignment lets a GPU move both at once, but stops GCC from vectorising.
template <class T> LS_SHARED T* even(T* cell) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__builtin_assume_aligned(cell, sizeof(Pair)));
#else
  return cell;
#endif
}

LS_SHARED Pair pair_at(const float* cell) { return {even(cell)[0], even(cell)[1]}; }

LS_SHARED void put_pair(float* cell, Pair pair) {
  even(cell)[0] = pair.left;
  even(cell)[1] = pair.right;
}

// Four times the light that a coarser cell gets from four in a line.
LS_SHARED float halved(float before, float first, float second, float after) {
  return before + after + 3.0f * (first + second);
}

LS_SHARED float halve_row(const float* at) {
  Pair middle = pair_at(at);
  return halved(at[-1], middle.left, middle.right, at[2]);
}

// From four finer rows that are halved already.
LS_SHARED float downsampled(float own, const float* rows) {
  return own + halved(rows[0], rows[1], rows[2], rows[3]) * (1.0f / 16.0f);
}

// A level's own light plus all finer light, over the level and one cell around it. It works on two
// rows at a time, which share two of their four finer rows.
struct Downsample {
  const float *finer, *own;
  float* glow;
  int finer_stride, stride, rows;
  int width, height;

  static bool is_needed(const Plane& plane, int l) { return l <= plane.layer.widest_bloom; }

  static LS_SHARED Downsample to(const Plane& plane, int l) {
    const ls_level &finer = plane.pyramid.level[l - 1], &level = plane.pyramid.level[l];
    return {l == 1 ? plane.light(0) : plane.glow(l - 1),
            plane.light(l),
            plane.glow(l),
            finer.stride,
            level.stride,
            level.height,
            level.width + 2,
            (level.height + 3) / 2};
  }

  LS_SHARED void operator()(int column, int step) const {
    int y = 2 * step - 1, cell = y * stride + column - 1;
    float halves[6];
    LS_UNROLL
    for (int i = 0; i < 6; i++)
      halves[i] = halve_row(finer + ((2 * y - 1 + i) * finer_stride + 2 * column - 2));
    float upper = downsampled(own[cell], halves),
          lower = downsampled(own[cell + stride], halves + 2);
    glow[cell] = upper;
    glow[cell + stride] = y < rows ? lower : 0.0f;
  }
};

// The light that a pair of cells gets from the coarser level's two nearest rows.
LS_SHARED Pair upsampled(const float* near, const float* far) {
  float middle = 3.0f * (3.0f * near[0] + far[0]);
  return {(middle + (3.0f * near[-1] + far[-1])) * (1.0f / 64.0f),
          (middle + (3.0f * near[1] + far[1])) * (1.0f / 64.0f)};
}

LS_SHARED Pair with_own_light(Pair above, float keep, Pair own, float bloom, Pair halo) {
  return {above.left + keep * own.left + bloom * halo.left,
          above.right + keep * own.right + bloom * halo.right};
}

// Works on squares of four cells, from two left of the level and one above it, since those lie
// between the same two coarser rows.
struct Upsample {
  const float *coarser, *glow;
  float* light;
  int coarser_stride, stride;
  int width, height;
  float keep, bloom;

  static bool is_needed(const Plane&, int) { return true; }

  static LS_SHARED Upsample to(const Plane& plane, int l) {
    const ls_level &level = plane.pyramid.level[l], &coarser = plane.pyramid.level[l + 1];
    // With no bloom, any finite values will do for the glow.
    return {plane.light(l + 1),
            plane.layer.bloom[l] != 0.0f && l <= plane.layer.widest_bloom ? plane.glow(l)
                                                                          : plane.light(l),
            plane.light(l),
            coarser.stride,
            level.stride,
            coarser.width + 2,
            (level.height + 3) / 2,
            plane.layer.keep[l],
            plane.layer.bloom[l]};
  }

  LS_SHARED Pair summed(Pair above, int cell) const {
    return with_own_light(above, keep, pair_at(light + cell), bloom, pair_at(glow + cell));
  }

  LS_SHARED void operator()(int column, int step) const {
    int cell = (2 * step - 1) * stride + 2 * column - 2;
    const float* below = coarser + (step * coarser_stride + column - 1);
    Pair upper = summed(upsampled(below - coarser_stride, below), cell);
    Pair lower = summed(upsampled(below, below - coarser_stride), cell + stride);
    put_pair(light + cell, upper);
    put_pair(light + cell + stride, lower);
  }
};

// The planes of both layers, which are collapsed side by side.
LS_SHARED int count_planes(const ls_layers& layers) {
  return channels_of(layers.layer[0]) + (layers.count > 1 ? channels_of(layers.layer[1]) : 0);
}

LS_SHARED Plane plane_of(const ls_layers& layers, int index) {
  int first = channels_of(layers.layer[0]);
  return {layers.pyramid, layers.layer[index >= first], index >= first ? index - first : index};
}

} // namespace ls
