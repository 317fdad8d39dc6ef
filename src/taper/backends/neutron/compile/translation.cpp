#include "taper/backends/neutron/compile/translation.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/neighbours.h"
#include "taper/partition/dequantized.h"

namespace taper::backends::neutron {
namespace {

using ir::Node;
using ir::Value;
using partition::is_weight;
using tflite::Activation;

constexpr std::pair<int32_t, int32_t> no_limits{INT8_MIN, INT8_MAX};
constexpr std::string_view float_operand =
    "Neutron computes only on int8, and its operands are not all quantized (see --quantize)";

/// Of any operand and of the result.
int64_t max_rank_of(const Node& node) {
  if (node.is(ops::view)) return 7;
  if (node.is(ops::permute)) return 6;
  return node.is(ops::convolution) || node.is(ops::prelu) || node.is(ops::softmax) ? 4 : 5;
}

const Rule& rule_for(const Node& node) {
  static const partition::RuleTable<Rule> rules("Neutron has no such operator",
                                                {arithmetic_rules(), image_rules(), layer_rules(), movement_rules()});
  const Rule& found = rules.rule_for(node);
  const int64_t most = max_rank_of(node);
  for (const ir::Values& values : {node.inputs(), node.results()}) {
    for (const Value value : values)
      require(value.rank() <= most, "Neutron has it up to rank {}, not {}", most, value.rank());
  }
  return found;
}

}  // namespace

Quantization quantization_of(const ops::PerTensor& args) {
  require(args.dtype == DType::i8, "Neutron's activations are int8, not {}", args.dtype);
  const auto scale = static_cast<float>(args.scale);
  require(scale > 0 && std::isnormal(scale), "Neutron cannot use the scale {}", args.scale);
  require(args.zero_point >= INT8_MIN && args.zero_point <= INT8_MAX, "Neutron cannot use the zero point {}",
          args.zero_point);
  return {{scale}, static_cast<int32_t>(args.zero_point)};
}

int64_t quantized(double real, const Quantization& quantization) {
  require(!std::isnan(real), "integers cannot hold NaN");
  // In float32, as the graph's own conversions are.
  const double steps = std::nearbyint(static_cast<float>(real) * (1 / quantization.scale()));
  return static_cast<int64_t>(std::clamp<double>(steps + quantization.zero_point, INT8_MIN, INT8_MAX));
}

Sizes sizes_of(const ir::Dims& shape) {
  require(is_static(shape), "Neutron takes no dynamic sizes, such as {}", shape);
  Sizes sizes;
  for (const ir::Dim& size : shape) sizes.push_back(size.value());
  return sizes;
}

void Translation::add_input(Value integers) {
  stored(integers, quantization_of(*integers.uses().front().node->as(ops::dequantize_per_tensor)));
}

void Translation::translate(const Node& node) {
  const auto cluster = partition::QuantizedNode::around(node);
  if (cluster && cluster->centre != &node) return;
  if (ops::is_dequantize(node.op())) {
    // Its user reads the integers, or refuses them.
    return require(!node.result().uses().empty() && !ops::is_graph_output(node.result()),
                   "Neutron gives int8, and the CPU converts it");
  }
  if (const auto args = node.as(ops::quantize_per_tensor)) {
    require(produced_by(args->input, ops::dequantize_per_tensor), "Neutron takes int8, and the CPU converts to it");
    require(!is_weight(args->input), "it depends only on constants");
    return translate_cluster(*cluster, [&] { return operand(args->input); });
  }
  const Rule& found = rule_for(node);
  require(std::ranges::any_of(node.inputs(), ops::is_dequantized), "{}", float_operand);
  require(!std::ranges::all_of(node.inputs(), is_weight), "it depends only on constants");
  require(cluster, "Neutron computes only on int8, and its result is needed in float");
  translate_cluster(*cluster, [&] { return found.translate(*this, node); });
}

void Translation::translate_cluster(const partition::QuantizedNode& cluster,
                                    const std::function<Placed()>& translate_centre) {
  const Node& node = *cluster.centre;
  std::vector<uint32_t> nodes{node.id()};
  if (cluster.clamp != nullptr) nodes.push_back(cluster.clamp->id());
  set_source(std::move(nodes), node.covers().empty() ? std::string(node.op().name()) : node.covers().front()->name);

  const ops::PerTensor conversion = *cluster.quantize->as(ops::quantize_per_tensor);
  result_shape_ = sizes_of(node.result().shape());
  result_quantization_ = quantization_of(conversion);
  limits_ = {std::max<int64_t>(conversion.min, INT8_MIN), std::min<int64_t>(conversion.max, INT8_MAX)};
  if (cluster.clamp != nullptr) limit(cluster.min, cluster.max);

  Placed result = translate_centre();
  result.id = limited(result.id);
  show(result.id, {cluster.quantize->result().id(), result.order});
  values_[cluster.quantize->result()] = std::move(result);
}

void Translation::limit(double low, double high) {
  const auto within = [&](double real) {
    return std::clamp<int64_t>(quantized(real, result_quantization_), limits_.first, limits_.second);
  };
  limits_ = {within(low), within(high)};
}

Activation Translation::take_activation() {
  for (const Activation activation :
       {Activation::none, Activation::relu, Activation::relu6, Activation::relu_n1_to_1}) {
    if (tflite::bounds_of(activation, result_quantization_) != limits_) continue;
    limits_ = no_limits;
    return activation;
  }
  return Activation::none;
}

Id Translation::limited(Id x) {
  const Quantization& grid = result_quantization_;
  const Sizes sizes = shape(x);
  switch (take_activation()) {
    case Activation::relu: return add(Op::RELU, {x}, sizes, grid);
    case Activation::relu6: return add(Op::RELU6, {x}, sizes, grid);
    case Activation::relu_n1_to_1: return add(Op::RELU_N1_TO_1, {x}, sizes, grid);
    case Activation::none: break;
  }
  x = requantized(x, grid);
  if (limits_.first > INT8_MIN) x = add(Op::MAXIMUM, {x, number(limits_.first, grid, sizes.size())}, sizes, grid);
  if (limits_.second < INT8_MAX) x = add(Op::MINIMUM, {x, number(limits_.second, grid, sizes.size())}, sizes, grid);
  return x;
}

TracedModel Translation::finish(const ir::Values& outputs) && {
  std::vector<Id> ids;
  for (const Value output : outputs) ids.push_back(arranged(values_.at(output), row_major(output.rank())).id);
  return std::move(*this).Builder::finish(ids);
}

Placed Translation::stored(Value integers, const Quantization& quantization) {
  if (const HostTensor* tensor = integers.constant())
    return {constant(*tensor, quantization), row_major(integers.rank())};
  if (!values_.contains(integers)) {
    values_[integers] = {input(sizes_of(integers.shape()), quantization), row_major(integers.rank())};
    inputs_.push_back(integers);
  }
  return values_.at(integers);
}

Placed Translation::operand(Value real) {
  const auto args = produced_by(real, ops::dequantize_per_tensor);
  require(!produced_by(real, ops::dequantize_per_channel), "Neutron has a scale for each channel only in weights");
  require(args, "{}", float_operand);
  const Quantization grid = quantization_of(*args);
  require(is_weight(real) || partition::has_one_reading(*args), "Neutron cannot read one tensor with two scales");
  return stored(args->input, grid);
}

Placed Translation::shared_operand(Value real) {
  Placed x = operand(real);
  require(quantization(x.id) == result_quantization_, "Neutron needs its operand and its result quantized alike");
  return x;
}

Placed Translation::rescaled_operand(Value real) {
  const Placed x = operand(real);
  return {requantized(x.id, result_quantization_), x.order};
}

bool Translation::computes(Value real) const {
  const auto args = produced_by(real, ops::dequantize_per_tensor);
  return args && values_.contains(args->input) && std::ranges::count(inputs_, args->input) == 0;
}

bool Translation::is_reordered(const Placed& x) const { return !partition::moves_no_element(shape_of(x), x.order); }

Placed Translation::viewed(const Placed& x, const Sizes& to) {
  // TFLite could not transpose a tensor of a higher rank back.
  constexpr size_t max_reordered_rank = 6;
  if (shape_of(x) == to) return x;
  return viewed_in(x, to, to.size() <= max_reordered_rank ? order_as(x, to) : std::nullopt);
}

Placed Translation::compute(Op op, std::vector<Id> inputs, const Order& order, const Attributes& attributes) {
  return {add(op, std::move(inputs), permuted(result_shape_, order), result_quantization_, attributes), order};
}

}  // namespace taper::backends::neutron
