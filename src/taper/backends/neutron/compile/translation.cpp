#include "taper/backends/neutron/compile/translation.h"

#include <algorithm>

#include "taper/ops/core/movement.h"

namespace taper::backends::neutron {
namespace {

using ir::Node;
using ir::Value;
using tflite::Activation;

constexpr std::pair<int32_t, int32_t> no_limits{INT8_MIN, INT8_MAX};
constexpr std::string_view float_operand =
    "Neutron computes only on int8, and its operands are not all quantized (see --quantize)";

const Rule& rule_for(const Node& node) {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (const auto& family : {arithmetic_rules(), image_rules(), layer_rules(), movement_rules()})
      all.insert(all.end(), family.begin(), family.end());
    return all;
  }();
  const auto found = std::ranges::find(rules, &node.op(), &Rule::op);
  require(found != rules.end(), "Neutron has no such operator");
  for (const ir::Values& values : {node.inputs(), node.results()}) {
    for (const Value value : values)
      require(value.rank() <= found->max_rank, "Neutron has it up to rank {}, not {}", found->max_rank, value.rank());
  }
  return *found;
}

bool is_constant_operand(Value value) {
  const Node* producer = value.producer();
  if (producer == nullptr) return value.constant() != nullptr;
  return ops::is_dequantize(producer->op()) && producer->inputs().front().constant() != nullptr;
}

/// In TFLite a scale belongs to the tensor, so all who write and read one must agree on it.
void require_one_reading(const ops::PerTensor& args) {
  const auto require_same = [&](const std::optional<ops::PerTensor>& other) {
    require(!other || quantization_of(*other) == quantization_of(args),
            "Neutron cannot read one tensor with two scales");
  };
  require_same(produced_by(args.input, ops::quantize_per_tensor));
  for (const ir::Use& use : args.input.uses()) require_same(use.node->as(ops::dequantize_per_tensor));
}

}  // namespace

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
  if (is_in_ending(node)) return;
  if (ops::is_dequantize(node.op())) {
    // Its user reads the integers, or refuses them.
    const auto is_output = [&](const ir::Use& use) { return use.node == &node.result().graph().exit(); };
    const std::span<const ir::Use> uses = node.result().uses();
    return require(!uses.empty() && std::ranges::none_of(uses, is_output),
                   "Neutron gives int8, and the CPU converts it");
  }
  if (const auto args = node.as(ops::quantize_per_tensor)) {
    require(produced_by(args->input, ops::dequantize_per_tensor), "Neutron takes int8, and the CPU converts to it");
    require(!is_constant_operand(args->input), "it depends only on constants");
    return translate_cluster(node, {nullptr, &node}, [&] { return operand(args->input); });
  }
  const Rule& rule = rule_for(node);
  require(reads_integers(&node), "{}", float_operand);
  require(!std::ranges::all_of(node.inputs(), is_constant_operand), "it depends only on constants");
  const std::optional<Ending> ending = ending_of(node);
  require(ending, "Neutron computes only on int8, and its result is needed in float");
  translate_cluster(node, *ending, [&] { return rule.translate(*this, node); });
}

void Translation::translate_cluster(const Node& node, const Ending& ending, const std::function<Placed()>& rule) {
  std::vector<uint32_t> nodes{node.id()};
  if (ending.clamp != nullptr) nodes.push_back(ending.clamp->id());
  set_source(std::move(nodes), node.covers().empty() ? std::string(node.op().name()) : node.covers().front()->name);

  const ops::PerTensor conversion = *ending.quantize->as(ops::quantize_per_tensor);
  result_shape_ = sizes_of(node.result().shape());
  result_quantization_ = quantization_of(conversion);
  limits_ = {std::max<int64_t>(conversion.min, INT8_MIN), std::min<int64_t>(conversion.max, INT8_MAX)};
  if (ending.clamp != nullptr) limit(as_clamp(*ending.clamp)->min, as_clamp(*ending.clamp)->max);

  Placed result = rule();
  result.id = limited(result.id);
  show(result.id, {ending.quantize->result().id(), result.order});
  values_[ending.quantize->result()] = std::move(result);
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
  if (args->input.constant() == nullptr) require_one_reading(*args);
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

Sizes Translation::shape_of(const Placed& x) const { return permuted(shape(x.id), ops::inverse_permutation(x.order)); }

bool Translation::is_reordered(const Placed& x) const {
  Order long_axes = x.order;
  std::erase_if(long_axes, [&](int64_t axis) { return shape(x.id)[x.place_of(axis)] == 1; });
  return !std::ranges::is_sorted(long_axes);
}

Placed Translation::arranged(const Placed& x, const Order& order) {
  return {transposed(x.id, permuted(ops::inverse_permutation(x.order), order)), order};
}

Placed Translation::viewed(const Placed& x, const Sizes& to) {
  // TFLite could not transpose a tensor of a higher rank back.
  constexpr size_t max_reordered_rank = 6;
  const Sizes from = shape_of(x);
  if (from == to) return x;
  const std::optional<Order> order =
      partition::order_of_view({from.begin(), from.end()}, x.order, {to.begin(), to.end()});
  if (order && to.size() <= max_reordered_rank) return {reshaped(x.id, permuted(to, *order)), *order};
  return {reshaped(arranged(x, row_major(std::ssize(from))).id, to), row_major(std::ssize(to))};
}

Placed Translation::compute(Op op, std::vector<Id> inputs, const Order& order, const Attributes& attributes) {
  return {add(op, std::move(inputs), permuted(result_shape_, order), result_quantization_, attributes), order};
}

}  // namespace taper::backends::neutron
