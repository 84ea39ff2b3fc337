// Alpha blending of one pixel: Gaussians from front to back, in their stored sRGB. A pixel stops by
// its own transmittance alone, so the sizes of bins and batches cannot change its bits.
#pragma once
#include "ellipse.h"

namespace ls {

constexpr float MIN_TRANSMITTANCE = 1.0e-4f; // a pixel with no more than this is finished

struct Blended {
  Vec3 colour;
  float transmittance;
};

// Returns the Gaussian's weight in the pixel.
LS_SHARED float blend_behind(Blended& pixel, float alpha, Vec3 colour) {
  float weight = alpha * (pixel.transmittance > MIN_TRANSMITTANCE ? pixel.transmittance : 0.0f);
  pixel = {pixel.colour + colour * weight, pixel.transmittance - weight};
  return weight;
}

// A pixel of the backward pass, which also goes from front to back. `behind` is the loss's gradient
// times the colour that is still to come, the background's included.
struct Unblended {
  float transmittance, behind;
};

struct BlendGradient {
  float weight;    // the gradient by the Gaussian's colour is this times the pixel's
  float log_alpha; // by the logarithm of its alpha
};

// More alpha puts more of its own colour in the pixel, in place of the mean colour behind it.
LS_SHARED BlendGradient blend_backward(Unblended& pixel, Vec3 gradient, float alpha, Vec3 colour) {
  float reaching = pixel.transmittance > MIN_TRANSMITTANCE ? pixel.transmittance : 0.0f;
  float weight = alpha * reaching, own = dot(gradient, colour);
  pixel = {pixel.transmittance - weight, pixel.behind - weight * own};
  float by_alpha = reaching * (own - pixel.behind * (1.0f / pixel.transmittance));
  return {weight, by_alpha * alpha_slope(alpha)};
}

// Stores the pixels of ls_blend. The devices' loops are templates over a writer like this one.
struct ImageWriter {
  float* image;
  int width, height;

  LS_SHARED explicit ImageWriter(const ls_blend_args& args)
      : image(args.image), width(args.bins.width), height(args.bins.height) {}

  LS_SHARED void write(const Blended& pixel, int x, int y) const {
    const float values[] = {pixel.colour.x, pixel.colour.y, pixel.colour.z, pixel.transmittance};
    LS_UNROLL
    for (int channel = 0; channel < 4; channel++)
      image[(channel * height + y) * width + x] = values[channel];
  }

  // A run of pixels that no Gaussian touches.
  LS_SHARED void write_empty(int left, int y, int count) const {
    for (int x = left; x < left + count; x++) write({grey(0.0f), 1.0f}, x, y);
  }
};

// What a Gaussian adds to one pixel, in fixed point, so that it can be summed in any order.
struct Importance {
  static constexpr float WEIGHT_STEPS = LS_WEIGHT_STEPS, ERROR_STEPS = LS_ERROR_STEPS,
                         MAX_ERROR = 4.0f;
  uint32_t weight, error;
};

// The error is the squared change in the finished pixel, alpha included, without this Gaussian.
LS_SHARED Importance importance_of(float weight, Vec3 colour, const Blended& so_far,
                                   const Blended& finished) {
  using I = Importance;
  float inverse = 1.0f / at_least(so_far.transmittance, MIN_TRANSMITTANCE);
  Vec3 change = colour - (finished.colour - so_far.colour) * inverse;
  float error = square(weight) * (dot(change, change) + square(finished.transmittance * inverse));
  // The weight is rounded up, because the devices skip the error where it is zero.
  return {uint32_t(round_within(weight * I::WEIGHT_STEPS + 0.49f, I::WEIGHT_STEPS)),
          uint32_t(round_within(error * I::ERROR_STEPS, I::MAX_ERROR * I::ERROR_STEPS))};
}

} // namespace ls
