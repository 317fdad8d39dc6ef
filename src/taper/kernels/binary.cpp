// Elementwise operators of two or three operands.

#include <cmath>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/elementwise.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

template <class T>
using Binary = T (*)(T, T);

template <Binary<double> real, Binary<int64_t> integer>
Status promoted(Operand a, Operand b, Output out) {
  return map({each<real>, each<integer>}, result_type({a, b}), {a, b}, out);
}

template <Binary<double> real, Binary<int64_t> integer>
Status dividing(Operand a, Operand b, Output out) {
  return map({.real = each<real>, .integer = each<integer>, .divides = true}, result_type({a, b}), {a, b}, out);
}

template <Binary<double> real>
Status floating(Operand a, Operand b, Output out) {
  return map({each<real>}, as_float(result_type({a, b})), {a, b}, out);
}

template <Binary<int64_t> integer>
Status bitwise(Operand a, Operand b, Output out) {
  return map({nullptr, each<integer>}, result_type({a, b}), {a, b}, out);
}

template <Binary<int64_t> integer>
Status logical(Operand a, Operand b, Output out) {
  return map({nullptr, each<integer>}, DType::boolean, {a, b}, out);
}

// clang-format off
template <class T> T equal(T a, T b) { return a == b; }
template <class T> T unequal(T a, T b) { return a != b; }
template <class T> T less(T a, T b) { return a < b; }
template <class T> T at_most(T a, T b) { return a <= b; }
template <class T> T greater(T a, T b) { return a > b; }
template <class T> T at_least(T a, T b) { return a >= b; }
template <class T> T scaled_sum(T a, T b, T alpha) { return plus(a, multiplied(alpha, b)); }
template <class T> T scaled_difference(T a, T b, T alpha) { return scaled_sum(a, b, negated(alpha)); }
template <class T> T limited(T x, T low, T high) { return minimum(maximum(x, low), high); }
template <class T> T chosen(T condition, T a, T b) { return condition != 0 ? a : b; }
// clang-format on

double quotient(double a, double b) { return a / b; }
double rounded_to_zero(double x) { return std::trunc(x); }
int64_t both(int64_t a, int64_t b) { return a & b; }
int64_t either(int64_t a, int64_t b) { return a | b; }
int64_t differing(int64_t a, int64_t b) { return a ^ b; }
int64_t shifted_left(int64_t a, int64_t b) {
  return b < 0 || b > 63 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(a) << b);
}
int64_t shifted_right(int64_t a, int64_t b) { return a >> (b < 0 || b > 63 ? 63 : b); }

double power(double base, double exponent) { return exponent == 2 ? base * base : std::pow(base, exponent); }
int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, base = multiplied(base, base)) {
    if ((bits & 1) != 0) result = multiplied(result, base);
  }
  return result;
}
/// PyTorch takes a square root for a constant exponent of one half, which differs from `pow` at minus infinity.
double constant_power(double base, double exponent) {
  return exponent == 0.5 ? std::sqrt(base) : exponent == -0.5 ? 1 / std::sqrt(base) : power(base, exponent);
}

Status add(Operand a, Operand b, Scalar alpha, Output out) {
  return map({each<scaled_sum<double>>, each<scaled_sum<int64_t>>}, result_type({a, b}), {a, b, alpha}, out);
}

Status sub(Operand a, Operand b, Scalar alpha, Output out) {
  return map({each<scaled_difference<double>>, each<scaled_difference<int64_t>>}, result_type({a, b}), {a, b, alpha},
             out);
}

Status rsub(Operand a, Operand b, Scalar alpha, Output out) { return sub(b, a, alpha, out); }

Status mul(Operand a, Operand b, Output out) {
  return map({.real = each<multiplied<double>>, .integer = each<multiplied<int64_t>>, .precise_numbers = true},
             result_type({a, b}), {a, b}, out);
}

