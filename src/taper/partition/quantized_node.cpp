#include "taper/partition/quantized_node.h"

#include <algorithm>
#include <cmath>

#include "taper/ir/walk.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/neighbours.h"

namespace taper::partition {

using ir::Node;

std::optional<QuantizedNode> QuantizedNode::starting_at(const Node& centre) {
  const Node* next = ops::is_quantize(centre.op()) ? &centre : ops::only_user(centre);
  QuantizedNode found{&centre, nullptr, next, -HUGE_VAL, HUGE_VAL};
  if (next != nullptr && (next->is(ops::relu) || next->is(ops::clamp))) {
    const ops::Clamp bounds = next->as(ops::clamp).value_or(ops::Clamp{{}, 0, HUGE_VAL});
    found = {&centre, next, ops::only_user(*next), bounds.min, bounds.max};
  }
  if (found.quantize == nullptr || !found.quantize->is(ops::quantize_per_tensor)) return std::nullopt;
  return found;
}

std::optional<QuantizedNode> QuantizedNode::around(const Node& node) {
  const Node* centre = &node;
  for (int steps_back = 0; centre != nullptr && steps_back <= 2; ++steps_back) {
    const auto found = std::ranges::any_of(centre->inputs(), ops::is_dequantized) ? starting_at(*centre) : std::nullopt;
    if (found) return found;
    if (!centre->is(ops::quantize_per_tensor) && !centre->is(ops::relu) && !centre->is(ops::clamp)) break;
    centre = centre->inputs().front().producer();
  }
  return std::nullopt;
}

bool has_one_reading(const ops::PerTensor& dequantize) {
  const auto agrees = [&](const std::optional<ops::PerTensor>& other) {
    return !other || (static_cast<float>(other->scale) == static_cast<float>(dequantize.scale) &&
                      other->zero_point == dequantize.zero_point && other->dtype == dequantize.dtype);
  };
  return agrees(produced_by(dequantize.input, ops::quantize_per_tensor)) &&
         std::ranges::all_of(dequantize.input.uses(),
                             [&](const ir::Use& use) { return agrees(use.node->as(ops::dequantize_per_tensor)); });
}

bool is_quantized(const ir::Graph& graph) {
  bool found = false;
  walk(graph, [&](const Node& node) { found = found || ops::is_dequantize(node.op()); });
  return found;
}

}  // namespace taper::partition
