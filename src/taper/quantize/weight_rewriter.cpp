#include "taper/quantize/weight_rewriter.h"

#include <cfloat>

#include "taper/ops/core/factory.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/quantization.h"

namespace taper::quantize {

using ir::Value;
using ops::constant;

WeightRewriter::WeightRewriter(const ir::Graph& graph, const Settings& settings) : settings_(settings) {
  std::set<const void*> tables;
  for (const ir::Node& node : graph) {
    if (!takes(node)) continue;
    const void* elements = Layer::of(node)->weight.constant()->data();
    if (node.is(ops::embedding)) {
      tables.insert(elements);
    } else if (tables.contains(elements)) {
      tied_.insert(elements);
    }
  }
}

bool WeightRewriter::takes(const ir::Node& node) const {
  if (node.is(ops::embedding) && !settings_.constraints.quantizes_embeddings) return false;
  return (node.is(ops::embedding) || (node.is(ops::linear) && !settings_.is_static())) && Layer::of(node);
}

std::string_view WeightRewriter::reason_for_int8(Value weight) const {
  if (settings_.scheme != Scheme::int4) return {};
  // A language model's tied table gives the logits, where nothing averages its error away.
  if (tied_.contains(weight.constant()->data())) return "its table is tied to an output layer";
  return weight.dim(1).value() % settings_.options.group_size != 0 ? "--group-size does not divide its features" : "";
}

void WeightRewriter::rewrite(const ir::Node& node, Rebuilder& rebuilder) {
  const Layer layer = *Layer::of(node);
  const auto& [integers, scales] = rounded_weight(layer.weight);
  const bool int4 = is_int4(layer.weight);
  Value input = rebuilder[layer.input];
  if (node.is(ops::embedding)) {
    const auto& embedding = int4 ? ops::embedding_int4 : ops::embedding_int8;
    return rebuilder.replace(node, embedding({constant(integers), constant(scales), input}));
  }
  input = ops::fake_quantize_dynamic({input, true, INT8_MIN, INT8_MAX, FLT_EPSILON});
  const Value weight =
      int4 ? ops::dequantize_int4({constant(integers), constant(scales)}) : dequantized_weight(integers, scales, 0);
  rebuilder.copy(node, ops::Linear{input, weight, layer.bias ? rebuilder[*layer.bias] : ir::MaybeValue()}.pack());
}

const GroupedWeight& WeightRewriter::rounded_weight(Value weight) {
  const HostTensor& matrix = *weight.constant();
  const std::tuple key(matrix.data(), matrix.shape()[0], matrix.shape()[1]);
  if (!weights_.contains(key)) {
    weights_[key] = is_int4(weight) ? int4_groups(matrix, settings_.options.group_size) : int8_rows(matrix);
    matrix.done_reading();
  }
  return weights_.at(key);
}

Value dequantized_weight(const HostTensor& integers, const HostTensor& scales, std::optional<int64_t> axis) {
  const auto [dtype, min, max, symmetric] = int8_weights;
  if (!axis) return ops::dequantize_per_tensor({constant(integers), scales.at(0), 0, min, max, dtype});
  const Shape channels{scales.numel()};
  const HostTensor zeros = HostTensor::from_values<int64_t>(DType::i64, channels, std::vector<int64_t>(channels[0]));
  return ops::dequantize_per_channel({constant(integers), constant(scales.reshaped(channels).converted(DType::f64)),
                                      constant(zeros), *axis, min, max, dtype});
}

}  // namespace taper::quantize