Status div(Operand a, Operand b, Output out) {
  return map({.real = each<quotient>, .precise_numbers = true}, as_float(result_type({a, b})), {a, b}, out);
}

Status div_mode(Operand a, Operand b, std::optional<std::string_view> mode, Output out) {
  if (!mode) return div(a, b, out);
  if (*mode == "floor") return dividing<floored_quotient, floored_quotient>(a, b, out);
  TAPER_EXPECT(*mode == "trunc", "expected the rounding mode 'floor' or 'trunc', found '", *mode, "'");
  if (!is_float(result_type({a, b}))) return dividing<quotient, truncated_quotient>(a, b, out);
  // In two steps, because rounding the quotient to the dtype can make it a whole number.
  TAPER_TRY(div(a, b, out));
  return map({each<rounded_to_zero>}, out.dtype(), {out.tensor()}, out);
}

Status clamp(const Tensor& self, std::optional<Operand> low, std::optional<Operand> high, Output out) {
  TAPER_EXPECT(low || high, "expected a lower or an upper bound, found neither");
  if (!high) return promoted<maximum, maximum>(self, *low, out);
  if (!low) return promoted<minimum, minimum>(self, *high, out);
  return map({each<limited<double>>, each<limited<int64_t>>}, result_type({self, *low, *high}), {self, *low, *high},
             out);
}

Status hardtanh(const Tensor& self, Scalar low, Scalar high, Output out) {
  return map({each<limited<double>>, each<limited<int64_t>>}, self.dtype(), {self, low, high}, out);
}

Status choose(const Tensor& condition, Operand a, Operand b, DType dtype, Output out) {
  TAPER_EXPECT(condition.dtype() == DType::boolean || condition.dtype() == DType::u8,
               "expected a bool condition, found ", condition.dtype());
  return map({each<chosen<double>>, each<chosen<int64_t>>}, dtype, {condition, a, b}, out);
}

/// A condition that is the same along the last axis, as in the softmax of stock files, picks whole rows.
Status where(const Tensor& condition, Operand a, Operand b, Output out) {
  const View x = a.view(), y = b.view();
  const int last = x.rank() - 1;
  const bool picks_rows = last >= 0 && condition.dtype() == DType::boolean && x.dtype == y.dtype &&
                          x.shape == y.shape && condition.shape() == reduced_shape(x.shape, axis_bit(last), true);
  if (!picks_rows) return choose(condition, a, b, result_type({a, b}), out);
  TAPER_ASSIGN(const View result, out.resize(x.shape));
  const int64_t size = x.shape[last];
  for (int64_t row = 0; row * size < result.numel(); ++row) {
    const View& source = condition.data<uint8_t>()[row] != 0 ? x : y;
    transfer({source.dtype, source.address(row * size)}, {result.dtype, result.address(row * size)}, size);
  }
  return {};
}

