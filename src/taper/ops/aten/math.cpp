// Elementwise functions beyond plain arithmetic.

#include <cfloat>
#include <cmath>
#include <numbers>

#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

using std::numbers::pi;

/// True for -0.0 as well. The sign of a NaN is not seen.
Value sign_bit(Value x) { return is_float(x.dtype()) ? (x < 0) | (reciprocal({x}) < 0) : x < 0; }

Value exp2(Value x) { return power(2.0, x); }
Value sinc(Value x) { return choose(equal(x, 0), 1, sin({x * pi}) / (x * pi)); }
Value angle(Value x) { return choose(is_nan(x), x, cast({x < 0, x.dtype()}) * pi); }

Value logit(Value x, std::optional<double> eps) {
  const Value p = eps && *eps >= 0 ? choose(x < *eps, *eps, promoted(minimum, x, 1 - *eps)) : x;
  return log({p / (1 - p)});
}

Value round_to_decimals(Value x, int64_t decimals) {
  const double factor = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals < 0 ? round({x / factor}) * factor : round({x * factor}) / factor;
}

double largest_of(DType dtype) {
  return dtype == DType::f64 ? DBL_MAX : dtype == DType::f32 ? FLT_MAX : dtype == DType::f16 ? 65504 : 0x1.fep127;
}

Value nan_to_num(Value x, std::optional<double> nan, std::optional<double> above, std::optional<double> below) {
  if (!is_float(x.dtype())) return x;
  const double largest = largest_of(x.dtype());
  const Value finite = choose(equal(x, -HUGE_VAL), below.value_or(-largest), x);
  return choose(is_nan(x), nan.value_or(0), choose(equal(x, HUGE_VAL), above.value_or(largest), finite));
}

Value copysign(Value a, Value b) { return choose(sign_bit(b), -abs({a}), abs({a})); }
Value log_add_exp2(Value a, Value b) {
  return log_add_exp(a * std::numbers::ln2, b * std::numbers::ln2) / std::numbers::ln2;
}
Value xlog1py(Value x, Value y) { return choose(equal(x, 0) & ~is_nan(y), 0, x * log1p({y})); }
/// A whole exponent is applied in two halves, because the power alone may overflow where the result does not.
Value ldexp(Value self, Value exponent) {
  if (!is_integer(exponent.dtype())) return self * power(2.0, exponent);
  const Value half = promoted(trunc_divide, exponent, 2);
  return self * power(2.0, half) * power(2.0, exponent - half);
}

Value arctangent(Value a, Value b) { return atan2({a, b}); }

template <const Op<Binary>& op>
Value ignoring_nan(Value a, Value b) {
  return promoted(op, choose(is_nan(a), b, a), choose(is_nan(b), a, b));
}

Value is_close(Value a, Value b, double rtol, double atol, bool equal_nan) {
  const Value error = abs({to_float(a) - to_float(b)});
  const Value close = equal(a, b) | ((error <= abs({to_float(b) * rtol}) + atol) & ~is_infinite(error));
  return equal_nan ? close | (is_nan(a) & is_nan(b)) : close;
}

template <const Op<Binary>& op>
Value add_scaled(Value self, Value a, Value b, const Operand& value) {
  const Operand operands[] = {self, a, b};
  const DType dtype = result_type(operands);
  const DType inner = compute_type(dtype);
  const Value scaled_a = value.known() == 1 ? cast({a, inner}) : cast({a, inner}) * value.to(inner);
  return cast({cast({self, inner}) + op({scaled_a, cast({b, inner})}), dtype});
}

Value interpolate(Value self, Value end, const Operand& weight) {
  return lerp(self, cast({end, self.dtype()}), weight);
}

/// Euclid's algorithm, for as many steps as the worst pair of this dtype takes.
Value gcd(Value self, Value other) {
  const DType dtype = result_type(self, other);
  Value a = abs({cast({self, dtype})});
  Value b = abs({cast({other, dtype})});
  for (size_t step = 0; step < 12 * size_of(dtype) + 1; ++step) {
    const Value done = equal(b, 0);
    const Value rest = fmod({a, choose(done, 1, b)});
    a = choose(done, a, b);
    b = rest;
  }
  return a;
}

