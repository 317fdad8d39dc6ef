#include "taper/backends/cortex_m/compile/translation.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/neighbours.h"

namespace taper::backends::cortex_m {
namespace {

using ir::Node;
using ir::Value;

constexpr std::string_view float_operand =
    "the Cortex-M kernels compute on int8, and its operands are not all quantized (see --quantize)";

const Rule& rule_for(const Node& node) {
  static const partition::RuleTable<Rule> rules(
      "there is no Cortex-M kernel for it", {elementwise_rules(), layer_rules(), pooling_rules(), movement_rules()});
  return rules.rule_for(node);
}

}  // namespace

Grid Grid::of(const ops::PerTensor& args) {
  require(args.dtype == DType::i8, "the Cortex-M kernels' activations are int8, not {}", args.dtype);
  const auto scale = static_cast<float>(args.scale);
  require(scale > 0 && std::isnormal(scale), "the Cortex-M kernels cannot use the scale {}", args.scale);
  require(args.zero_point >= INT8_MIN && args.zero_point <= INT8_MAX,
          "the Cortex-M kernels cannot use the zero point {}", args.zero_point);
  return {scale, static_cast<int32_t>(args.zero_point)};
}

Sizes sizes_of(const ir::Dims& shape) {
  require(is_static(shape), "the Cortex-M kernels take no dynamic sizes, such as {}", shape);
  require(shape.size() <= max_axes, "the Cortex-M kernels take up to {} axes, not {}", max_axes, shape.size());
  Sizes sizes;
  int64_t count = 1;
  for (const ir::Dim& size : shape) count = narrow(count * sizes.emplace_back(narrow(size.value())));
  require(count > 0, "the Cortex-M kernels take no empty tensors");
  return sizes;
}

void Translation::translate(const Node& node) {
  if (const auto quantized = partition::QuantizedNode::around(node)) {
    if (quantized->centre == &node) translate_quantized(*quantized);
  } else if (node.is(ops::quantize_per_tensor)) {
    quantize(node);
  } else if (node.is(ops::dequantize_per_tensor) || node.is(ops::dequantize_per_channel)) {
    // Any other user reads the integers, or refuses them.
    if (ops::is_graph_output(node.result())) dequantize(node);
  } else {
    rule_for(node);
    require(std::ranges::any_of(node.inputs(), ops::is_dequantized), "{}", float_operand);
    refuse("the Cortex-M kernels compute on int8, and its result is needed in float");
  }
}

void Translation::begin_result(const Node& quantize) {
  const ops::PerTensor args = *quantize.as(ops::quantize_per_tensor);
  require(args.input.dtype() == DType::f32, "the Cortex-M kernels stand for float32, not {}", args.input.dtype());
  result_shape_ = sizes_of(args.input.shape());
  result_grid_ = Grid::of(args);
  const auto low = std::clamp<int64_t>(args.min, INT8_MIN, INT8_MAX),
             high = std::clamp<int64_t>(args.max, low, INT8_MAX);
  limits_ = {result_grid_.zero_point, static_cast<int32_t>(low), static_cast<int32_t>(high)};
}

void Translation::translate_quantized(const partition::QuantizedNode& node) {
  begin_work({node.centre->id(), node.clamp != nullptr ? node.clamp->id() : Provenance::none});
  begin_result(*node.quantize);
  limits_ = {limits_.zero_point, nearest(node.min), nearest(node.max)};
  const View result = rule_for(*node.centre).translate(*this, *node.centre);
  end_work(node.quantize->result().id(), result);
  values_[node.quantize->result()] = result;
}

void Translation::quantize(const Node& node) {
  begin_work({node.id(), Provenance::none});
  begin_result(node);
  const View reals = stored(node.inputs().front());
  const View result =
      compute(KernelId::quantize, data_of(Conversion{narrow(reals.count()), 1 / result_grid_.scale, limits_}), {reals},
              row_major(reals.rank()));
  end_work(node.result().id(), result);
  values_[node.result()] = result;
}

void Translation::dequantize(const Node& node) {
  require(node.result().dtype() == DType::f32, "the Cortex-M kernels give float32, not {}", node.result().dtype());
  begin_work({node.id(), Provenance::none});
  const auto [integers, grid] = operand(node.result());
  const Order order = row_major(integers.rank());
  const View reals = values_[node.result()] = temporary(integers.shape, order, DType::f32);
  add_step(KernelId::dequantize, data_of(Conversion{narrow(reals.count()), grid.scale, {grid.zero_point}}),
           {arranged(integers, order)}, reals);
}

partition::DelegateBlob Translation::finish(const ir::Values& outputs) && {
  std::vector<View> views;
  for (const Value output : outputs) views.push_back(values_.at(output));
  return std::move(*this).Builder::finish(views);
}

View Translation::stored(Value value) {
  if (const auto found = values_.find(value); found != values_.end()) return found->second;
  const Sizes shape = sizes_of(value.shape());
  return values_[value] = value.constant() != nullptr ? constant(*value.constant()) : input(shape, value.dtype());
}

Operand Translation::operand(Value real) {
  require(!produced_by(real, ops::dequantize_per_channel),
          "the Cortex-M kernels have a scale for each channel only in weights");
  const auto args = produced_by(real, ops::dequantize_per_tensor);
  require(args, "{}", float_operand);
  const Grid grid = Grid::of(*args);
  require(args->input.dtype() == DType::i8, "the Cortex-M kernels read int8, not {}", args->input.dtype());
  return {stored(args->input), grid};
}

View Translation::looked_up(Value real, const std::function<HostTensor(const HostTensor&)>& function) {
  const auto [integers, grid] = operand(real);
  Table table{.count = narrow(integers.count())};
  HostTensor reals = HostTensor::allocate(DType::f32, {std::ssize(table.entries)});
  for (int i = 0; i < reals.numel(); ++i)
    reals.mutable_data<float>()[i] = static_cast<float>(INT8_MIN + i - grid.zero_point) * grid.scale;
  reals = function(reals);
  for (int i = 0; i < reals.numel(); ++i) table.entries[i] = nearest(reals.at(i));
  const View x = arranged(integers, integers.order());
  View result = temporary(x.shape, integers.order());
  add_step(KernelId::table, data_of(table), {x}, result);
  return result;
}

View Translation::like_result(Value real) {
  const auto [integers, grid] = operand(real);
  if (grid == result_grid_ && limits_.min == INT8_MIN && limits_.max == INT8_MAX) return integers;
  return looked_up(real, std::identity());
}

int8_t Translation::nearest(double real) const {
  // In float32, as the graph's own conversions are.
  const double steps = std::isnan(real) ? 0 : std::nearbyint(static_cast<float>(real) * (1 / result_grid_.scale));
  return static_cast<int8_t>(std::clamp<double>(steps + limits_.zero_point, limits_.min, limits_.max));
}

Rescale Translation::rescale_from(double unit) const {
  const double factor = unit / result_scale();
  int exponent = 0;
  std::frexp(factor, &exponent);
  const int shift = std::max(exponent + Rescale::fraction_bits, -Rescale::max_shift);
  require(shift <= Rescale::max_shift, "its result's scale is {} times as fine as that of its sums", factor);
  const double multiplier = std::nearbyint(std::ldexp(factor, 31 + Rescale::fraction_bits - shift));
  return {static_cast<int32_t>(std::min<double>(multiplier, INT32_MAX)), shift};
}

View Translation::compute(KernelId kernel, Data parameters, std::vector<View> inputs, const Order& order,
                          int64_t scratch_bytes) {
  View result = temporary(result_shape_, order);
  add_step(kernel, std::move(parameters), std::move(inputs), result, scratch_bytes);
  return result;
}

}  // namespace taper::backends::cortex_m
