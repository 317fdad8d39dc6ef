#include "taper/backends/arm/lowering/quantized_node.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/neighbours.h"

namespace taper::backends::tosa {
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

Grid Grid::of(const ops::PerTensor& args) {
  require(args.dtype == DType::i8 || args.dtype == DType::i16, "TOSA's activations are int8 or int16, not {}",
          args.dtype);
  const Grid grid{*element_of(args.dtype), args.scale, args.zero_point};
  require(args.scale > 0 && std::isnormal(args.scale), "TOSA cannot use the scale {}", args.scale);
  require(args.dtype == DType::i8 ? args.zero_point >= INT8_MIN && args.zero_point <= INT8_MAX : args.zero_point == 0,
          "TOSA's {} activations cannot have the zero point {}", args.dtype, args.zero_point);
  return grid;
}

double Grid::min() const { return -max() - 1; }
double Grid::max() const { return type == Element::i8 ? INT8_MAX : type == Element::i16 ? INT16_MAX : INT32_MAX; }

double Grid::nearest(double real) const {
  const double steps = std::isnan(real) ? 0 : std::nearbyint(real / scale);
  return std::clamp(steps + static_cast<double>(zero_point), min(), max());
}

std::optional<QuantizedNode> QuantizedNode::around(const Node& node) {
  const Node* centre = &node;
  for (int steps_back = 0; centre != nullptr && steps_back <= 2; ++steps_back) {
    if (const std::optional<QuantizedNode> found = centred_on(*centre)) return found;
    if (!centre->is(ops::quantize_per_tensor) && !centre->is(ops::relu) && !centre->is(ops::clamp)) break;
    centre = centre->inputs().front().producer();
  }
  return std::nullopt;
}

}  // namespace taper::backends::tosa
