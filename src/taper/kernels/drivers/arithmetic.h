#pragma once

// Arithmetic that reads the same for floating point and for int64, where it wraps around as PyTorch's does.

#include <cstdint>
#include <limits>
#include <type_traits>

namespace taper::kernels {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <class T>
T plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
T multiplied(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
T negated(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
bool is_nan(T a) {
  return __builtin_isnan(static_cast<double>(a));
}

/// NaN wins, here and in `minimum`.
template <class T>
T maximum(T a, T b) {
  return a < b || is_nan(b) ? b : a;
}

template <class T>
T minimum(T a, T b) {
  return b < a || is_nan(b) ? b : a;
}

inline double sigmoid(double x) { return 1 / (1 + __builtin_exp(-x)); }

/// The order of sorting, in which NaN is the largest value.
template <class T>
bool sorts_below(T a, T b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

// The divisions need a divisor other than zero. They set -1 apart because the lowest integer over it traps.
inline int64_t truncated_quotient(int64_t a, int64_t b) { return b == -1 ? negated(a) : a / b; }
inline int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

inline int64_t floored_remainder(int64_t a, int64_t b) {
  const int64_t rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

inline int64_t floored_quotient(int64_t a, int64_t b) {
  return truncated_quotient(a, b) - (floored_remainder(a, b) != truncated_remainder(a, b) ? 1 : 0);
}

inline double floored_remainder(double a, double b) {
  const double rest = __builtin_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Python's `a // b`, which agrees with `floored_remainder` where `floor(a / b)` would not.
inline double floored_quotient(double a, double b) {
  if (b == 0) return a / b;
  const double rest = __builtin_fmod(a, b);
  const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return quotient == 0 ? __builtin_copysign(0.0, a / b) : __builtin_nearbyint(quotient);
}

}  // namespace taper::kernels
