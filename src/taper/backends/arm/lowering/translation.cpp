#include "taper/backends/arm/lowering/translation.h"

#include <algorithm>
#include <cmath>

#include "taper/backends/arm/lowering/rules.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/neighbours.h"

namespace taper::backends::tosa {
namespace {

using RuleTable = partition::RuleTable<Rule>;

bool is_comparison(Op op) { return op == Op::equal || op == Op::greater || op == Op::greater_equal; }

}  // namespace

void Translation::translate(const ir::Node& node) {
  size_sources.clear();
  result_grid_.reset();
  if (ops::is_dequantize(node.op())) {
    // Its user reads the integers, or says why not.
    return require(!ops::is_graph_output(node.result()), "the CPU turns integers into floats");
  }
  if (const auto quantized = partition::QuantizedNode::around(node)) {
    if (quantized->centre == &node) translate_quantized(*quantized);
    return;
  }
  require(!ops::is_quantize(node.op()), "the CPU turns floats into integers");
  require(std::ranges::none_of(node.inputs(), ops::is_dequantized),
          "it reads quantized values and gives floats, and the CPU turns integers into floats");
  static const RuleTable rules("TOSA has no such operator",
                               {float_rules(), layer_rules(), movement_rules(), pooling_rules(), resize_rules()});
  const Rule& found = rules.rule_for(node);
  result_shape_ = node.result().shape();
  values_[node.result()] = found.translate(*this, node);
}

void Translation::translate_quantized(const partition::QuantizedNode& node) {
  static const RuleTable rules(
      "TOSA has no such operator for integers",
      {integer_rules(), integer_norm_rules(), layer_rules(), movement_rules(), pooling_rules(), resize_rules()});
  const Rule& found = rules.rule_for(*node.centre);
  const ops::PerTensor quantize = *node.quantize->as(ops::quantize_per_tensor);
  const Grid grid = result_grid_.emplace(Grid::of(quantize));
  result_shape_ = node.centre->result().shape();
  const Placed result = found.translate(*this, *node.centre);
  const auto bound = [&](double real) {
    return std::clamp(grid.nearest(real), static_cast<double>(quantize.min), static_cast<double>(quantize.max));
  };
  values_[node.quantize->result()] = clamped(result, bound(node.min), bound(node.max));
}

Graph Translation::finish(const ir::Values& outputs) && {
  std::vector<Id> ids;
  for (const ir::Value output : outputs) ids.push_back(arranged(stored(output), row_major(output.rank())).id);
  return std::move(*this).Builder::finish(ids);
}

Placed Translation::stored(ir::Value value) {
  if (!values_.contains(value)) {
    const std::optional<Element> element = element_of(value.dtype());
    require(element && element != Element::f16, "Taper writes no {} tensors in TOSA", value.dtype());
    const HostTensor* data = value.constant();
    values_[value] = {data != nullptr ? constant(*element, *data) : input(*element, value.shape()),
                      row_major(value.rank())};
  }
  size_sources.push_back(values_[value].id);
  return values_[value];
}

Placed Translation::floats(ir::Value value) {
  require(value.dtype() == DType::f32, "Taper writes this operator for float32, not {}", value.dtype());
  return stored(value);
}

Quantized Translation::integers(ir::Value value) {
  if (const auto args = produced_by(value, ops::dequantize_per_tensor)) return {stored(args->input), Grid::of(*args)};
  const HostTensor* data = value.constant();
  require(data != nullptr && data->numel() == 1 && std::isfinite(data->at(0)),
          "an operand is not quantized with one scale, while the result is");
  const double real = data->at(0);
  const Grid grid{result_grid().type, real == 0 ? result_grid().scale : std::abs(real) / INT8_MAX};
  return {{number(grid.type, grid.nearest(real), value.rank()), row_major(value.rank())}, grid};
}

Quantized Translation::numbers(ir::Value value) {
  return is_quantized() ? integers(value) : Quantized{floats(value), {Element::f32}};
}

Placed Translation::like_result(ir::Value value) {
  return is_quantized() ? rescaled(integers(value), result_grid()) : stored(value);
}

Placed Translation::viewed(const Placed& x, const ir::Dims& shape) {
  if (shape_of(x) == shape) return x;
  std::optional<Order> order = order_as(x, shape);
  // An axis of size 1 may go anywhere, and an NPU wants a batch of 1.
  if (order && is_static(shape))
    std::stable_partition(order->begin(), order->end(), [&](int64_t axis) { return shape[axis] == 1; });
  return viewed_in(x, shape, order);
}

Placed Translation::map(Op op, const Placed& x, const std::vector<Id>& others, std::optional<Element> type) {
  std::vector<Id> inputs{x.id};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return {add(op, inputs, type.value_or(this->type(x.id)), shape(x.id)), x.order};
}

Placed Translation::combine(Op op, std::vector<Placed> operands, const std::vector<Id>& others, Attributes attributes) {
  ir::Dims result;
  for (const Placed& x : operands) result = ops::broadcast_shapes(result, shape_of(x));
  for (Placed& x : operands) x = viewed(x, ops::joined(ir::Dims(result.size() - x.order.size(), 1), shape_of(x)));
  // The largest operand stays as it is. Of two equals, the one in an order that some operator chose does.
  const Order order = std::ranges::max(operands, {}, [&](const Placed& x) {
                        return std::tuple(!is_constant(x.id), shape_of(x) == result, x.order != row_major(x.rank()));
                      }).order;
  std::vector<Id> inputs;
  for (const Placed& x : operands) inputs.push_back(arranged(x, order).id);
  const Element element = is_comparison(op) ? Element::boolean : type(inputs.back());
  inputs.insert(inputs.end(), others.begin(), others.end());
  return {add(op, inputs, element, permuted(result, order), std::move(attributes)), order};
}

Placed Translation::multiplied(const Placed& a, const Placed& b, int shift) {
  return combine(Op::mul, {a, b}, {number(Element::i8, shift)});
}

Placed Translation::clamped(const Placed& x, double min, double max) {
  const Grid whole{type(x.id)};
  if (whole.type != Element::f32 && min <= whole.min() && max >= whole.max()) return x;
  return {add(Op::clamp, {x.id}, whole.type, shape(x.id), {.min = min, .max = max}), x.order};
}

Placed Translation::reduced(Op op, Placed x, const Ints& axes) {
  for (int64_t axis = x.rank(); axis-- > 0;) {
    if (std::ranges::count(axes, x.order[axis]) > 0 && shape(x.id)[axis] != 1)
      x.id = add(op, {x.id}, type(x.id), ops::with_size(shape(x.id), axis, 1), {.axes = {axis}});
  }
  return x;
}

Placed Translation::rescaled(const Quantized& x, const Grid& to, std::span<const double> scales) {
  const Grid& from = x.grid;
  if (scales.empty()) {
    const bool keeps_every_integer = std::abs(from.scale / to.scale - 1) * (from.max() - from.min()) < 0.25;
    if (from.type == to.type && from.zero_point == to.zero_point && keeps_every_integer) return x;
    scales = {&from.scale, 1};
  }
  // A factor is `multiplier / 2^shift`. A 48-bit sum leaves room for only 16 bits of multiplier.
  constexpr int min_shift = 2, max_shift = 62;
  const int bits = from.type == Element::i48 ? 15 : 31;
  std::vector<double> multipliers, shifts;
  for (const double scale : scales) {
    const double factor = scale / to.scale;
    int shift = std::min(bits - 1 - std::ilogb(factor), max_shift);
    if (std::round(std::ldexp(factor, shift)) == std::ldexp(1, bits)) --shift;
    require(shift >= min_shift, "TOSA cannot rescale by a factor as large as {:.3g}", factor);
    multipliers.push_back(std::round(std::ldexp(factor, shift)));
    shifts.push_back(shift);
  }
  return map(Op::rescale, x,
             {list(bits == 15 ? Element::i16 : Element::i32, multipliers), list(Element::i8, shifts),
              zero_point_of(from), zero_point_of(to)},
             to.type);
}

Graph try_translation(const ir::Node& node, const Profile& profile) {
  Translation trial(profile, Builder::Mode::trial);
  trial.translate(node);
  return std::move(trial).finish({});
}

Graph translate_partition(const ir::Graph& partition, const Profile& profile) {
  Translation whole(profile, Builder::Mode::real);
  for (const ir::Value input : partition.inputs()) whole.stored(input);
  for (const ir::Node& node : partition) whole.translate(node);
  return std::move(whole).finish(partition.outputs());
}

}  // namespace taper::backends::tosa
