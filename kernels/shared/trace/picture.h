// Reading a picture, its mask and its depth between their pixels. u and v run from 0 to 1.
#pragma once
#include "../../lightstudio.h"
#include "../colour.h"

namespace ls {

// The product is exact in double, so a point never rounds into the next pixel.
LS_SHARED int pixel_under(float u, int size) {
  return at_most(int(double(saturate(u)) * size), size - 1);
}

LS_SHARED int64_t pixel_index(const ls_picture& picture, int x, int y) {
  return int64_t(clamp(y, 0, picture.height - 1)) * picture.width + clamp(x, 0, picture.width - 1);
}

LS_SHARED int32_t mask_at(const ls_picture& picture, float u, float v) {
  if (!picture.mask) return 255;
  return picture
      .mask[pixel_index(picture, pixel_under(u, picture.width), pixel_under(v, picture.height))];
}

// The colours of a picture's 8-bit pixels.
struct EightBit {
  const ls_picture& picture;

  LS_SHARED Vec3 levels(int x, int y) const {
    const uint8_t* rgb = picture.rgb + 3 * pixel_index(picture, x, y);
    return {float(rgb[0]), float(rgb[1]), float(rgb[2])};
  }

  LS_SHARED Vec3 light(int x, int y) const {
    const uint8_t* rgb = picture.rgb + 3 * pixel_index(picture, x, y);
    return {picture.decode[rgb[0]], picture.decode[rgb[1]], picture.decode[rgb[2]]};
  }
};

LS_SHARED int pixels_per_point(const ls_picture& picture) {
  return floor_int(sqrtf(float(picture.width) * float(picture.height) / float(LS_MAX_POINTS)));
}

// The mean, in linear light, of the unmasked pixels in a square around a place.
template <class Colours>
LS_SHARED Vec3 mean_light(const Colours& colours, float x, float y, int side) {
  const ls_picture& picture = colours.picture;
  int left = floor_int(x - 0.5f * float(side - 1)), top = floor_int(y - 0.5f * float(side - 1));
  Vec3 sum = grey(0.0f);
  float total = 1.0e-9f;
  for (int row = top; row < top + side; row++) {
    for (int column = left; column < left + side; column++) {
      float share = picture.mask ? float(picture.mask[pixel_index(picture, column, row)]) : 1.0f;
      sum = sum + colours.light(column, row) * share;
      total += share;
    }
  }
  return {sum.x / total, sum.y / total, sum.z / total};
}

// Keys's cubic with a = -3/4: a little sharper than neutral, as splatting softens it again.
LS_SHARED float cubic_weight(float offset) {
  float d = fabsf(offset);
  return d < 1.0f ? (1.25f * d - 2.25f) * d * d + 1.0f
                  : ((-0.75f * d + 3.75f) * d - 6.0f) * d + 3.0f;
}

// Interpolates sRGB levels into `sum`. Returns false if a masked pixel would bleed in.
template <class Colours>
LS_SHARED bool interpolate(const Colours& colours, float x, float y, Vec3& sum) {
  const ls_picture& picture = colours.picture;
  int left = floor_int(x - 1.5f), top = floor_int(y - 1.5f);
  float across[4];
  for (int column = 0; column < 4; column++)
    across[column] = cubic_weight(float(left + column) + 0.5f - x);
  sum = grey(0.0f);
  for (int row = top; row < top + 4; row++) {
    float down = cubic_weight(float(row) + 0.5f - y);
    for (int column = 0; column < 4; column++) {
      if (picture.mask && !picture.mask[pixel_index(picture, left + column, row)]) return false;
      sum = sum + colours.levels(left + column, row) * (across[column] * down);
    }
  }
  return true;
}

// sRGB levels, not yet rounded or bounded. Colours under the mask never bleed in.
LS_SHARED Vec3 levels_at(const ls_picture& picture, float u, float v) {
  float x = u * float(picture.width), y = v * float(picture.height);
  int side = pixels_per_point(picture);
  Vec3 levels;
  if (side <= 1 && interpolate(EightBit{picture}, x, y, levels)) return levels;
  Vec3 mean = mean_light(EightBit{picture}, x, y, at_least(side, 2));
  return {srgb_level(mean.x), srgb_level(mean.y), srgb_level(mean.z)};
}

// The sRGB curve both ways, up to white. The polynomials in colour.h are too coarse for 16 bits.
LS_SHARED float deep_level(float light) {
  if (light >= 1.0f) return 255.0f;
  if (light < 0.0031308f) return light * (12.92f * 255.0f);
  return (1.055f * 255.0f) * exp2_near(log2_near(light) * (1.0f / 2.4f)) - 0.055f * 255.0f;
}

LS_SHARED float deep_light(float level) {
  if (level >= 255.0f) return 1.0f;
  if (level < 0.04045f * 255.0f) return at_least(level, 0.0f) * (1.0f / (12.92f * 255.0f));
  return exp2_near(2.4f * log2_near((level + 0.055f * 255.0f) * (1.0f / (1.055f * 255.0f))));
}

// To save memory, a large picture's `linear` holds the means of square cells of this many pixels.
LS_SHARED int cell_side(const ls_picture& picture) {
  int64_t area = int64_t(picture.width) * picture.height / (4 * LS_MAX_POINTS);
  int side = 1;
  while ((side + 1) * (side + 1) <= area) side++;
  return side;
}

// The colours of a picture of over 8 bits.
struct Deep {
  const ls_picture& picture;
  int cell;

