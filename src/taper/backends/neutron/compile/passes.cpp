#include "taper/backends/neutron/compile/passes.h"

#include <algorithm>
#include <cmath>

#include "taper/backends/neutron/compile/quantization.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/resize.h"
#include "taper/ops/neighbours.h"
#include "taper/ops/operand.h"
#include "taper/partition/quantized_node.h"
#include "taper/passes/isolate_moves.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"
#include "taper/support/host_tensor.h"

namespace taper::backends::neutron {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;

/// Whether it is an operator with a dequantized operand.
bool reads_integers(const Node& node) { return std::ranges::any_of(node.inputs(), ops::is_dequantized); }

Values split_activation(const Node& root) {
  const bool splits = (root.is(ops::silu) || root.is(ops::hardsigmoid)) && !reads_integers(root);
  return splits ? root.op().decompose(root.arguments()) : Values();
}

Values divide_by_multiplying(const Node& root) {
  const auto args = root.as(ops::div);
  if (!args || args->b.constant() == nullptr || args->b.dtype() != DType::f32 || reads_integers(root)) return {};
  const std::span divisors(args->b.constant()->data<float>(), args->b.constant()->numel());
  if (!std::ranges::all_of(divisors, [](float divisor) { return std::isnormal(1 / divisor); })) return {};
  return {ops::mul({args->a, ops::reciprocal({args->b})})};
}

/// A decomposed archive has `where(x > 0, x, slope * x)`.
Values recognize_prelu(const Node& root) {
  const auto choice = root.as(ops::where);
  const auto test = choice ? produced_by(choice->condition, ops::gt) : std::nullopt;
  const auto product = test ? produced_by(choice->if_false, ops::mul) : std::nullopt;
  if (!product || test->a != choice->if_true || passes::uniform_value(test->b) != 0 ||
      test->a.type() != root.result().type() || test->a.dtype() != DType::f32) {
    return {};
  }
  for (const auto& [input, slope] : passes::either_order(*product)) {
    if (input == test->a) return {ops::prelu({input, slope})};
  }
  return {};
}

/// A decomposed archive pads by indexing one axis with a constant vector.
Values index_to_selection(const Node& root) {
  const auto args = root.as(ops::index);
  if (!args || root.inputs().size() != 2) return {};
  const auto given = std::ranges::find_if(args->indices, [](const ir::MaybeValue& index) { return index.has_value(); });
  const HostTensor* indices = (*given)->constant();
  if (indices == nullptr || indices->shape().rank() != 1) return {};
  const bool wraps =
      std::ranges::any_of(std::span(indices->data<int64_t>(), indices->numel()), [](int64_t i) { return i < 0; });
  return wraps ? Values() : Values{ops::index_select({args->input, given - args->indices.begin(), **given})};
}

/// Each element of its result is an element of an operand, and rounding first picks the same one.
bool only_picks(const Node& node) {
  const std::initializer_list<const ir::Operator*> picking = {
      &ops::view,       &ops::permute,           &ops::slice, &ops::index_select, &ops::cat,
      &ops::max_pool2d, &ops::upsample_nearest2d};
  return std::ranges::count(picking, &node.op()) > 0;
}

bool is_operator(const Node& node) { return !ops::is_quantize(node.op()) && !ops::is_dequantize(node.op()); }

constexpr passes::Isolation isolation{only_picks, is_operator};

bool follows_quantized_layer(Value value) {
  const Node* node = value.producer();
  if (node == nullptr || !value.has_one_use()) return false;
  if (node->is(ops::convolution) || node->is(ops::linear)) return reads_integers(*node);
  return only_picks(*node) && follows_quantized_layer(node->inputs().front());
}

/// Whether it is a sigmoid or a tanh with the one quantization of its result that Neutron has.
bool saturates_for_neutron(const Node& node) {
  if (!node.is(ops::sigmoid) && !node.is(ops::tanh)) return false;
  const auto cluster = partition::QuantizedNode::starting_at(node);
  if (!cluster) return false;
  const ops::PerTensor result = *cluster->quantize->as(ops::quantize_per_tensor);
  return result.dtype == DType::i8 && quantize::Grid{result.scale, result.zero_point} ==
                                          neutron::fixed_grid(node.is(ops::tanh) ? tanh_range : probabilities);
}

/// NXP's quantizer leaves no range for the tensor between a layer and its sigmoid or tanh. That of the result would
/// clip it. This one spans the inputs for which the result is not within a step of its limits.
bool range_saturating_inputs(ir::Graph& graph, passes::PassContext& /*context*/) {
  constexpr int64_t steps = INT8_MAX;
  bool changed = false;
  for (const Node& node : graph) {
    if (!saturates_for_neutron(node) || !follows_quantized_layer(node.inputs().front())) continue;
    // sigmoid(x) = 255/256 there, and tanh(x) = 2 sigmoid(2x) - 1.
    const double reach = std::log(255.0) / (node.is(ops::tanh) ? 2 : 1);
    passes::insert_rounding(
        graph, {node.inputs().front(), static_cast<float>(reach / steps), 0, INT8_MIN, INT8_MAX, DType::i8});
    changed = true;
  }
  return changed;
}

}  // namespace

std::vector<passes::Pass> float_passes() {
  return {passes::pattern_pass("spell-for-neutron",
                               "Writes SiLU, division, indexing and the like in Neutron's operators",
                               {split_activation, divide_by_multiplying, recognize_prelu, index_to_selection})};
}

std::vector<passes::Pass> edge_passes() {
  return {{"range-saturating-inputs", "Gives the input of a sigmoid or a tanh a range of its own if it has none",
           range_saturating_inputs},
          {"isolate-leading-moves", "Gives a view, a permute or the like before an operator its own quantization",
           [](ir::Graph& graph, passes::PassContext&) { return passes::isolate_leading_moves(graph, isolation); }},
          {"isolate-trailing-moves", "Gives a view, a permute or the like after an operator its own quantization",
           [](ir::Graph& graph, passes::PassContext&) { return passes::isolate_trailing_moves(graph, isolation); }}};
}

}  // namespace taper::backends::neutron
