#pragma once

#include "taper/ir/graph.h"
#include "taper/ops/core/quantization.h"

namespace taper::partition {

/// One operator that runs in integers: a node that reads dequantized values, perhaps a clamp, and a quantize node.
/// A quantize node that directly reads a dequantized value is its own centre.
struct QuantizedNode {
  const ir::Node* centre;
  /// Null if there is none.
  const ir::Node* clamp;
  const ir::Node* quantize;
  /// The bounds of the clamp, in real numbers.
  double min, max;

  /// The one that `node` is the centre, the clamp or the end of.
  static std::optional<QuantizedNode> around(const ir::Node& node);
  /// The one that `centre` would be the centre of, if it read dequantized values.
  static std::optional<QuantizedNode> starting_at(const ir::Node& centre);
};

/// Whether all who write and read these integers agree on what they stand for. They must where a scale belongs to the
/// tensor.
bool has_one_reading(const ops::PerTensor& dequantize);

/// Whether any node of the graph, or of its subgraphs, dequantizes.
bool is_quantized(const ir::Graph& graph);

}  // namespace taper::partition
