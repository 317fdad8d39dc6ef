#pragma once

#include "taper/backends/arm/tosa/graph.h"
#include "taper/ir/graph.h"
#include "taper/ops/core/quantization.h"

namespace taper::backends::tosa {

/// Integers that stand for `(integer - zero_point) * scale`. By default, for themselves in int32.
struct Grid {
  Element type = Element::i32;
  double scale = 1;
  int64_t zero_point = 0;

  /// Refuses a grid that TOSA's activations cannot have.
  static Grid of(const ops::PerTensor& args);

  bool operator==(const Grid&) const = default;
  double min() const;
  double max() const;
  double real(double integer) const { return (integer - static_cast<double>(zero_point)) * scale; }
  /// The nearest integer that the type holds. NaN gives the zero point.
  double nearest(double real) const;
};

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

}  // namespace taper::backends::tosa
