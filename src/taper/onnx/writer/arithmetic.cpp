// Elementwise operators.

#include <cmath>
#include <numbers>

#include "taper/onnx/writer/translation.h"
#include "taper/ops/core/activation.h"

namespace taper::onnx {
namespace {

constexpr DType boolean = DType::boolean;

/// An operator that is one ONNX node on the same operands.
struct Plain {
  const ir::Operator* op;
  std::string_view of_numbers;
  std::string_view of_bools = {};
};

// clang-format off
constexpr Plain plain_operators[] = {
    {&ops::neg, "Neg"}, {&ops::abs, "Abs"}, {&ops::sign, "Sign"}, {&ops::exp, "Exp"}, {&ops::log, "Log"},
    {&ops::sqrt, "Sqrt"}, {&ops::reciprocal, "Reciprocal"}, {&ops::erf, "Erf"},
    {&ops::floor, "Floor"}, {&ops::ceil, "Ceil"}, {&ops::round, "Round"},
    {&ops::sin, "Sin"}, {&ops::cos, "Cos"}, {&ops::tan, "Tan"},
    {&ops::asin, "Asin"}, {&ops::acos, "Acos"}, {&ops::atan, "Atan"},
    {&ops::sinh, "Sinh"}, {&ops::cosh, "Cosh"}, {&ops::tanh, "Tanh"},
    {&ops::asinh, "Asinh"}, {&ops::acosh, "Acosh"}, {&ops::atanh, "Atanh"},
    {&ops::relu, "Relu"}, {&ops::sigmoid, "Sigmoid"}, {&ops::hardswish, "HardSwish"}, {&ops::prelu, "PRelu"},
    {&ops::add, "Add", "Or"}, {&ops::sub, "Sub"}, {&ops::mul, "Mul", "And"}, {&ops::div, "Div"}, {&ops::pow, "Pow"},
    {&ops::minimum, "Min", "And"}, {&ops::maximum, "Max", "Or"},
    {&ops::bitwise_and, "BitwiseAnd", "And"}, {&ops::bitwise_or, "BitwiseOr", "Or"},
    {&ops::bitwise_xor, "BitwiseXor", "Xor"}, {&ops::bitwise_not, "BitwiseNot", "Not"},
};

constexpr Plain comparisons[] = {
    {&ops::eq, "Equal"}, {&ops::ne, "Equal"}, {&ops::lt, "Less"}, {&ops::le, "LessOrEqual"},
    {&ops::gt, "Greater"}, {&ops::ge, "GreaterOrEqual"},
};
// clang-format on

const Plain* find(std::span<const Plain> table, const ir::Node& node) {
  for (const Plain& row : table) {
    if (node.is(*row.op)) return &row;
  }
  return nullptr;
}

Term plain(const Plain& row, const ir::Node& node, Translation& to) {
  Terms operands;
  for (const ir::Value input : node.inputs()) operands.push_back(to[input]);
  const DType dtype = operands.front().dtype;
  if (dtype == boolean && !row.of_bools.empty()) return to.emit(row.of_bools, operands);
  require_arithmetic(dtype);
  if (is_integer(dtype)) {
    if (node.is(ops::floor) || node.is(ops::ceil) || node.is(ops::round)) return operands.front();
    require(!node.is(ops::pow), "ONNX's runtimes raise integers to a power in floats, which is not exact");
  }
  return to.emit(row.of_numbers, operands);
}

Term compare(const Plain& row, const ir::Node& node, Translation& to) {
  const ir::Values operands = node.inputs();
  const Term result = to.emit(boolean, row.of_numbers, {to.number(operands[0]), to.number(operands[1])});
  return node.is(ops::ne) ? to.emit("Not", {result}) : result;
}

Term times(const Term& x, double factor, Translation& to) { return to.emit("Mul", {x, to.scalar(factor, x.dtype)}); }
Term plus(const Term& x, double term, Translation& to) { return to.emit("Add", {x, to.scalar(term, x.dtype)}); }
Term is_below(const Term& x, double limit, Translation& to) {
  return to.emit(boolean, "Less", {x, to.scalar(limit, x.dtype)});
}

Term truncate(const Term& x, Translation& to) {
  return is_float(x.dtype) ? to.where(is_below(x, 0, to), to.emit("Ceil", {x}), to.emit("Floor", {x})) : x;
}

// `exp(x) - 1` and `log(1 + x)` lose every digit near 0, and these forms do not.
Term exp_minus_one(const Term& x, Translation& to) {
  return to.emit("Mul", {to.emit("Tanh", {times(x, 0.5, to)}), plus(to.emit("Exp", {x}), 1, to)});
}
Term log_of_one_plus(const Term& x, Translation& to) {
  const Term near_zero = times(to.emit("Atanh", {to.emit("Div", {x, plus(x, 2, to)})}), 2, to);
  return to.where(is_below(to.emit("Abs", {x}), 0.5, to), near_zero, to.emit("Log", {plus(x, 1, to)}));
}

Term truncated_remainder(const Term& a, const Term& b, Translation& to) {
  if (is_float(a.dtype)) return to.emit("Mod", {a, b}, {{"fmod", int64_t{1}}});
  return to.emit("Sub", {a, to.emit("Mul", {to.emit("Div", {a, b}), b})});
}

Term floored_remainder(const Term& a, const Term& b, Translation& to) {
  if (!is_float(a.dtype)) return to.modulo(a, b);
  const Term rest = truncated_remainder(a, b, to);
  const Term signs_differ = is_below(to.emit("Mul", {rest, to.emit("Sign", {b})}), 0, to);
  return to.where(signs_differ, to.emit("Add", {rest, b}), rest);
}

Terms division(const ir::Node& node, Translation& to) {
  if (!node.is(ops::fmod) && !node.is(ops::remainder) && !node.is(ops::trunc_divide) && !node.is(ops::floor_divide))
    return {};
  const Term a = to[node.inputs()[0]], b = to[node.inputs()[1]];
  require_arithmetic(a.dtype);
  if (node.is(ops::fmod)) return {truncated_remainder(a, b, to)};
  if (node.is(ops::remainder)) return {floored_remainder(a, b, to)};
  if (node.is(ops::trunc_divide)) return {truncate(to.emit("Div", {a, b}), to)};
  require(!is_float(a.dtype), "the floor of a rounded quotient is not PyTorch's floor division of floats");
  return {to.floor_divide(a, b)};
}

Terms function(const ir::Node& node, Translation& to) {
  const auto x = [&] { return to[node.inputs().front()]; };
  if (node.is(ops::rsqrt)) return {to.emit("Reciprocal", {to.emit("Sqrt", {x()})})};
  if (node.is(ops::log2)) return {times(to.emit("Log", {x()}), std::numbers::log2e, to)};
  if (node.is(ops::log10)) return {times(to.emit("Log", {x()}), std::numbers::log10e, to)};
  if (node.is(ops::expm1)) return {exp_minus_one(x(), to)};
  if (node.is(ops::log1p)) return {log_of_one_plus(x(), to)};
  if (node.is(ops::trunc)) return {truncate(x(), to)};
  if (node.is(ops::hardsigmoid)) return {to.emit("HardSigmoid", {x()}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}})};
  if (const auto args = node.as(ops::elu)) return {to.emit("Elu", {x()}, {{"alpha", static_cast<float>(args->alpha)}})};
  if (const auto args = node.as(ops::leaky_relu))
    return {to.emit("LeakyRelu", {x()}, {{"alpha", static_cast<float>(args->slope)}})};
  if (const auto args = node.as(ops::gelu))
    return {to.emit("Gelu", {x()}, {{"approximate", args->approximate ? "tanh" : "none"}})};
  if (const auto args = node.as(ops::clamp)) {
    // A bound that is left out means the largest finite number, which would change an infinity.
    const DType dtype = args->input.dtype();
    return {to.emit("Clip", {x(), to.scalar(args->min, dtype), to.scalar(args->max, dtype)})};
  }
  if (const auto args = node.as(ops::cast)) return {to.cast(x(), args->dtype)};
  if (const auto args = node.as(ops::where)) {
    const Term chosen = to.where(x(), to.number(args->if_true), to.number(args->if_false));
    return {to.cast(chosen, args->if_true.dtype())};
  }
  return {};
}

}  // namespace

Terms translate_arithmetic(const ir::Node& node, Translation& to) {
  if (const Plain* row = find(plain_operators, node)) return {plain(*row, node, to)};
  if (const Plain* row = find(comparisons, node)) return {compare(*row, node, to)};
  const Terms results = function(node, to);
  return results.empty() ? division(node, to) : results;
}

}  // namespace taper::onnx