  LS_SHARED Vec3 light(int x, int y) const {
    int column = clamp(x, 0, picture.width - 1) / cell,
        row = clamp(y, 0, picture.height - 1) / cell;
    return vec3(picture.linear + 3 * (int64_t(row) * ceil_div(picture.width, cell) + column));
  }

  LS_SHARED Vec3 levels(int x, int y) const {
    Vec3 rgb = light(x, y);
    return {deep_level(rgb.x), deep_level(rgb.y), deep_level(rgb.z)};
  }

  LS_SHARED Vec3 above_white(int x, int y) const {
    Vec3 rgb = light(x, y) - grey(1.0f);
    return {at_least(rgb.x, 0.0f), at_least(rgb.y, 0.0f), at_least(rgb.z, 0.0f)};
  }
};

// Up to white this filters as levels_at does. Light above white is interpolated bilinearly, since
// the cubic would draw a dark ring around a highlight.
LS_SHARED Vec3 deep_light_at(const ls_picture& picture, float u, float v) {
  float x = u * float(picture.width), y = v * float(picture.height);
  int side = pixels_per_point(picture);
  Deep colours{picture, cell_side(picture)};
  Vec3 levels;
  if (side > 1 || !interpolate(colours, x, y, levels))
    return mean_light(colours, x, y, at_least(side, 2));
  Vec3 sum = {deep_light(levels.x), deep_light(levels.y), deep_light(levels.z)};
  int left = floor_int(x - 0.5f), top = floor_int(y - 0.5f);
  float across = x - 0.5f - float(left), down = y - 0.5f - float(top);
  for (int corner = 0; corner < 4; corner++) {
    float share = (corner % 2 ? across : 1.0f - across) * (corner / 2 ? down : 1.0f - down);
    sum = sum + colours.above_white(left + corner % 2, top + corner / 2) * share;
  }
  return sum;
}

// An 8-bit picture's colours are rounded, so that a traced file holds them exactly.
LS_SHARED Vec3 decoded(const ls_picture& picture, Vec3 levels) {
  return {picture.decode[round_within(levels.x, 255.0f)],
          picture.decode[round_within(levels.y, 255.0f)],
          picture.decode[round_within(levels.z, 255.0f)]};
}

LS_SHARED Vec3 as_stored(const ls_picture& picture, Vec3 light) {
  return picture.linear
             ? light
             : decoded(picture, {srgb_level(light.x), srgb_level(light.y), srgb_level(light.z)});
}

// A point's colour, in linear light.
LS_SHARED Vec3 colour_at(const ls_picture& picture, float u, float v) {
  return picture.linear ? deep_light_at(picture, u, v) : decoded(picture, levels_at(picture, u, v));
}

// A 16-bit map, read as 0 to 1.
struct Map {
  const uint16_t* cells;
  int width, height;

  LS_SHARED float at(int x, int y) const {
    return float(cells[int64_t(clamp(y, 0, height - 1)) * width + clamp(x, 0, width - 1)]) *
           (1.0f / 65535.0f);
  }
};

struct Corners {
  float value[4], blended;
};

LS_SHARED Corners corners_at(const Map& map, float u, float v) {
  float x = u * float(map.width) - 0.5f, y = v * float(map.height) - 0.5f;
  int left = floor_int(x), top = floor_int(y);
  Corners corners;
  LS_UNROLL
  for (int corner = 0; corner < 4; corner++)
    corners.value[corner] = map.at(left + corner % 2, top + corner / 2);
  corners.blended = mix(mix(corners.value[0], corners.value[1], x - float(left)),
                        mix(corners.value[2], corners.value[3], x - float(left)), y - float(top));
  return corners;
}

} // namespace ls