Value lcm(Value a, Value b) { return abs({promoted(trunc_divide, a, promoted(maximum, gcd(a, b), 1)) * b}); }

void add_unary(Library& library) {
  library.define("log2(self)", of_float<log2>);
  library.define("log10(self)", of_float<log10>);
  library.define("asin|arcsin(self)", of_float<asin>);
  library.define("acos|arccos(self)", of_float<acos>);
  library.define("atan|arctan(self)", of_float<atan>);
  library.define("sinh(self)", of_float<sinh>);
  library.define("cosh(self)", of_float<cosh>);
  library.define("asinh|arcsinh(self)", of_float<asinh>);
  library.define("acosh|arccosh(self)", of_float<acosh>);
  library.define("atanh|arctanh(self)", of_float<atanh>);
  library.define("exp2|special_exp2(self)", in_float<exp2>);
  library.define("sinc|special_sinc(self)", in_float<sinc>);
  library.define("angle(self)", in_float<angle>);
  library.define("logit|special_logit(self, eps=None)", in_float<logit>);
  library.define("round.decimals|special_round(self, decimals=0)", in_float<round_to_decimals>);
  library.define("frac(self)", [](Value self) { return self - trunc({self}); });
  library.define("deg2rad(self)", [](Value self) { return self * (pi / 180); });
  library.define("rad2deg(self)", [](Value self) { return self * (180 / pi); });
  library.define("nan_to_num(self, nan=None, posinf=None, neginf=None)", nan_to_num);
}

void add_tests(Library& library) {
  library.define("isnan(self)", is_nan);
  library.define("isinf(self)", is_infinite);
  library.define("isfinite(self)", [](Value self) { return abs({to_float(self)}) < HUGE_VAL; });
  library.define("isposinf(self)", [](Value self) { return equal(self, HUGE_VAL); });
  library.define("isneginf(self)", [](Value self) { return equal(self, -HUGE_VAL); });
  library.define("isreal(self)", [](Value self) { return full({self.shape(), true, DType::boolean}); });
  library.define("signbit(self)", sign_bit);
  library.define("isclose(self, other, rtol=1e-05, atol=1e-08, equal_nan=False)", is_close);
}

void add_binary(Library& library) {
  library.define("atan2|arctan2(self, other)", both_in_float<arctangent>);
  library.define("copysign.Tensor|copysign.Scalar(self, other)", both_in_float<copysign>);
  library.define("hypot(self, other)", both_in_float<hypot>);
  library.define("logaddexp(self, other)", both_in_float<log_add_exp>);
  library.define("logaddexp2(self, other)", both_in_float<log_add_exp2>);
  library.define("xlogy.Tensor|xlogy.Scalar_Self|xlogy.Scalar_Other|special_xlogy(self, other)", both_in_float<xlogy>);
  library.define("special_xlog1py|special_xlog1py.other_scalar(self, other)", both_in_float<xlog1py>);
  library.define("ldexp.Tensor(self, other)", ldexp);
  library.define(
      "float_power.Tensor_Tensor|float_power.Tensor_Scalar|float_power.Scalar(self, exponent)",
      [](const Operand& self, const Operand& exponent) { return power(self.to(DType::f64), exponent.to(DType::f64)); });
  library.define("fmax(self, other)", ignoring_nan<maximum>);
  library.define("fmin(self, other)", ignoring_nan<minimum>);
  library.define("heaviside(self, values)", [](Value self, Value values) {
    return choose(equal(self, 0), values, cast({self > 0, self.dtype()}));
  });
  library.define("gcd(self, other)", gcd);
  library.define("lcm(self, other)", lcm);
  library.define("lerp.Tensor|lerp.Scalar(self, end, weight)", in_float<interpolate>);
  library.define("addcmul(self, tensor1, tensor2, value=1)", add_scaled<mul>);
  library.define("addcdiv(self, tensor1, tensor2, value=1)", add_scaled<div>);
}

}  // namespace

void add_aten_math(Library& library) {
  add_unary(library);
  add_tests(library);
  add_binary(library);
}

}  // namespace taper::ops
