// Makes GCC clamp with min and max instructions. Where it can see that a bound is constant, it
// compares and blends instead, in up to three times as many. Include this before the shared maths.
#pragma once

#if defined(__x86_64__) && !defined(__clang__)
namespace ls {

extern const float UNSEEN_ZERO __attribute__((visibility("hidden"))); // defined in bounds.cpp

// A constant value is left to be folded.
inline __attribute__((always_inline)) float unseen(float bound, float value) {
  return __builtin_constant_p(bound) && !__builtin_constant_p(value) ? bound - UNSEEN_ZERO : bound;
}

// They overload the templates in shared/exact.h, and give the same bits.
inline __attribute__((always_inline)) float at_least(float value, float bound) {
  bound = unseen(bound, value);
  return value > bound ? value : bound;
}

inline __attribute__((always_inline)) float at_most(float value, float bound) {
  bound = unseen(bound, value);
  return value < bound ? value : bound;
}

} // namespace ls
#endif
