#pragma once

#include "taper/ir/operator.h"

namespace taper::ir {

/// One call of an operator. It changes only through its graph.
class Node {
 public:
  /// Unique within a method, and kept when the node moves into a partition. It is the debug id in compiled files.
  uint32_t id() const { return id_; }
  const Operator& op() const { return *op_; }
  bool is(const Operator& op) const { return op_ == &op; }

  const Arguments& arguments() const { return arguments_; }
  /// The arguments by name, if this node calls `op`.
  template <class Args, class Results>
  std::optional<Args> as(const Op<Args, Results>& op) const {
    return is(op) ? std::optional(op.unpack(arguments_)) : std::nullopt;
  }

  /// The tensors among the arguments, in order.
  Values inputs() const;
  /// What must be computed first: the inputs, then the values that define the data-dependent sizes it mentions.
  Values operands() const;
  /// The symbols in its arguments and subgraphs.
  std::vector<SymbolPtr> symbols() const;
  std::vector<Subgraph> subgraphs() const;

  const Values& results() const { return results_; }
  Value result() const { return results_.front(); }
  /// No result is used, and it has no effect.
  bool is_dead() const;

  /// The source nodes whose work this node does, in source order.
  std::span<const SourceNode* const> covers() const { return covers_; }

  /// Its neighbours in the graph's order. The graph's exit follows the last node.
  const Node* next() const { return next_; }
  const Node* previous() const { return previous_; }

 private:
  friend class Graph;

  /// Where an operand is stored, and where this use stands in the operand's list, so that it is removed in one step.
  struct Slot {
    Value* value;
    uint32_t use;
  };

  uint32_t id_ = 0;
  const Operator* op_ = nullptr;
  Arguments arguments_;
  Values size_definers_;
  std::vector<Slot> slots_;
  Values results_;
  std::vector<const SourceNode*> covers_;
  Node* next_ = nullptr;
  Node* previous_ = nullptr;
};

/// The arguments of the node that computes `value`, if it calls `op`.
template <class Args, class Results>
std::optional<Args> produced_by(Value value, const Op<Args, Results>& op) {
  return value.producer() != nullptr ? value.producer()->as(op) : std::nullopt;
}

/// The node as the user knows it, for messages.
std::string to_string(const Node& node);

}  // namespace taper::ir
