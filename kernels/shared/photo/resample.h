// From a picture to a texture of the size that the frame needs, one axis at a time.
#pragma once
#include "texture.h"

namespace ls {

// One of `count` texels that stand for `length` others. Equal lengths give an exact copy.
template <class Read>
LS_SHARED uint64_t resampled(int index, int count, int length, float sharpness, const Read& read) {
  index = clamp(index, 0, count - 1); // the padding repeats the border
  if (count == length) return texel_of(read(index));
  float scale = float(length) / float(count), centre = (float(index) + 0.5f) * scale - 0.5f;
  float total = 0.0f;
  Lanes sum{};
  for (int at = floor_int(centre - 2.0f * scale) + 1; float(at) < centre + 2.0f * scale; at++) {
    float offset = fabsf(float(at) - centre) / scale;
    float weight = offset < 1.0f ? Cubic(offset, sharpness).weight[1]
                                 : Cubic(offset - 1.0f, sharpness).weight[0];
    sum = sum + read(clamp(at, 0, length - 1)) * weight;
    total += weight;
  }
  return texel_of(sum * (1.0f / total));
}

struct ResampleRows {
  ls_resample_rows_args args;

  struct Row {
    const ls_resample_rows_args& args;
    int y;

    LS_SHARED Lanes operator()(int x) const {
      const ls_picture& picture = args.picture;
      int64_t at = int64_t(y) * picture.width + x;
      const uint8_t* rgb = picture.rgb + 3 * at;
      Vec3 light = picture.linear ? vec3(picture.linear + 3 * at)
                                  : Vec3{picture.decode[rgb[0]], picture.decode[rgb[1]],
                                         picture.decode[rgb[2]]};
      return Texture(args.target)
          .encoded(light, picture.mask ? float(picture.mask[at]) / 255.0f : 1.0f);
    }
  };

  LS_SHARED void operator()(int column, int y) const {
    const Texture target = args.target;
    int x = column - LS_TEXTURE_PAD;
    *target.at(x, args.top + y) =
        resampled(x, target.width, args.picture.width, target.sharpness(), Row{args, y});
  }
};

struct ResampleColumns {
  Texture source, target;

  struct Column {
    const Texture& source;
    int x;

    LS_SHARED Lanes operator()(int y) const { return lanes_of(source.at(x, y)); }
  };

  LS_SHARED void operator()(int column, int row) const {
    int x = column - LS_TEXTURE_PAD, y = row - LS_TEXTURE_PAD;
    *target.at(x, y) =
        resampled(y, target.height, source.height, target.sharpness(), Column{source, x});
  }
};

template <class Device> void run_resample_rows(Device& device, const ls_resample_rows_args& args) {
  device.each(Texture(args.target).stride(), args.picture.height, ResampleRows{args});
}

template <class Device>
void run_resample_columns(Device& device, const ls_resample_columns_args& args) {
  device.each(Texture(args.target).stride(), args.target.height + 2 * LS_TEXTURE_PAD,
              ResampleColumns{args.source, args.target});
}

} // namespace ls
