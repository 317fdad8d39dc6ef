// Elementwise operators, reductions and softmax.

#include <cmath>

#include "taper/backends/neutron/compile/quantization.h"
#include "taper/backends/neutron/compile/translation.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/reduction.h"

namespace taper::backends::neutron {
namespace {

using To = Translation;
using ir::Value;

/// TFLite's kernels turn a ratio of scales into a fixed-point number, and some abort if it is out of their range.
void require_usable_scales(bool are_usable) {
  require(are_usable, "the scales of its operands and of its result are too far apart");
}

void require_fixed_range(const To& to, quantize::Interval range) {
  const quantize::Grid grid = neutron::fixed_grid(range);
  require(
      to.result_quantization() == Quantization{{static_cast<float>(grid.scale)}, static_cast<int32_t>(grid.zero_point)},
      "Neutron gives its result only with the scale 1/{} and the zero point {}", 1 / grid.scale, grid.zero_point);
}

Placed map(To& to, Op op, Value input, const Attributes& attributes = {}) {
  const Placed x = to.operand(input);
  return to.compute(op, {x.id}, x.order, attributes);
}

template <Op op>
Placed function(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  if (op == Op::LOGISTIC) require_fixed_range(to, probabilities);
  if (op == Op::TANH) require_fixed_range(to, tanh_range);
  if (op == Op::HARD_SWISH)
    require_usable_scales(to.quantization(to.operand(input).id).scale() < 128 * to.result_quantization().scale());
  return map(to, op, input);
}

Placed leaky_relu(To& to, const ops::LeakyRelu& args) {
  const auto& [input, slope] = args;
  return map(to, Op::LEAKY_RELU, input, {.factor = static_cast<float>(slope)});
}

Placed clamp(To& to, const ops::Clamp& args) {
  const auto& [input, min, max] = args;
  to.limit(min, max);
  return to.operand(input);
}

Placed relu(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  return clamp(to, {input, 0, HUGE_VAL});
}

Placed combine(To& to, Op op, Placed a, Placed b) {
  const Sizes& shape = to.result_shape();
  for (Placed* x : {&a, &b}) {
    Sizes sizes = to.shape_of(*x);
    sizes.insert(sizes.begin(), shape.size() - sizes.size(), 1);
    *x = to.viewed(*x, sizes);
  }
  require(to.shape_of(a) == shape || to.shape_of(b) == shape, "Neutron broadcasts only one of the operands");
  // The operand that would cost most to move stays as it is.
  const auto cost = [&](const Placed& x) {
    return std::tuple(!to.is_constant(x.id), to.shape_of(x) == shape, to.is_reordered(x));
  };
  const Order order = (cost(a) >= cost(b) ? a : b).order;
  const bool fuses = op == Op::ADD || op == Op::SUB || op == Op::MUL;
  if (op == Op::ADD || op == Op::SUB) {
    const float coarser = std::max(to.quantization(a.id).scale(), to.quantization(b.id).scale());
    require_usable_scales(coarser < 0x1p19F * to.result_quantization().scale());
  }
  return to.compute(op, {to.arranged(a, order).id, to.arranged(b, order).id}, order,
                    {fuses ? to.take_activation() : tflite::Activation::none});
}

/// Whether it is a quantized constant that holds only this number.
bool is_all(Value real, double number) {
  const auto args = produced_by(real, ops::dequantize_per_tensor);
  const HostTensor* integers = args ? args->input.constant() : nullptr;
  for (int64_t i = 0; integers != nullptr && i < integers->numel(); ++i) {
    if (static_cast<float>((integers->at(i) - static_cast<double>(args->zero_point)) * args->scale) != number)
      return false;
  }
  return integers != nullptr;
}

template <Op op>
Placed arithmetic(To& to, const ops::Binary& args) {
  const auto& [a, b] = args;
  const auto leaves_alone = [&](Value neutral, Value other) {
    return is_all(neutral, op == Op::MUL ? 1 : 0) && sizes_of(other.shape()) == to.result_shape();
  };
  if (leaves_alone(b, a)) return to.operand(a);
  if (op != Op::SUB && leaves_alone(a, b)) return to.operand(b);
  const Placed first = to.operand(a);
  return combine(to, op, first, to.operand(b));
}

template <Op op>
Placed extreme(To& to, const ops::Binary& args) {
  const auto& [a, b] = args;
  const Placed first = to.rescaled_operand(a);
  return combine(to, op, first, to.rescaled_operand(b));
}

/// TFLite has no int8 negation.
Placed negate(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  const Placed x = to.operand(input);
  const Quantization grid = to.quantization(x.id);
  return combine(to, Op::SUB, {to.number(grid.zero_point, grid, 0), {}}, x);
}

Placed prelu(To& to, const ops::Prelu& args) {
  const auto& [input, slope] = args;
  const Placed x = to.operand(input);
  return combine(to, Op::PRELU, x, to.operand(slope));
}

template <Op op>
Placed reduce(To& to, const ops::Reduce& args) {
  const auto& [input, axes] = args;
  if (sizes_of(input.shape()) == to.result_shape()) return to.operand(input);
  const Placed x = op == Op::MEAN || op == Op::SUM ? to.shared_operand(input) : to.rescaled_operand(input);
  Sizes places;
  for (const int64_t axis : axes) places.push_back(x.place_of(axis));
  std::ranges::sort(places);
  return to.compute(op, {x.id, to.integers(places)}, x.order);
}

Placed softmax(To& to, const ops::Softmax& args) {
  constexpr int64_t max_channels = 2040, max_rows = 4096, max_elements = 524288;
  const auto& [input, axis] = args;
  const Placed x = to.operand(input);
  const int64_t elements = tflite::product(to.result_shape()), channels = to.result_shape()[axis];
  require(channels <= max_channels && elements / channels <= max_rows && elements <= max_elements,
          "Neutron's softmax takes up to {} channels, {} rows and {} elements, not {} channels in {} rows",
          max_channels, max_rows, max_elements, channels, elements / channels);
  require_fixed_range(to, probabilities);
  require_usable_scales(to.quantization(x.id).scale() > 0x1p-26F);
  const Placed rows = to.arranged(x, ending_with(x.order, {axis}));
  return to.compute(Op::SOFTMAX, {rows.id}, rows.order);
}

}  // namespace

std::vector<Rule> arithmetic_rules() {
  return {rule(ops::abs, function<Op::ABS>),
          rule(ops::exp, function<Op::EXP>),
          rule(ops::log, function<Op::LOG>),
          rule(ops::rsqrt, function<Op::RSQRT>),
          rule(ops::sigmoid, function<Op::LOGISTIC>),
          rule(ops::tanh, function<Op::TANH>),
          rule(ops::hardswish, function<Op::HARD_SWISH>),
          rule(ops::leaky_relu, leaky_relu),
          rule(ops::relu, relu),
          rule(ops::clamp, clamp),
          rule(ops::neg, negate),
          rule(ops::prelu, prelu),
          rule(ops::add, arithmetic<Op::ADD>),
          rule(ops::sub, arithmetic<Op::SUB>),
          rule(ops::mul, arithmetic<Op::MUL>),
          rule(ops::maximum, extreme<Op::MAXIMUM>),
          rule(ops::minimum, extreme<Op::MINIMUM>),
          rule(ops::mean, reduce<Op::MEAN>),
          rule(ops::sum, reduce<Op::SUM>),
          rule(ops::amax, reduce<Op::REDUCE_MAX>),
          rule(ops::amin, reduce<Op::REDUCE_MIN>),
          rule(ops::softmax, softmax)};
}

}  // namespace taper::backends::neutron
