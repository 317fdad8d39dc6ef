#pragma once

#include "taper/cpu/simd/vector.h"

namespace taper::cpu::TAPER_ISA {

/// Four vectors that take each step together. A polynomial is one long chain of steps, and a processor does not look
/// far enough ahead to overlap such chains by itself.
struct Four {
  Vec parts[4];

  Four(Vec a, Vec b, Vec c, Vec d) : parts{a, b, c, d} {}
  Four(Vec x) : Four(x, x, x, x) {}
  Four(float x) : Four(splat(x)) {}
};

/// From `part(i)` for each of the four.
template <class Make>
[[gnu::always_inline]] inline Four four_of(Make part) {
  return {part(0), part(1), part(2), part(3)};
}

/// Applies a function of vectors to each part.
template <class Function, class... Fours>
[[gnu::always_inline]] inline Four each_part(Function function, const Fours&... x) {
  return four_of([&](int i) { return function(x.parts[i]...); });
}

inline Four operator+(Four a, Four b) {
  return each_part([](Vec x, Vec y) { return x + y; }, a, b);
}
inline Four operator-(Four a, Four b) {
  return each_part([](Vec x, Vec y) { return x - y; }, a, b);
}
inline Four operator*(Four a, Four b) {
  return each_part([](Vec x, Vec y) { return x * y; }, a, b);
}
inline Four operator/(Four a, Four b) {
  return each_part([](Vec x, Vec y) { return x / y; }, a, b);
}
inline Four min(Four a, Four b) {
  return each_part([](Vec x, Vec y) { return min(x, y); }, a, b);
}
inline Four max(Four a, Four b) {
  return each_part([](Vec x, Vec y) { return max(x, y); }, a, b);
}
inline Four clamp(Four x, Four low, Four high) { return min(high, max(low, x)); }
inline Four fma(Four a, Four b, Four c) {
  return each_part([](Vec x, Vec y, Vec z) { return fma(x, y, z); }, a, b, c);
}

/// So that a formula can serve both types.
template <class Function, class... Vecs>
[[gnu::always_inline]] inline Vec each_part(Function function, const Vec& first, const Vecs&... rest) {
  return function(first, rest...);
}

}  // namespace taper::cpu::TAPER_ISA
