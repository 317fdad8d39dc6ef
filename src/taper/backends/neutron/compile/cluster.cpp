#include "taper/backends/neutron/compile/cluster.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/neighbours.h"

namespace taper::backends::neutron {
namespace {

using ir::Node;
using ir::Value;
using ops::only_user;

}  // namespace

std::optional<ops::Clamp> as_clamp(const Node& node) {
  const auto rectifier = node.as(ops::relu);
  return rectifier ? ops::Clamp{rectifier->input, 0, HUGE_VAL} : node.as(ops::clamp);
}

std::optional<Ending> ending_of(const Node& node) {
  const Node* user = only_user(node);
  const Node* clamp = user != nullptr && as_clamp(*user) ? user : nullptr;
  if (clamp != nullptr) user = only_user(*clamp);
  return user != nullptr && user->is(ops::quantize_per_tensor) ? std::optional(Ending{clamp, user}) : std::nullopt;
}

bool reads_integers(const Node* node) {
  if (node == nullptr || ops::is_quantize(node->op())) return false;
  return std::ranges::any_of(node->inputs(), [](Value input) {
    return input.producer() != nullptr && ops::is_dequantize(input.producer()->op());
  });
}

bool is_in_ending(const Node& node) {
  if (!as_clamp(node) && !node.is(ops::quantize_per_tensor)) return false;
  const Node* before = node.inputs().front().producer();
  if (before != nullptr && as_clamp(*before) && !reads_integers(before)) before = before->inputs().front().producer();
  const std::optional<Ending> ending = reads_integers(before) ? ending_of(*before) : std::nullopt;
  return ending && (ending->clamp == &node || ending->quantize == &node);
}

tflite::Quantization quantization_of(const ops::PerTensor& args) {
  require(args.dtype == DType::i8, "Neutron's activations are int8, not {}", args.dtype);
  const auto scale = static_cast<float>(args.scale);
  require(scale > 0 && std::isnormal(scale), "Neutron cannot use the scale {}", args.scale);
  require(args.zero_point >= INT8_MIN && args.zero_point <= INT8_MAX, "Neutron cannot use the zero point {}",
          args.zero_point);
  return {{scale}, static_cast<int32_t>(args.zero_point)};
}

int64_t quantized(double real, const tflite::Quantization& quantization) {
  require(!std::isnan(real), "integers cannot hold NaN");
  // In float32, as the graph's own conversions are.
  const double steps = std::nearbyint(static_cast<float>(real) * (1 / quantization.scale()));
  return static_cast<int64_t>(std::clamp<double>(steps + quantization.zero_point, INT8_MIN, INT8_MAX));
}

}  // namespace taper::backends::neutron
