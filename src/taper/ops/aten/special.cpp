// The error, gamma and modified Bessel functions, from their series in float64.

#include <cmath>
#include <numbers>

#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

/// Beyond this, `1 - erf(x)` has lost too many digits and the continued fraction converges quickly.
constexpr double tail_start = 3;

/// `exp(x * x) * erfc(x)`
Value erfcx(Value x) {
  Value fraction = x;
  for (int term = 24; term > 0; --term) fraction = x + (term / 2.0) / fraction;
  return choose(x > tail_start, inv_sqrtpi / fraction, exp({x * x}) * (1 - erf({x})));
}

Value erfc(Value x) { return choose(x > tail_start, erfcx(x) * exp({-x * x}), 1 - erf({x})); }
/// In the tensor's own precision, as PyTorch has it, so the far left tail cancels to 0.
Value normal_cdf(Value x) { return (1 + erf({x * (1 / sqrt2)})) / 2; }

Value log_normal_cdf(Value x) {
  const Value t = x / sqrt2;
  return choose(x < -1, log({erfcx(-t) / 2}) - t * t, log1p({erfc(t) / -2}));
}

/// For q in [0, 1]: Newton's method on log(erfc(z)), which is concave, so it closes in from above.
Value inverse_erfc(Value q) {
  const Value target = log({q});
  Value z = sqrt({-target});
  for (int step = 0; step < 5; ++step) {
    const Value scaled_tail = erfcx(z);
    z = z + (log({scaled_tail}) - z * z - target) * scaled_tail / (2 * inv_sqrtpi);
  }
  return choose(equal(q, 0), HUGE_VAL, z);
}

Value inverse_erf(Value y) {
  return choose(abs({y}) < 1e-6, y / (2 * inv_sqrtpi), sign({y}) * inverse_erfc(1 - abs({y})));
}
Value normal_quantile(Value p) { return sign({p - 0.5}) * inverse_erfc(minimum({p, 1 - p}) * 2) * sqrt2; }

/// The asymptotic series need a large argument: the recurrence moves it up by this much.
constexpr int shift = 12;

/// The sum of `function(x + k)` for k below `count`.
Value sum_of_steps(Value x, int64_t count, double step, Value (*function)(Value)) {
  return reduce(sum, function(unsqueeze(x, -1) + counting(count, x.dtype()) * step), Ints{-1}, false);
}

/// c[0] + c[1] * x + c[2] * x * x + ...
Value polynomial(Value x, const Reals& coefficients) {
  Value result = scalar(coefficients.back(), x.dtype());
  for (size_t i = coefficients.size() - 1; i-- > 0;) result = result * x + coefficients[i];
  return result;
}

/// The angle of the reflection formulas, reduced first so that it is exactly zero at the poles.
Value reflection_angle(Value x) { return (x - round({x})) * pi; }

Value log_gamma(Value x) {
  const Value positive = choose(x < 0.5, 1 - x, x);
  const Value z = positive + shift;
  const Value series = polynomial(1 / (z * z), {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188}) / z;
  const Value stirling = (z - 0.5) * log({z}) - z + std::log(2 * pi) / 2 + series;
  const Value result = stirling - sum_of_steps(positive, shift, 1, of_float<log>);
  const Value reflected = std::log(pi) - log({abs({sin({reflection_angle(x)})})}) - result;
  return choose(is_infinite(x), HUGE_VAL, choose(x < 0.5, reflected, choose(equal(x, 1) | equal(x, 2), 0, result)));
}

Value digamma(Value x) {
  const Value positive = choose(x < 0, 1 - x, x);
  const Value z = positive + shift;
  const Value series = polynomial(1 / (z * z), {0, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132});
  const Value result = log({z}) - 0.5 / z - series - sum_of_steps(positive, shift, 1, of_float<reciprocal>);
  const Value turn = reflection_angle(x);
  const Value reflected = choose(equal(turn, 0), std::nan(""), result - pi / tan({turn}));
  return choose(x < 0, reflected, choose(equal(x, 0), -1 / x, result));
}

Value multivariate_log_gamma(Value x, int64_t p) {
  return sum_of_steps(x, p, -0.5, log_gamma) + static_cast<double>(p) * static_cast<double>(p - 1) * std::log(pi) / 4;
}

