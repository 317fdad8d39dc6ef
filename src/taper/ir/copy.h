#pragma once

#include <unordered_map>

#include "taper/ir/graph.h"

namespace taper::ir {

/// Copies nodes into another graph of the same method, keeping their ids and provenance.
class Copier {
 public:
  explicit Copier(Graph& target) : target_(target) {}

  bool has(Value original) const { return copies_.contains(original); }
  /// Makes `original` an input of the target.
  void add_input(Value original);
  /// Appends a copy. Its operands must have been copied, or be constants.
  void add_node(const Node& original);
  Value operator[](Value original);

 private:
  Graph& target_;
  std::unordered_map<Value, Value> copies_;
};

/// A deep copy that shares the constants' elements.
Subgraph clone(const Graph& graph);

}  // namespace taper::ir
