#pragma once

#include <functional>
#include <unordered_map>

#include "taper/ir/builder.h"

namespace taper::quantize {

/// Builds a changed copy of a graph, node by node, and leaves the original as it is. A copied node keeps its id and its
/// provenance. Operators that are called while it lives add their nodes to the copy, and cover no source node.
class Rebuilder {
 public:
  using Substitute = std::function<ir::Value(ir::Value original)>;

  explicit Rebuilder(const ir::Graph& original);

  /// What stands for a value of the original.
  ir::Value operator[](ir::Value original);
  /// The node's arguments for the copy, with `substitute` deciding each operand.
  static ir::Arguments arguments_of(const ir::Node& node, const Substitute& substitute);

  void copy(const ir::Node& node);
  void copy(const ir::Node& node, ir::Arguments arguments);
  /// From now on `value` stands for `original`, and has its origins.
  void redirect(ir::Value original, ir::Value value);
  /// The node that computes `result` does the work of `node`, which is not copied.
  void replace(const ir::Node& node, ir::Value result);

  ir::Subgraph finish();

 private:
  const ir::Graph& original_;
  ir::Subgraph graph_;
  ir::Builder builder_;
  std::unordered_map<ir::Value, ir::Value> values_;
};

}  // namespace taper::quantize
