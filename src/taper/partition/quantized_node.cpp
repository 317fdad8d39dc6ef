#include "taper/partition/quantized_node.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/neighbours.h"

namespace taper::partition {
namespace {

using ir::Node;
using ops::is_dequantized;
using ops::only_user;

std::optional<QuantizedNode> centred_on(const Node& centre) {
  if (std::ranges::none_of(centre.inputs(), is_dequantized)) return std::nullopt;
  QuantizedNode found{&centre, ops::is_quantize(centre.op()) ? &centre : only_user(centre), -HUGE_VAL, HUGE_VAL};
  if (const Node* clamp = found.quantize; clamp != nullptr && (clamp->is(ops::relu) || clamp->is(ops::clamp))) {
    const ops::Clamp bounds = clamp->as(ops::clamp).value_or(ops::Clamp{{}, 0, HUGE_VAL});
    found = {&centre, only_user(*clamp), bounds.min, bounds.max};
  }
  if (found.quantize == nullptr || !found.quantize->is(ops::quantize_per_tensor)) return std::nullopt;
  return found;
}

}  // namespace

std::optional<QuantizedNode> QuantizedNode::around(const Node& node) {
  const Node* centre = &node;
  for (int steps_back = 0; centre != nullptr && steps_back <= 2; ++steps_back) {
    if (const std::optional<QuantizedNode> found = centred_on(*centre)) return found;
    if (!centre->is(ops::quantize_per_tensor) && !centre->is(ops::relu) && !centre->is(ops::clamp)) break;
    centre = centre->inputs().front().producer();
  }
  return std::nullopt;
}

}  // namespace taper::partition
