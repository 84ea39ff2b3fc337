// Describes a kernel's parameters, so that a launch can be checked. lightstudio/effects/backend.py
// reads the words.
#pragma once

namespace ls_entry {

enum { WHOLE = 1, REAL = 2, POINTER = 4, CONSTANT = 8, SIZE_SHIFT = 4, MOST_PARAMETERS = 255 };

template <int Bits> struct Has {
  static constexpr int bits = Bits;
};

template <class T, class = void> struct Kind : Has<0> {};
template <> struct Kind<float> : Has<REAL> {};
template <> struct Kind<double> : Has<REAL> {};
template <> struct Kind<int> : Has<WHOLE> {};
template <> struct Kind<unsigned> : Has<WHOLE> {};
template <> struct Kind<long long> : Has<WHOLE> {};
template <> struct Kind<unsigned long long> : Has<WHOLE> {};
template <> struct Kind<unsigned char> : Has<WHOLE> {};
template <class T> struct Kind<T, decltype(void(&T::x))> : Kind<decltype(T::x)> {};
template <class T> struct Kind<T*> : Has<POINTER | Kind<T>::bits> {};
template <class T> struct Kind<const T*> : Has<POINTER | CONSTANT | Kind<T>::bits> {};

struct Words {
  int of[MOST_PARAMETERS + 1]; // ends with a zero
};

template <class Kernel> struct Signature;
template <class... Parameters> struct Signature<void(Parameters...)> {
  static constexpr Words words = {
      {int(sizeof(Parameters)) << SIZE_SHIFT | Kind<Parameters>::bits...}};
};

} // namespace ls_entry

#define LS_EXPORT_SIGNATURE(kernel)                                                                \
  extern "C" {                                                                                     \
  __device__ ls_entry::Words ls_signature = ls_entry::Signature<decltype(kernel)>::words;          \
  }
