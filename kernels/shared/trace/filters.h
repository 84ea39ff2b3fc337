// Blurs, dilations and erosions of the tracer's maps.
#pragma once
#include "../batch.h"
#include "maps.h"

namespace ls {

// A box blur along the rows. Each call slides a running sum over one stretch of one line.
struct BoxBlur {
  static constexpr int STRETCH = 32;
  const uint16_t* from;
  uint16_t* to;
  int length, radius;

  LS_SHARED void operator()(int line, int stretch) const {
    const uint16_t* source = from + line * length;
    int first = stretch * STRETCH, last = length - 1;
    uint32_t sum = 0, taps = uint32_t(2 * radius + 1);
    // Multiplying by this divides any such sum exactly, and is quicker.
    const uint64_t inverse = (uint64_t(1) << 40) / taps + 1;
    for (int i = first - radius; i < first + radius; i++) sum += source[clamp(i, 0, last)];
    for (int i = first; i < at_most(first + STRETCH, length); i++) {
      sum += source[at_most(i + radius, last)];
      to[line * length + i] = uint16_t((sum + taps / 2) * inverse >> 40);
      sum -= source[at_least(i - radius, 0)];
    }
  }
};

// The same down the columns, of which a batch takes several.
struct BoxBlurDown {
  static constexpr int STRETCH = BoxBlur::STRETCH;
  Maps maps;
  int from, to, radius;

  template <int N> LS_SHARED void run(int first, int count, int stretch) const {
    const uint32_t taps = uint32_t(2 * radius + 1);
    uint32_t sum[N];
    uint16_t spare[N], out[N];
    auto row = [&](int y) LS_INLINE {
      return run_at<N>(maps.plane(from) + clamp(y, 0, maps.height - 1) * maps.width, maps.width,
                       first, spare);
    };
    auto add = [&](int y, uint32_t sign) LS_INLINE {
      const uint16_t* cells = row(y);
      LS_EACH_LANE(i) sum[i] += sign * cells[i];
    };
    const int top = stretch * STRETCH;
    each_lane<N>([&](int i) { sum[i] = taps / 2; });
    for (int y = top - radius; y < top + radius; y++) add(y, 1);
    for (int y = top; y < at_most(top + STRETCH, maps.height); y++) {
      add(y + radius, 1);
      // A float holds these sums exactly, and their quotient never rounds up to a whole number.
      each_lane<N>(
          [&](int i) { out[i] = uint16_t(int32_t(float(int32_t(sum[i])) / float(taps))); });
      write_run<N>(maps.plane(to) + y * maps.width + first, count, out);
      add(y - radius, ~0u);
    }
  }
};

// `from` and `to` may be the same map. `down` is under 64.
template <class Device>
void box_blur(Device& device, Maps maps, int from, int to, int across, int down) {
  uint16_t* between = maps.plane(LS_MAP_BLURRING);
  device.each(maps.height, ceil_div(maps.width, BoxBlur::STRETCH),
              BoxBlur{maps.plane(from), between, maps.width, across});
  device.each_batch(maps.width, ceil_div(maps.height, BoxBlur::STRETCH),
                    BoxBlurDown{maps, LS_MAP_BLURRING, to, down});
}

template <class Device> void soft_blur(Device& device, Maps maps, int from, int to, int radius) {
  box_blur(device, maps, from, to, radius, radius);
  box_blur(device, maps, to, to, radius, radius);
}

// The greatest, or the least, of some evenly spaced cells along one axis.
struct RankFilter {
  Maps maps;
  int from, to, across, down, taps;
  uint32_t flip; // all ones for the least

  template <int N> LS_SHARED void run(int first, int count, int y) const {
    uint16_t most[N] = {}, spare[N];
    for (int tap = -taps; tap <= taps; tap++) {
      const uint16_t* row =
          maps.plane(from) + clamp(y + tap * down, 0, maps.height - 1) * maps.width;
      const uint16_t* cells = run_at<N>(row, maps.width, first + tap * across, spare);
      LS_EACH_LANE(i) most[i] = at_least(most[i], uint16_t(flip ^ cells[i]));
    }
    uint16_t* row = maps.plane(to) + y * maps.width + first;
    for (int i = 0; i < at_most(count, N); i++) row[i] = uint16_t(flip ^ most[i]);
  }
};

template <class Device>
void dilate(Device& device, Maps maps, int from, int to, int taps, int stride = 1,
            uint32_t flip = 0) {
  device.each_batch(maps.width, maps.height,
                    RankFilter{maps, from, LS_MAP_BLURRING, stride, 0, taps, flip});
  device.each_batch(maps.width, maps.height,
                    RankFilter{maps, LS_MAP_BLURRING, to, 0, stride, taps, flip});
}

template <class Device> void erode(Device& device, Maps maps, int from, int to, int taps) {
  dilate(device, maps, from, to, taps, 1, 0xffff);
}

} // namespace ls
