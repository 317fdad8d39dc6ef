// Elementwise operators on quantized tensors.

#include "taper/backends/arm/lowering/integers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "taper/ops/core/activation.h"

namespace taper::backends::tosa {
namespace {

using ops::Binary;
using ops::Unary;

Placed tabulated(To& to, ir::Value input, const std::function<double(double)>& function) {
  return looked_up(to, to.integers(input), to.result_grid(), function);
}

Rule table(const ir::Op<Unary>& op, double (*function)(double)) {
  return {&op, [function](To& to, const ir::Node& node) { return tabulated(to, node.inputs().front(), function); }};
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double hardsigmoid(double x) { return std::clamp(x + 3, 0.0, 6.0) / 6; }

Placed gelu(To& to, const ops::Gelu& args) {
  const auto& [input, approximate] = args;
  if (!approximate) return tabulated(to, input, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); });
  return tabulated(to, input, [](double x) {
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  });
}

Placed leaky_relu(To& to, const ops::LeakyRelu& args) {
  const auto& [input, slope] = args;
  return tabulated(to, input, [factor = slope](double x) { return x > 0 ? x : factor * x; });
}

Placed elu(To& to, const ops::Elu& args) {
  const auto& [input, alpha] = args;
  return tabulated(to, input, [factor = alpha](double x) { return x > 0 ? x : factor * std::expm1(x); });
}

Placed clamp(To& to, const ops::Clamp& args) {
  const auto& [input, min, max] = args;
  return to.clamped(to.like_result(input), to.result_grid().nearest(min), to.result_grid().nearest(max));
}

/// Both operands go to one fine grid, on which their sum fits in 32 bits.
template <Op op>
Placed sum(To& to, const Binary& args) {
  const Quantized a = to.integers(args.a), b = to.integers(args.b);
  const bool narrow = a.grid.type == Element::i8 && b.grid.type == Element::i8;
  const double step = std::ldexp(std::max(a.grid.scale, b.grid.scale), narrow ? -19 : -14);
  return to.as_result({to.combine(op, {to.widened(a, step), to.widened(b, step)}), {.scale = step}});
}

/// The real number of a quantized constant with one element.
std::optional<double> single_number(ir::Value value) {
  const auto args = produced_by(value, ops::dequantize_per_tensor);
  const HostTensor* data = (args ? args->input : value).constant();
  if (data == nullptr || data->numel() != 1) return std::nullopt;
  return args ? Grid::of(*args).real(data->at(0)) : data->at(0);
}

Placed product(To& to, const Binary& args) {
  for (const auto& [tensor, other] : {args, Binary{args.b, args.a}}) {
    const double factor = single_number(other).value_or(0);
    if (!(factor > 0) || std::isinf(factor)) continue;
    Quantized x = to.integers(tensor);
    x.grid.scale *= factor;
    return to.viewed(to.as_result(x), to.result_shape());
  }
  const Quantized a = to.integers(args.a), b = to.integers(args.b);
  const Placed left = to.widened(a, a.grid.scale);
  const Placed result = to.multiplied(left, to.widened(b, b.grid.scale));
  return to.as_result({result, {.scale = a.grid.scale * b.grid.scale}});
}

/// TOSA compares only in int32.
template <Op op>
Placed extreme(To& to, const Binary& args) {
  const double step = to.result_grid().scale;
  const Placed a = to.widened(to.integers(args.a), step), b = to.widened(to.integers(args.b), step);
  return to.as_result({to.combine(op, {a, b}), {.scale = step}});
}

}  // namespace

Placed looked_up(To& to, const Quantized& x, const Grid& grid, const std::function<double(double)>& function) {
  require(x.grid.type == grid.type, "TOSA's tables give the type that they read");
  const bool narrow = grid.type == Element::i8;
  require(narrow || to.profile().int16_tables, "{} has no int16 tables", to.profile().name);
  const int count = narrow ? 256 : 513, step = narrow ? 1 : 128;
  std::vector<double> entries;
  for (int i = 0; i < count; ++i) {
    const double entry = grid.nearest(function(x.grid.real(grid.min() + i * step)));
    // Neighbours must differ by what an int16 holds, which only a pole exceeds.
    entries.push_back(i == 0 ? entry : std::clamp(entry, entries.back() + INT16_MIN, entries.back() + INT16_MAX));
  }
  const Id values = to.list(grid.type, entries);
  if (narrow) return to.map(Op::table, x, {values});
  return to.rescaled({to.map(Op::table, x, {values}, Element::i32), {.scale = grid.scale / step}}, grid);
}

Rules integer_rules() {
  return {
      rule(ops::quantize_per_tensor, [](To& to, const ops::PerTensor& args) { return to.like_result(args.input); }),
      rule(ops::add, sum<Op::add>),
      rule(ops::sub, sum<Op::sub>),
      rule(ops::mul, product),
      rule(ops::maximum, extreme<Op::maximum>),
      rule(ops::minimum, extreme<Op::minimum>),
      rule(ops::clamp, clamp),
      rule(ops::relu,
           [](To& to, const Unary& args) {
             return clamp(to, {args.input, 0, HUGE_VAL});
           }),
      rule(ops::gelu, gelu),
      rule(ops::leaky_relu, leaky_relu),
      rule(ops::elu, elu),
      table(ops::sigmoid, sigmoid),
      table(ops::hardsigmoid, hardsigmoid),
      table(ops::silu, [](double x) { return x * sigmoid(x); }),
      table(ops::hardswish, [](double x) { return x * hardsigmoid(x); }),
      table(ops::tanh, std::tanh),
      table(ops::erf, std::erf),
      table(ops::exp, std::exp),
      table(ops::log, std::log),
      table(ops::sin, std::sin),
      table(ops::cos, std::cos),
      table(ops::sqrt, std::sqrt),
      table(ops::abs, std::fabs),
      table(ops::neg, [](double x) { return -x; }),
      table(ops::reciprocal, [](double x) { return 1 / x; }),
      table(ops::rsqrt, [](double x) { return 1 / std::sqrt(x); }),
  };
}

}  // namespace taper::backends::tosa
