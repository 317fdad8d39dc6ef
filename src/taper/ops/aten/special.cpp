// The error and gamma functions, from their series in float64.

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
Value normal_cdf(Value x) { return erfc(x / -sqrt2) / 2; }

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
  return choose(x < 0, choose(equal(turn, 0), std::nan(""), result - pi / tan({turn})), result);
}

Value multivariate_log_gamma(Value x, int64_t p) {
  return sum_of_steps(x, p, -0.5, log_gamma) + static_cast<double>(p) * static_cast<double>(p - 1) * std::log(pi) / 4;
}

Value entropy(Value x) { return choose(x < 0, -HUGE_VAL, -xlogy(x, x)); }

}  // namespace

void add_aten_special(Library& library) {
  library.define("erfc|special_erfc(self)", in_double<erfc>);
  library.define("special_erfcx(self)", in_double<erfcx>);
  library.define("erfinv|special_erfinv(self)", in_double<inverse_erf>);
  library.define("special_ndtr(self)", in_double<normal_cdf>);
  library.define("special_log_ndtr(self)", in_double<log_normal_cdf>);
  library.define("special_ndtri(self)", in_double<normal_quantile>);
  library.define("lgamma|special_gammaln(self)", in_double<log_gamma>);
  library.define("digamma|special_digamma|special_psi(self)", in_double<digamma>);
  library.define("mvlgamma|special_multigammaln(self, p)", in_double<multivariate_log_gamma>);
  library.define("special_entr(self)", in_float<entropy>);
}

}  // namespace taper::ops
