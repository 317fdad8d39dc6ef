// Arithmetic on floats, and logic. Norms, attention and the composite activations arrive decomposed.

#include <cmath>

#include "taper/backends/arm/lowering/rules.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/reduction.h"

namespace taper::backends::tosa {
namespace {

using ops::Binary;
using ops::Unary;

Placed real(To& to, double value) { return to.scalar(Element::f32, value); }

Placed bools(To& to, ir::Value value) {
  require(value.dtype() == DType::boolean, "Taper writes this operator for bool, not {}", value.dtype());
  return to.stored(value);
}

template <Op op>
Placed unary(To& to, const Unary& args) {
  const auto& [input] = args;
  return to.map(op, to.floats(input));
}

template <Op op, bool swapped = false>
Placed binary(To& to, const Binary& args) {
  const auto& [a, b] = args;
  return to.combine(op, {to.floats(swapped ? b : a), to.floats(swapped ? a : b)});
}

template <Op op>
Placed logical(To& to, const Binary& args) {
  const auto& [a, b] = args;
  return to.combine(op, {bools(to, a), bools(to, b)});
}

Placed negative(To& to, const Unary& args) {
  const Id zero = to.number(Element::f32, 0);
  return to.map(Op::negate, to.floats(args.input), {zero, zero});
}

Placed square_root(To& to, const Unary& args) { return to.map(Op::reciprocal, unary<Op::rsqrt>(to, args)); }

Placed product(To& to, const Binary& args) {
  const Placed a = to.floats(args.a);
  return to.multiplied(a, to.floats(args.b));
}

Placed divided(To& to, const Placed& a, const Placed& b) { return to.multiplied(a, to.map(Op::reciprocal, b)); }

Placed quotient(To& to, const Binary& args) {
  const Placed a = to.floats(args.a);
  return divided(to, a, to.floats(args.b));
}

/// TOSA's POW is undefined for a negative base, so small whole powers are products.
Placed power(To& to, const Binary& args) {
  constexpr int largest = 8;
  const auto& [base, exponent] = args;
  const auto single = [](ir::Value value) {
    return value.constant() != nullptr && value.constant()->numel() == 1 ? value.constant()->at(0) : NAN;
  };
  if (single(base) > 0 && std::isfinite(single(base))) {
    const Placed scaled = to.multiplied(to.floats(exponent), real(to, std::log(single(base))));
    return to.viewed(to.map(Op::exp, scaled), to.result_shape());
  }
  const double times = std::abs(single(exponent));
  require(times >= 1 && times <= largest && times == std::floor(times),
          "TOSA's power is undefined for a negative base, so Taper writes only whole exponents up to {}", largest);
  const Placed x = to.floats(base);
  Placed result = x;
  for (int i = 1; i < static_cast<int>(times); ++i) result = to.multiplied(result, x);
  return to.viewed(single(exponent) < 0 ? to.map(Op::reciprocal, result) : result, to.result_shape());
}

Placed if_not_positive(To& to, const Placed& x, const Placed& otherwise) {
  return to.combine(Op::select, {to.combine(Op::greater, {x, real(to, 0)}), x, otherwise});
}

Placed leaky_relu(To& to, const ops::LeakyRelu& args) {
  const auto& [input, slope] = args;
  const Placed x = to.floats(input);
  return if_not_positive(to, x, to.multiplied(x, real(to, slope)));
}

/// With t = tanh(x / 2), exp(x) - 1 is 2t / (1 - t), which does not cancel near 0.
Placed elu(To& to, const ops::Elu& args) {
  const auto& [input, alpha] = args;
  const Placed x = to.floats(input);
  const Placed t = to.map(Op::tanh, to.multiplied(x, real(to, 0.5)));
  const Placed ratio = divided(to, t, to.combine(Op::sub, {real(to, 1), t}));
  return if_not_positive(to, x, to.multiplied(ratio, real(to, 2 * alpha)));
}

Placed clamp(To& to, const ops::Clamp& args) {
  const auto& [input, min, max] = args;
  return to.clamped(to.floats(input), min, max);
}

Placed softmax(To& to, const ops::Softmax& args) {
  const auto& [input, axis] = args;
  const Placed x = to.floats(input);
  const Placed powers = to.map(Op::exp, to.combine(Op::sub, {x, to.reduced(Op::reduce_max, x, {axis})}));
  return divided(to, powers, to.reduced(Op::reduce_sum, powers, {axis}));
}

Placed where(To& to, const ops::Where& args) {
  const auto& [condition, if_true, if_false] = args;
  return to.combine(Op::select, {to.stored(condition), to.floats(if_true), to.floats(if_false)});
}

Placed cast(To& to, const ops::Cast& args) {
  const auto& [input, dtype] = args;
  const Placed x = to.stored(input);
  if (dtype == DType::boolean) return to.map(Op::logical_not, to.combine(Op::equal, {to.floats(input), real(to, 0)}));
  require(dtype == DType::f32, "Taper writes casts to float32 and to bool, not to {}", dtype);
  if (input.dtype() == DType::boolean) return to.combine(Op::select, {x, real(to, 1), real(to, 0)});
  return input.dtype() == dtype ? x : to.map(Op::cast, x, {}, Element::f32);
}

}  // namespace

Rules float_rules() {
  return {
      rule(ops::abs, unary<Op::abs>),
      rule(ops::ceil, unary<Op::ceil>),
      rule(ops::cos, unary<Op::cos>),
      rule(ops::erf, unary<Op::erf>),
      rule(ops::exp, unary<Op::exp>),
      rule(ops::floor, unary<Op::floor>),
      rule(ops::log, unary<Op::log>),
      rule(ops::reciprocal, unary<Op::reciprocal>),
      rule(ops::rsqrt, unary<Op::rsqrt>),
      rule(ops::sigmoid, unary<Op::sigmoid>),
      rule(ops::sin, unary<Op::sin>),
      rule(ops::tanh, unary<Op::tanh>),
      rule(ops::neg, negative),
      rule(ops::sqrt, square_root),
      rule(ops::add, binary<Op::add>),
      rule(ops::sub, binary<Op::sub>),
      rule(ops::maximum, binary<Op::maximum>),
      rule(ops::minimum, binary<Op::minimum>),
      rule(ops::mul, product),
      rule(ops::div, quotient),
      rule(ops::pow, power),
      rule(ops::eq, binary<Op::equal>),
      rule(ops::ne, [](To& to, const Binary& args) { return to.map(Op::logical_not, binary<Op::equal>(to, args)); }),
      rule(ops::gt, binary<Op::greater>),
      rule(ops::ge, binary<Op::greater_equal>),
      rule(ops::lt, binary<Op::greater, true>),
      rule(ops::le, binary<Op::greater_equal, true>),
      rule(ops::bitwise_and, logical<Op::logical_and>),
      rule(ops::bitwise_or, logical<Op::logical_or>),
      rule(ops::bitwise_xor, logical<Op::logical_xor>),
      rule(ops::bitwise_not, [](To& to, const Unary& args) { return to.map(Op::logical_not, bools(to, args.input)); }),
      rule(
          ops::any,
          [](To& to, const ops::Reduce& args) { return to.reduced(Op::reduce_any, bools(to, args.input), args.axes); }),
      rule(ops::prod,
           [](To& to, const ops::Scan& args) {
             return to.reduced(Op::reduce_product, to.floats(args.input), {args.axis});
           }),
      rule(ops::relu, [](To& to, const Unary& args) { return to.clamped(to.floats(args.input), 0, HUGE_VAL); }),
      rule(ops::clamp, clamp),
      rule(ops::leaky_relu, leaky_relu),
      rule(ops::elu, elu),
      rule(ops::softmax, softmax),
      rule(ops::where, where),
      rule(ops::cast, cast),
  };
}

}  // namespace taper::backends::tosa
