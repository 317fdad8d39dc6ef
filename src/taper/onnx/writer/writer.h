#pragma once

// Writes a partition as ONNX, for the targets whose vendors take that.

#include <string_view>
#include <vector>

#include "taper/ir/graph.h"
#include "taper/onnx/format/model.h"
#include "taper/support/error.h"

namespace taper::onnx {

/// What a target allows.
struct Dialect {
  /// For reasons, as in "TensorRT has no BitwiseAnd".
  std::string_view vendor;
  std::vector<DType> dtypes;
  int64_t max_rank = 8;
  bool dynamic_sizes = false;
  /// A quantized layer's bias is dequantized from int32, and is not given as a float.
  bool integer_biases = false;
  /// Extremes get the extra nodes that make them notice a NaN, as PyTorch's do and ONNX's need not.
  bool keeps_nan = false;
  /// ONNX's names. A node that needs one of these is refused.
  std::vector<std::string_view> missing_operators;
};

/// Throws an Error that says why, unless the node can be written. It is what a back end's `Lowering::add` calls.
void check_node(const ir::Node& node, const Dialect& dialect);

/// The partition, with the names of names.h. `outputs` are its own, or any values in it. Each output is a tensor of its
/// own, even if it repeats another or an input.
/// Throws NodesRefused if a node needs a size that no tensor in the partition has, which `check_node` cannot see.
Model write_model(const ir::Graph& partition, const ir::Values& outputs, const Dialect& dialect);

}  // namespace taper::onnx
