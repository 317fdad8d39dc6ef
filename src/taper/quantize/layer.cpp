#include "taper/quantize/layer.h"

#include "taper/ir/sizes/bindings.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/support/host_tensor.h"

namespace taper::quantize {
namespace {

std::optional<Layer> parts_of(const ir::Node& node) {
  if (const auto args = node.as(ops::embedding)) return Layer{args->indices, args->weight};
  if (const auto args = node.as(ops::linear))
    return Layer{args->input, args->weight, args->bias, args->input.rank() - 1};
  const auto args = node.as(ops::convolution);
  if (!args) return std::nullopt;
  Layer layer{args->input, args->weight, args->bias, 1, args->groups, args->transposed};
  for (const int64_t stride : args->transposed ? args->stride : ir::Ints())
    layer.tap_share /= static_cast<double>(stride);
  return layer;
}

bool is_parameter(ir::Value value) {
  return value.constant() != nullptr && value.dtype() == DType::f32 && value.constant()->numel() > 0;
}

}  // namespace

std::optional<Layer> Layer::of(const ir::Node& node) {
  const std::optional<Layer> layer = parts_of(node);
  return layer && is_parameter(layer->weight) && (!layer->bias || is_parameter(*layer->bias)) ? layer : std::nullopt;
}

double multiply_adds(const ir::Node& node) {
  const std::optional<Layer> layer = Layer::of(node);
  if (!layer || node.is(ops::embedding)) return 0;
  const HostTensor& weight = *layer->weight.constant();
  const ir::Value each = layer->transposed ? layer->input : node.result();
  const int64_t per_element = weight.numel() / weight.shape()[0];
  return static_cast<double>(ir::example_value(each.numel()).value_or(0)) * static_cast<double>(per_element);
}

}  // namespace taper::quantize
