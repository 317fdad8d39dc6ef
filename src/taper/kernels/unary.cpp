// Elementwise operators of one tensor.

#include <cmath>
#include <numbers>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/elementwise.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// Integers are computed as float32.
template <double (*function)(double)>
Status floating(const Tensor& self, Output out) {
  return map({each<function>}, as_float(self.dtype()), {self}, out);
}

template <double (*real)(double), int64_t (*integer)(int64_t)>
Status exact(const Tensor& self, Output out) {
  return map({each<real>, each<integer>}, self.dtype(), {self}, out);
}

template <class T>
T absolute(T x) {
  return x <= 0 ? plus(negated(x), T{0}) : x;
}
template <class T>
T sign(T x) {
  return (x > 0) - (x < 0);
}
template <class T>
T relu(T x) {
  return maximum<T>(x, 0);
}
int64_t unchanged(int64_t x) { return x; }
int64_t is_zero(int64_t x) { return x == 0; }
int64_t complement(int64_t x) { return ~x; }
double is_infinite(double x) { return std::isinf(x); }
double is_not_a_number(double x) { return std::isnan(x); }
int64_t never(int64_t /*x*/) { return 0; }

double reciprocal(double x) { return 1 / x; }
double rsqrt(double x) { return 1 / std::sqrt(x); }
double silu(double x) { return x * sigmoid(x); }
double hardsigmoid(double x) { return minimum(maximum(x + 3, 0.0), 6.0) / 6; }
double hardswish(double x) { return x * hardsigmoid(x); }
double gelu_erf(double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); }
double gelu_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x)));
}
double leaky(double x, double slope) { return x > 0 ? x : x * slope; }
double exponential_linear(double x, double alpha, double scale, double input_scale) {
  return scale * (x > 0 ? x : alpha * std::expm1(x * input_scale));
}
double log_odds(double x, double low, double high) {
  const double p = x < low ? low : x > high ? high : x;
  return std::log(p / (1 - p));
}

Status logical_not(const Tensor& self, Output out) {
  return map({nullptr, each<is_zero>}, DType::boolean, {self}, out);
}

Status bitwise_not(const Tensor& self, Output out) {
  if (self.dtype() == DType::boolean) return logical_not(self, out);
  return map({nullptr, each<complement>}, self.dtype(), {self}, out);
}

Status gelu(const Tensor& self, std::string_view approximate, Output out) {
  TAPER_EXPECT(approximate == "none" || approximate == "tanh", "expected 'none' or 'tanh', found '", approximate, "'");
  return approximate == "tanh" ? floating<gelu_tanh>(self, out) : floating<gelu_erf>(self, out);
}

Status leaky_relu(const Tensor& self, Scalar slope, Output out) {
  return map({.real = each<leaky>, .precise_numbers = true}, self.dtype(), {self, slope}, out);
}

Status elu(const Tensor& self, Scalar alpha, Scalar scale, Scalar input_scale, Output out) {
  return map({.real = each<exponential_linear>, .precise_numbers = true}, self.dtype(),
             {self, alpha, scale, input_scale}, out);
}

Status logit(const Tensor& self, std::optional<double> eps, Output out) {
  const double low = eps && *eps >= 0 ? *eps : -infinity;
  return map({each<log_odds>}, as_float(self.dtype()), {self, Scalar(low), Scalar(1 - low)}, out);
}

Status glu(const View& self, int64_t dim, Output out) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  TAPER_EXPECT(self.rank() > 0 && self.shape[axis] % 2 == 0, "cannot halve dimension ", dim, " of ", self.shape);
  const int64_t half = self.shape[axis] / 2;
  const View first = self.narrow(axis, 0, half);
  TAPER_ASSIGN(const View result, out.resize(first.shape));
  Reader<double> values(first);
  Reader<double> gates(self.narrow(axis, half, half));
  Writer<double> writer(result);
  for (int64_t left = result.numel(); left > 0; --left) writer.put(values.next() * sigmoid(gates.next()));
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                       \
  KERNEL(aten, abs, out, run<exact<absolute, absolute>>)          \
  KERNEL(aten, acos, out, run<floating<std::acos>>)               \
  KERNEL(aten, acosh, out, run<floating<std::acosh>>)             \
  KERNEL(aten, asin, out, run<floating<std::asin>>)               \
  KERNEL(aten, asinh, out, run<floating<std::asinh>>)             \
  KERNEL(aten, atan, out, run<floating<std::atan>>)               \
  KERNEL(aten, atanh, out, run<floating<std::atanh>>)             \
  KERNEL(aten, bitwise_not, out, run<bitwise_not>)                \
  KERNEL(aten, ceil, out, run<exact<std::ceil, unchanged>>)       \
  KERNEL(aten, cos, out, run<floating<std::cos>>)                 \
  KERNEL(aten, cosh, out, run<floating<std::cosh>>)               \
  KERNEL(aten, elu, out, run<elu>)                                \
  KERNEL(aten, erf, out, run<floating<std::erf>>)                 \
  KERNEL(aten, exp, out, run<floating<std::exp>>)                 \
  KERNEL(aten, expm1, out, run<floating<std::expm1>>)             \
  KERNEL(aten, floor, out, run<exact<std::floor, unchanged>>)     \
  KERNEL(aten, gelu, out, run<gelu>)                              \
  KERNEL(aten, glu, out, run<glu>)                                \
  KERNEL(aten, isinf, out, run<exact<is_infinite, never>>)        \
  KERNEL(aten, isnan, out, run<exact<is_not_a_number, never>>)    \
  KERNEL(aten, leaky_relu, out, run<leaky_relu>)                  \
  KERNEL(aten, log, out, run<floating<std::log>>)                 \
  KERNEL(aten, log10, out, run<floating<std::log10>>)             \
  KERNEL(aten, log1p, out, run<floating<std::log1p>>)             \
  KERNEL(aten, log2, out, run<floating<std::log2>>)               \
  KERNEL(aten, logical_not, out, run<logical_not>)                \
  KERNEL(aten, logit, out, run<logit>)                            \
  KERNEL(aten, neg, out, run<exact<negated, negated>>)            \
  KERNEL(aten, reciprocal, out, run<floating<reciprocal>>)        \
  KERNEL(aten, relu, out, run<exact<relu, relu>>)                 \
  KERNEL(aten, round, out, run<exact<std::nearbyint, unchanged>>) \
  KERNEL(aten, rsqrt, out, run<floating<rsqrt>>)                  \
  KERNEL(aten, sigmoid, out, run<floating<sigmoid>>)              \
  KERNEL(aten, sign, out, run<exact<sign, sign>>)                 \
  KERNEL(aten, sin, out, run<floating<std::sin>>)                 \
  KERNEL(aten, sinh, out, run<floating<std::sinh>>)               \
  KERNEL(aten, sqrt, out, run<floating<std::sqrt>>)               \
  KERNEL(aten, tan, out, run<floating<std::tan>>)                 \
  KERNEL(aten, tanh, out, run<floating<std::tanh>>)               \
  KERNEL(aten, trunc, out, run<exact<std::trunc, unchanged>>)     \
  KERNEL(taper, hardsigmoid, out, run<floating<hardsigmoid>>)     \
  KERNEL(taper, hardswish, out, run<floating<hardswish>>)         \
  KERNEL(taper, silu, out, run<floating<silu>>)

TAPER_KERNEL_FAMILY(unary_kernels, TAPER_TABLE)

}  // namespace taper::kernels