/// The sum of (q + k)^-s over k >= 0, for q > 0, by the formula of Euler and Maclaurin.
Value zeta_series(Value s, Value q) {
  const Value terms = power(unsqueeze(q, -1) + counting(shift, q.dtype()), -unsqueeze(s, -1));
  const Value z = q + shift;
  Value tail = z / (s - 1) + 0.5;
  Value rising = s / z;
  int order = 1;
  for (const double coefficient : {1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160}) {
    tail = tail + rising * coefficient;
    rising = rising * (s + order) * (s + (order + 1)) / (z * z);
    order += 2;
  }
  return reduce(sum, terms, Ints{-1}, false) + choose(is_infinite(z), 0, tail * power(z, -s));
}

/// For a negative q, the terms below zero are a difference of two such sums.
Value zeta(Value s, Value q) {
  const Value fraction = q - floor({q});
  const Value reflected =
      zeta_series(s, fraction) + power(-1.0, s) * (zeta_series(s, 1 - fraction) - zeta_series(s, 1 - q));
  const Value result = choose(q > 0, zeta_series(s, q), choose(equal(fraction, 0), HUGE_VAL, reflected));
  return choose(s < 1, std::nan(""), choose(equal(s, 1), HUGE_VAL, result));
}

Value hurwitz_zeta(const Operand& self, const Operand& other) {
  return cast({zeta(self.to(DType::f64), other.to(DType::f64)), float_type(result_type(self, other))});
}

Value polygamma(int64_t n, Value self) {
  if (n == 0) return in_double<digamma>(self);
  const Value x = cast({self, DType::f64});
  const auto order = static_cast<double>(n);
  Value result = zeta(scalar(order + 1, DType::f64), x) * (std::tgamma(order + 1) * (n % 2 == 1 ? 1 : -1));
  if (n == 1) {
    // PyTorch reflects this order through a sine of limited precision, which shows near the poles.
    const Value sine = cast({sin({to_compute(to_float(self)) * pi}), DType::f64});
    result = choose(x < 0.5, pi * pi / (sine * sine) - zeta_series(scalar(2, DType::f64), 1 - x), result);
  }
  return cast({result, float_type(self.dtype())});
}

/// `exp(-|x|)` times the modified Bessel function of order 0 or 1: its integral, or far out its asymptotic series.
template <int order>
Value scaled_bessel(Value x) {
  constexpr int points = 64;
  constexpr double far = 200;
  const Value angle = (counting(points, x.dtype()) + 0.5) * (pi / points);
  const Value size = abs({x});
  // For order 1 the integrand is the one after integration by parts, which does not cancel near zero.
  const Value weight = order == 0 ? scalar(1, x.dtype()) : power(sin({angle}), 2) * unsqueeze(size, -1);
  const Value near = reduce(mean, exp({unsqueeze(size, -1) * (cos({angle}) - 1)}) * weight, Ints{-1}, false);
  Reals series{1};
  for (int k = 1; k <= 5; ++k) series.push_back(series.back() * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k));
  const Value result = choose(size > far, polynomial(1 / size, series) * rsqrt({size * (2 * pi)}), near);
  return order == 0 ? result : result * sign({x});
}

/// The exponential is in the input's precision, so that the result overflows where PyTorch's does.
template <int order>
Value bessel(Value x) {
  return in_double<scaled_bessel<order>>(x) * exp({abs({x})});
}

Value entropy(Value x) { return choose(x < 0, -HUGE_VAL, -xlogy(x, x)); }

}  // namespace

void add_aten_special(Library& library) {
  library.define("erfc|special_erfc(self)", in_double<erfc>);
  library.define("special_erfcx(self)", in_double<erfcx>);
  library.define("erfinv|special_erfinv(self)", in_double<inverse_erf>);
  library.define("special_ndtr(self)", in_float<normal_cdf>);
  library.define("special_log_ndtr(self)", in_double<log_normal_cdf>);
  library.define("special_ndtri(self)", in_double<normal_quantile>);
  library.define("lgamma|special_gammaln(self)", in_double<log_gamma>);
  library.define("digamma|special_digamma|special_psi(self)", in_double<digamma>);
  library.define("mvlgamma|special_multigammaln(self, p)", in_double<multivariate_log_gamma>);
  library.define("special_entr(self)", in_float<entropy>);
  library.define("special_zeta|special_zeta.self_scalar|special_zeta.other_scalar(self, other)", hurwitz_zeta);
  library.define("polygamma|special_polygamma(n, self)", polygamma);
  library.define("i0|special_i0|special_modified_bessel_i0(self)", in_float<bessel<0>>);
  library.define("special_i1|special_modified_bessel_i1(self)", in_float<bessel<1>>);
  library.define("special_i0e(self)", in_double<scaled_bessel<0>>);
  library.define("special_i1e(self)", in_double<scaled_bessel<1>>);
}

}  // namespace taper::ops
