#pragma once

#include <optional>
#include <unordered_set>

#include "taper/ir/node.h"

namespace taper::quantize {

using Nodes = std::vector<const ir::Node*>;
using NodeSet = std::unordered_set<const ir::Node*>;

/// A convolution, a linear layer or an embedding whose parameters are float32 constants.
struct Layer {
  static std::optional<Layer> of(const ir::Node& node);

  /// The indices, for an embedding.
  ir::Value input;
  ir::Value weight;
  ir::MaybeValue bias;
  /// The axis of the input and of the result that holds their channels.
  int64_t channel_axis = 0;
  int64_t groups = 1;
  bool transposed = false;
  /// The share of a filter's taps that reach one element of the result. Below 1 only if transposed.
  double tap_share = 1;
};

/// Of one call, at the sizes that the model was exported with. 0 for a node that is no layer.
double multiply_adds(const ir::Node& node);

}  // namespace taper::quantize