Status masked_fill(const Tensor& self, const Tensor& mask, Operand value, Output out) {
  return choose(mask, value, self, self.dtype(), out);
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                                \
  KERNEL(aten, add, out, run<add>)                                                         \
  KERNEL(aten, add, Scalar_out, run<add>)                                                  \
  KERNEL(aten, atan2, out, run<floating<std::atan2>>)                                      \
  KERNEL(aten, bitwise_and, Scalar_out, run<bitwise<both>>)                                \
  KERNEL(aten, bitwise_and, Tensor_out, run<bitwise<both>>)                                \
  KERNEL(aten, bitwise_left_shift, Tensor_Scalar_out, run<bitwise<shifted_left>>)          \
  KERNEL(aten, bitwise_left_shift, Tensor_out, run<bitwise<shifted_left>>)                 \
  KERNEL(aten, bitwise_or, Scalar_out, run<bitwise<either>>)                               \
  KERNEL(aten, bitwise_or, Tensor_out, run<bitwise<either>>)                               \
  KERNEL(aten, bitwise_right_shift, Tensor_Scalar_out, run<bitwise<shifted_right>>)        \
  KERNEL(aten, bitwise_right_shift, Tensor_out, run<bitwise<shifted_right>>)               \
  KERNEL(aten, bitwise_xor, Scalar_out, run<bitwise<differing>>)                           \
  KERNEL(aten, bitwise_xor, Tensor_out, run<bitwise<differing>>)                           \
  KERNEL(aten, clamp, out, run<clamp>)                                                     \
  KERNEL(aten, clamp, Tensor_out, run<clamp>)                                              \
  KERNEL(aten, div, out, run<div>)                                                         \
  KERNEL(aten, div, out_mode, run<div_mode>)                                               \
  KERNEL(aten, div, Scalar_mode_out, run<div_mode>)                                        \
  KERNEL(aten, div, Scalar_out, run<div>)                                                  \
  KERNEL(aten, eq, Scalar_out, run<promoted<equal, equal>>)                                \
  KERNEL(aten, eq, Tensor_out, run<promoted<equal, equal>>)                                \
  KERNEL(aten, floor_divide, out, run<dividing<floored_quotient, floored_quotient>>)       \
  KERNEL(aten, fmod, Scalar_out, run<dividing<std::fmod, truncated_remainder>>)            \
  KERNEL(aten, fmod, Tensor_out, run<dividing<std::fmod, truncated_remainder>>)            \
  KERNEL(aten, ge, Scalar_out, run<promoted<at_least, at_least>>)                          \
  KERNEL(aten, ge, Tensor_out, run<promoted<at_least, at_least>>)                          \
  KERNEL(aten, gt, Scalar_out, run<promoted<greater, greater>>)                            \
  KERNEL(aten, gt, Tensor_out, run<promoted<greater, greater>>)                            \
  KERNEL(aten, hardtanh, out, run<hardtanh>)                                               \
  KERNEL(aten, le, Scalar_out, run<promoted<at_most, at_most>>)                            \
  KERNEL(aten, le, Tensor_out, run<promoted<at_most, at_most>>)                            \
  KERNEL(aten, logical_and, out, run<logical<both>>)                                       \
  KERNEL(aten, logical_or, out, run<logical<either>>)                                      \
  KERNEL(aten, logical_xor, out, run<logical<differing>>)                                  \
  KERNEL(aten, lt, Scalar_out, run<promoted<less, less>>)                                  \
  KERNEL(aten, lt, Tensor_out, run<promoted<less, less>>)                                  \
  KERNEL(aten, masked_fill, Scalar_out, run<masked_fill>)                                  \
  KERNEL(aten, maximum, out, run<promoted<maximum, maximum>>)                              \
  KERNEL(aten, minimum, out, run<promoted<minimum, minimum>>)                              \
  KERNEL(aten, mul, out, run<mul>)                                                         \
  KERNEL(aten, mul, Scalar_out, run<mul>)                                                  \
  KERNEL(aten, ne, Scalar_out, run<promoted<unequal, unequal>>)                            \
  KERNEL(aten, ne, Tensor_out, run<promoted<unequal, unequal>>)                            \
  KERNEL(aten, pow, Scalar_out, run<promoted<power, power>>)                               \
  KERNEL(aten, pow, Tensor_Scalar_out, run<promoted<constant_power, power>>)               \
  KERNEL(aten, pow, Tensor_Tensor_out, run<promoted<power, power>>)                        \
  KERNEL(aten, remainder, Scalar_out, run<dividing<floored_remainder, floored_remainder>>) \
  KERNEL(aten, remainder, Tensor_out, run<dividing<floored_remainder, floored_remainder>>) \
  KERNEL(aten, rsub, Scalar_out, run<rsub>)                                                \
  KERNEL(aten, sub, out, run<sub>)                                                         \
  KERNEL(aten, sub, Scalar_out, run<sub>)                                                  \
  KERNEL(aten, where, self_out, run<where>)

TAPER_KERNEL_FAMILY(binary_kernels, TAPER_TABLE)

}  // namespace taper::kernels
