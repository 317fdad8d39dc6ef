#pragma once

#include "taper/ir/node.h"

namespace taper::partition {

/// One operator that runs in integers: a node that reads dequantized values, perhaps a clamp, and a quantize node.
/// A quantize node that directly reads a dequantized value is its own centre.
struct QuantizedNode {
  const ir::Node* centre;
  const ir::Node* quantize;
  /// The bounds of the clamp, in real numbers.
  double min, max;

  /// The one that `node` is the centre, the clamp or the end of.
  static std::optional<QuantizedNode> around(const ir::Node& node);
};

}  // namespace taper::partition
