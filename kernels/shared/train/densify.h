// Pruning and splitting, as two sorts. The first ranks the Gaussians by score, with the faint ones
// last. The new Gaussians are then numbered: one for each that is kept, in that order, and then a
// second half for each of the best. The second sort puts those in Morton order.
#pragma once
#include "../gaussians/project.h"

namespace ls {

constexpr uint32_t DROPPED = 0xffffffffu; // as a rank
constexpr float FAINTEST_KEPT = 0.01f;
// A half's offset in deviations, the logarithms of its sizes, and its share of the opacity.
constexpr float HALF_OFFSET = 0.9f, HALF_LENGTH = -0.45f, HALF_WIDTH = -0.08f, HALF_OPACITY = 0.65f;
constexpr float HALF_VARIANCE = 0.15f; // of Adam's, since a half covers fewer pixels

struct Densification {
  ls_densify_args args;

  LS_SHARED uint64_t* ranks() const { return args.keys; }
  LS_SHARED uint64_t* places() const { return args.keys + args.new_count; }
  LS_SHARED uint64_t* spare() const { return args.keys + 2 * size_t(args.new_count); }

  LS_SHARED float old(int plane, int index) const {
    return args.state[size_t(plane) * size_t(args.count) + size_t(index)];
  }

  LS_SHARED Vec3 old_three(int plane, int index) const {
    return {old(plane, index), old(plane + 1, index), old(plane + 2, index)};
  }

  struct Origin {
    int index;
    float side; // -1 or 1 for a half, and 0 for a whole Gaussian
  };

  LS_SHARED Origin origin_of(int number) const {
    // Each is split at most once, so some faint ones may have to stay.
    int kept = args.new_count / 2, end = args.count;
    while (kept < end) {
      const int middle = (kept + end) / 2;
      ranks()[middle] >> 32 == DROPPED ? end = middle : kept = middle + 1;
    }
    if (number >= kept) return {int(uint32_t(ranks()[number - kept])), 1.0f};
    return {int(uint32_t(ranks()[number])), number < args.new_count - kept ? -1.0f : 0.0f};
  }
};

struct RankByScore : Densification {
  LS_SHARED void operator()(int index) const {
    const float opacity = 1.0f / inverse_opacity(old(LS_OPACITY, index));
    const float pull =
        old(LS_STATE_SCORE, index) / sqrtf(at_least(old(LS_STATE_VIEWS, index), 1.0f));
    // This draws without replacement, with chances in proportion to the squares of the pulls.
    const float luck = 1.0e-9f - log2_near(uniform(random_word(args.seed, uint32_t(index), 0)));
    const float score = (pull + 1.0e-12f) / sqrtf(luck);
    const uint32_t rank = opacity < FAINTEST_KEPT ? DROPPED : 0x7fffffffu - bits_of(score);
    ranks()[index] = uint64_t(rank) << 32 | uint32_t(index);
  }
};

struct OrderByPlace : Densification {
  LS_SHARED void operator()(int number) const {
    const Vec3 place =
        (old_three(LS_CENTRE, origin_of(number).index) - vec3(args.centre)) * (1.0f / args.radius);
    places()[number] = uint64_t(spread(place.x) | spread(place.y) << 1 | spread(place.z) << 2)
                           << 32 |
                       uint32_t(number);
  }

private:
  // Contracts a coordinate into ten bits, and puts two zeros after each of them.
  static LS_SHARED uint32_t spread(float coordinate) {
    uint32_t bits =
        uint32_t(round_within(512.0f + 512.0f * coordinate / (1.0f + fabsf(coordinate)), 1023.0f));
    bits = (bits | bits << 16) & 0x030000ffu;
    bits = (bits | bits << 8) & 0x0300f00fu;
    bits = (bits | bits << 4) & 0x030c30c3u;
    return (bits | bits << 2) & 0x09249249u;
  }
};

struct GatherGaussians : Densification {
  LS_SHARED void operator()(int index) const {
    const auto [from, side] = origin_of(int(uint32_t(places()[index])));
    auto fresh = [&](int plane) -> float& {
      return args.new_state[size_t(plane) * size_t(args.new_count) + size_t(index)];
    };
    for (int plane = 0; plane < LS_STATE_SCORE; plane++) fresh(plane) = old(plane, from);
    fresh(LS_STATE_SCORE) = fresh(LS_STATE_VIEWS) = 0.0f;
    if (side == 0.0f) return;

    // The halves lie side by side along the longest axis.
    const Vec3 logs = old_three(LS_SCALE, from), q = old_three(LS_ROTATION + 1, from);
    const float longest = largest(logs), w = old(LS_ROTATION, from);
    const int axis = logs.x == longest ? 0 : logs.y == longest ? 1 : 2;
    const Vec3 along{float(axis == 0), float(axis == 1), float(axis == 2)};
    const Vec3 offset = rotate_inverse(-w, q, 2.0f / at_least(w * w + dot(q, q), 1.0e-30f), along) *
                        (side * HALF_OFFSET * exp2_near(LOG2_E * longest));
    fresh(LS_CENTRE) += offset.x, fresh(LS_CENTRE + 1) += offset.y,
        fresh(LS_CENTRE + 2) += offset.z;
    for (int i = 0; i < 3; i++) fresh(LS_SCALE + i) += i == axis ? HALF_LENGTH : HALF_WIDTH;
    const float opacity = HALF_OPACITY / inverse_opacity(old(LS_OPACITY, from));
    fresh(LS_OPACITY) = log2_near(opacity / (1.0f - opacity)) * (1.0f / LOG2_E);
    for (int plane = LS_STATE_MOMENTUM; plane < LS_STATE_VARIANCE; plane++) fresh(plane) = 0.0f;
    for (int plane = LS_STATE_VARIANCE; plane < LS_STATE_SCORE; plane++)
      fresh(plane) *= HALF_VARIANCE;
  }
};

template <class Device> void densify(Device& device, const ls_densify_args& args) {
  const Densification all{args};
  device.each(args.count, RankByScore{all});
  device.sort({all.ranks(), all.spare(), args.count});
  device.each(args.new_count, OrderByPlace{all});
  device.sort({all.places(), all.spare(), args.new_count});
  device.each(args.new_count, GatherGaussians{all});
}

} // namespace ls
