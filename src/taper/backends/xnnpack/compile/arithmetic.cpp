// Elementwise functions, reductions and matrix products. Norms and attention arrive as these, decomposed.
#include <algorithm>
#include <cfloat>

#include "taper/backends/xnnpack/compile/translation.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"

namespace taper::backends::xnnpack {
namespace {

using To = Translation;

template <Op op>
Placed unary(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  return to.map({op}, to.floats(input));
}

template <Op op, class Args>
Placed with_parameter(To& to, const Args& args) {
  const auto& [input, parameter] = args;
  return to.map({.op = op, .parameter = static_cast<float>(parameter)}, to.floats(input));
}

Placed elu(To& to, const ops::Elu& args) {
  require(args.alpha > 0 && std::isnormal(static_cast<float>(args.alpha)), "XNNPACK's ELU needs a positive alpha");
  return with_parameter<Op::elu>(to, args);
}

Placed clamped(To& to, const Placed& x, double low, double high) {
  return to.map({.op = Op::clamp, .low = static_cast<float>(low), .high = static_cast<float>(high)}, x);
}

Placed clamp(To& to, const ops::Clamp& args) {
  const auto& [input, min, max] = args;
  return clamped(to, to.floats(input), min, max);
}

Placed relu(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  return clamped(to, to.floats(input), 0, INFINITY);
}

Placed gelu(To& to, const ops::Gelu& args) {
  const auto& [input, approximate] = args;
  return to.map({approximate ? Op::approximate_gelu : Op::gelu}, to.floats(input));
}

// Several of XNNPACK's functions turn NaN or infinity into a number, or a number into NaN. Its clamp does neither, and
// so can mend them.

/// `result`, and NaN wherever `x` is.
Placed with_nans_of(To& to, const Placed& x, const Placed& result) {
  return to.combine(Op::add, result, clamped(to, x, 0, 0));
}

Placed exp(To& to, const Placed& x) { return with_nans_of(to, x, to.map({Op::exp}, x)); }

/// For a function that is infinite at infinity, and NaN at minus infinity.
template <Op op>
Placed unbounded(To& to, const Placed& x) {
  const Placed finite = clamped(to, x, -INFINITY, FLT_MAX);
  const Placed result = to.map({op}, finite);
  return to.combine(Op::subtract, result, to.combine(Op::subtract, finite, x));
}

Placed reciprocal(To& to, const Placed& x) { return to.combine(Op::divide, to.number(1), x); }

/// XNNPACK's own is NaN at 0.
Placed rsqrt(To& to, const Placed& x) { return reciprocal(to, unbounded<Op::square_root>(to, x)); }

template <Placed (*function)(To&, const Placed&)>
Placed composite(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  return function(to, to.floats(input));
}

template <Op op>
Placed extreme(To& to, const ops::Binary& args) {
  const auto& [a, b] = args;
  const Placed x = to.floats(a), y = to.floats(b);
  return with_nans_of(to, y, with_nans_of(to, x, to.combine(op, x, y)));
}

/// The result is converted to its dtype like any other.
Placed cast(To& to, const ops::Cast& args) {
  const auto& [input, dtype] = args;
  require(dtype == DType::f32 || dtype == DType::f16, "XNNPACK casts to float32 and float16, not {}", dtype);
  return to.floats(input);
}

template <Op op, class Args = ops::Binary>
Placed binary(To& to, const Args& args) {
  const auto& [a, b] = args;
  const Placed first = to.floats(a);
  return op == Op::multiply && a == b ? to.map({Op::square}, first) : to.combine(op, first, to.floats(b));
}

Placed pow(To& to, const ops::Binary& args) {
  const auto& [base, exponent] = args;
  const double power = exponent.constant() != nullptr && exponent.rank() == 0 ? exponent.constant()->at(0) : NAN;
  const Placed x = to.floats(base);
  if (power == 2) return to.map({Op::square}, x);
  if (power == 3) return to.combine(Op::multiply, to.map({Op::square}, x), x);
  if (power == 0.5) return unbounded<Op::square_root>(to, x);
  if (power == -0.5) return rsqrt(to, x);
  require(power == -1, "XNNPACK has only the powers 2, 3, 0.5, -0.5 and -1");
  return reciprocal(to, x);
}

Placed softmax(To& to, const ops::Softmax& args) {
  const auto& [input, axis] = args;
  const Placed x = to.floats(input);
  return to.map({Op::softmax}, to.arranged(x, ending_with(x.order, {axis})));
}

/// XNNPACK's only reduction is the mean over the two axes before the last.
Placed mean(To& to, const ops::Reduce& args) {
  const auto& [input, reduced] = args;
  const ir::Ints& axes = reduced;
  const auto is_reduced = [&](int64_t axis) { return std::binary_search(axes.begin(), axes.end(), axis); };
  const auto pooled = [](Id id) {
    return Node{.op = Op::global_average_pooling, .inputs = {id}, .flags = flag_keep_axes};
  };
  const Placed x = to.floats(input);

  // The reduced axes gather at the innermost of them.
  Order order = x.order;
  const auto last = std::find_if(order.rbegin(), order.rend(), is_reduced).base();
  const auto first = std::stable_partition(order.begin(), last, std::not_fn(is_reduced));
  const bool can_reshape = count_dynamic(input.shape()) <= 1;
  if (axes.size() == 2 && x.rank() > 2 && (order.end() - last == 1 || !can_reshape)) {
    order = ending_with(ending_with(x.order, axes), {*std::find_if_not(x.order.rbegin(), x.order.rend(), is_reduced)});
    return to.compute(pooled(to.arranged(x, order).id), to.result_shape(), order);
  }
  if (can_reshape) {
    const auto size = [&](auto begin, auto end) { return ir::product(permuted(to.shape_of(x), Order(begin, end))); };
    const ir::Dim outer = size(order.begin(), first), inner = size(last, order.end());
    const Id rows = to.reshaped(to.arranged(x, order).id, {outer, 1, size(first, last), inner});
    return {to.reshaped(to.add(pooled(rows), {outer, 1, 1, inner}), permuted(to.result_shape(), order)), order};
  }
  const ir::Dim& count = input.dim(axes.front());
  require(axes.size() == 1 && count.is_static(),
          "with the dynamic shape {}, XNNPACK reduces two axes or one static one", input.shape());
  order = ending_with(x.order, axes);
  const Id weights = to.filled({1, count}, 1 / static_cast<double>(count.value()));
  return to.compute({Op::fully_connected, {to.arranged(x, order).id, weights, no_id}}, to.result_shape(), order);
}

Placed sum(To& to, const ops::Reduce& args) {
  const ir::Dim count = ir::product(permuted(args.input.shape(), args.axes));
  require(count.is_static(), "XNNPACK sums only over static sizes, not {}", count);
  return to.combine(Op::multiply, mean(to, args), to.number(static_cast<double>(count.value())));
}

/// `b` is read whichever way round it lies.
Placed product(To& to, const Placed& a, const Placed& b, const ir::Dims& shape) {
  Order b_order = row_major(b.rank());
  const bool is_transposed = b.order.back() == b.rank() - 2;
  if (is_transposed) b_order = ending_with(b_order, {b.rank() - 2});
  return to.compute({.op = Op::matrix_multiply,
                     .inputs = {to.arranged(a, row_major(a.rank())).id, to.arranged(b, b_order).id},
                     .flags = is_transposed ? flag_transposed : 0},
                    shape, row_major(std::ssize(shape)));
}

Placed matmul(To& to, const ops::MatMul& args) {
  const auto& [a, b] = args;
  const Placed rows = to.floats(a);
  return product(to, rows, to.floats(b), to.result_shape());
}

Placed linear(To& to, const ops::Linear& args) {
  const auto& [input, weight, bias] = args;
  Placed x = to.floats(input);
  const Order order = ending_with(x.order, {x.rank() - 1});
  const bool packs_bias = bias && is_weight(weight) && is_weight(*bias);
  x = to.compute({Op::fully_connected,
                  {to.arranged(x, order).id, to.in_order(weight, {0, 1}), packs_bias ? to.floats(*bias).id : no_id}},
                 to.result_shape(), order);
  return bias && !packs_bias ? to.combine(Op::add, x, to.floats(*bias)) : x;
}

}  // namespace

std::vector<Rule> arithmetic_rules() {
  return {
      rule(ops::abs, unary<Op::abs>),
      rule(ops::neg, unary<Op::negate>),
      rule(ops::floor, unary<Op::floor>),
      rule(ops::ceil, unary<Op::ceiling>),
      rule(ops::sqrt, composite<unbounded<Op::square_root>>),
      rule(ops::rsqrt, composite<rsqrt>),
      rule(ops::exp, composite<exp>),
      rule(ops::log, composite<unbounded<Op::log>>),
      rule(ops::sin, unary<Op::sin>),
      rule(ops::cos, unary<Op::cos>),
      rule(ops::tanh, unary<Op::tanh>),
      rule(ops::sigmoid, unary<Op::sigmoid>),
      rule(ops::hardswish, unary<Op::hardswish>),
      rule(ops::leaky_relu, with_parameter<Op::leaky_relu>),
      rule(ops::elu, elu),
      rule(ops::clamp, clamp),
      rule(ops::relu, relu),
      rule(ops::gelu, gelu),
      rule(ops::reciprocal, composite<reciprocal>),
      rule(ops::cast, cast),
      rule(ops::add, binary<Op::add>),
      rule(ops::sub, binary<Op::subtract>),
      rule(ops::mul, binary<Op::multiply>),
      rule(ops::div, binary<Op::divide>),
      rule(ops::minimum, extreme<Op::minimum>),
      rule(ops::maximum, extreme<Op::maximum>),
      rule(ops::prelu, binary<Op::prelu, ops::Prelu>),
      rule(ops::pow, pow),
      rule(ops::softmax, softmax),
      rule(ops::mean, mean),
      rule(ops::sum, sum),
      rule(ops::matmul, matmul),
      rule(ops::bmm, matmul),
      rule(ops::linear, linear),
  };
}

}  // namespace taper::backends::xnnpack
