#pragma once

#include "taper/cpu/simd/four.h"

// Functions of a Vec, or as templates also of a Four. The polynomials are minimax fits; the tests hold each function to
// its error bound.
namespace taper::cpu::TAPER_ISA {

/// c[0] + c[1] x + c[2] x^2 + ...
template <class V, int terms>
V polynomial(V x, const float (&c)[terms]) {
  V sum = splat(c[terms - 1]);
  TAPER_UNROLL for (int i = terms - 2; i >= 0; --i) sum = fma(sum, x, splat(c[i]));
  return sum;
}

/// Applies a function of the C library, for those too rare in networks to deserve a vector form.
template <class Function, class... Vecs>
Vec each_lane(Function function, Vecs... x) {
  Vec result{};
  for (int i = 0; i < lanes; ++i) result[i] = function(x[i]...);
  return result;
}

inline Vec abs(Vec x) { return reinterpret_cast<Vec>(reinterpret_cast<Bits>(x) & 0x7fffffffU); }

/// Unlike `max` and `min`, these give NaN if either is NaN.
inline Vec maximum(Vec a, Vec b) {
  return reinterpret_cast<Vec>(reinterpret_cast<Ints>(max(a, b)) | (a != a));  // NOLINT(misc-redundant-expression)
}
inline Vec minimum(Vec a, Vec b) {
  return reinterpret_cast<Vec>(reinterpret_cast<Ints>(min(a, b)) | (a != a));  // NOLINT(misc-redundant-expression)
}

constexpr float log2_e = 1.44269502F;

/// Adding this rounds a float to an integer n, and leaves the exponent field of 2^n in the lowest bits of the sum.
constexpr float rounding_bias = 0x1.8p23F + 127;

/// 2^n from n + rounding_bias, for n from -127, which gives 0, to 128, which gives infinity.
inline Vec power_of_two(Vec biased) { return reinterpret_cast<Vec>(reinterpret_cast<Bits>(biased) << 23); }

/// e^x = 2^n (1 + r * slope)
struct Exponential {
  Vec n_biased;
  Vec r;
  Vec slope;
};

inline Exponential split_exponential(Vec x) {
  static constexpr float slope[] = {1, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836652145F, 0.00138825283F};
  const Vec n_biased = fma(x, splat(log2_e), splat(rounding_bias));
  const Vec n = n_biased - rounding_bias;
  // ln 2 comes in two parts, the first so short that its product with n is exact.
  const Vec r = fma(n, splat(2.12194440e-4F), fma(n, splat(-0.693359375F), x));
  return {n_biased, r, polynomial(r, slope)};
}

/// Over the whole range, subnormal results included.
inline Vec exp(Vec x) {
  const Exponential e = split_exponential(clamp(x, splat(-105), splat(89)));
  const Vec n = e.n_biased - rounding_bias;
  const Vec half_biased = fma(n, splat(0.5F), splat(rounding_bias));
  const Vec rest_biased = n - (half_biased - rounding_bias) + rounding_bias;
  return fma(e.r, e.slope, splat(1)) * power_of_two(half_biased) * power_of_two(rest_biased);
}

/// e^x - 1 for x of at most 88.
inline Vec expm1_bounded(Vec x) {
  const Exponential e = split_exponential(max(splat(-88), x));
  const Vec scale = power_of_two(e.n_biased);
  return fma(e.r * e.slope, scale, scale - 1);
}

/// addend + 2^x for x from -127 to 128.
template <class V>
V exp2_plus(V x, float addend) {
  static constexpr float fraction[] = {1, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151672F, 0.0013264739F};
  const V n_biased = x + rounding_bias;
  return fma(polynomial(x - (n_biased - rounding_bias), fraction), each_part(power_of_two, n_biased), splat(addend));
}

/// e^x for x of at most 0. It is quicker than `exp`, but as accurate only where the result is not small.
template <class V>
V exp_of_negative(V x) {
  return exp2_plus(max(splat(-127), x * log2_e), 0);
}

/// 1 + e^-x, the denominator of the sigmoid.
template <class V>
V logistic_denominator(V x) {
  return exp2_plus(clamp(x * -log2_e, splat(-127), splat(128)), 1);
}

template <class V>
V sigmoid(V x) {
  return 1.0F / logistic_denominator(x);
}

template <class V>
V silu(V x) {
  return x / logistic_denominator(x);
}

inline Vec tanh(Vec x) {
  const Vec e = expm1_bounded(min(splat(20), x + x));
  return e / (e + 2);
}

template <class V>
V gelu(V x) {
  // The base-2 logarithm of the normal distribution's tail beyond |x|. The fit keeps falling for every larger |x|.
  static constexpr float log_tail[] = {-1,
                                       -1.151106F,
                                       -0.459198266F,
                                       -0.0525336303F,
                                       0.00712689431F,
                                       -0.000191729137F,
                                       -0.000161282005F,
                                       3.37350721e-05F,
                                       -2.33469882e-06F};
  const V tail = exp2_plus(max(splat(-127), polynomial(each_part(abs, x), log_tail)), 0);
  return each_part([](Vec y, Vec beyond) { return y * (y < 0 ? beyond : 1 - beyond); }, x, tail);
}

/// Uses (1 + tanh(u)) / 2 = sigmoid(2u).
template <class V>
V gelu_tanh(V x) {
  constexpr float twice_root = 1.59576912F;  // 2 sqrt(2 / pi)
  return x / logistic_denominator(x * fma(x * x, splat(twice_root * 0.044715F), splat(twice_root)));
}

inline Vec hardsigmoid(Vec x) { return clamp(x + 3, Vec{}, splat(6)) * (1.0F / 6); }

}  // namespace taper::cpu::TAPER_ISA
