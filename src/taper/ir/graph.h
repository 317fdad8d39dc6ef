#pragma once

#include <memory>

#include "taper/ir/node.h"

namespace taper::ir {

/// A typed SSA graph, with its nodes in an order in which they can run. Add nodes with a Builder.
class Graph {
 public:
  class Iterator {
   public:
    explicit Iterator(const Node* node) : node_(node) {}
    const Node& operator*() const { return *node_; }
    void operator++() { node_ = node_->next(); }
    bool operator==(const Iterator&) const = default;

   private:
    const Node* node_;
  };

  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// An empty graph of the same method, which draws its ids from the same counters.
  Subgraph make_subgraph() const;

  const Values& inputs() const;
  Values outputs() const { return exit().inputs(); }
  /// The node that uses the outputs. Iteration stops before it.
  const Node& exit() const;
  Iterator begin() const { return Iterator(exit().next()); }
  Iterator end() const { return Iterator(&exit()); }
  size_t size() const;

  Value add_input(Type type, std::string name = {});
  /// A constant's elements are released when its last user is erased.
  Value add_constant(const HostTensor& tensor, std::string name = {});
  void set_outputs(const Values& outputs);
  /// A new size that depends on data, for an operator that defines one.
  Dim add_symbol(Range range);

  /// Makes a node that is not part of the graph yet: it has no place, and is nobody's user.
  const Node& draft(const Operator& op, Arguments arguments, Types results);
  /// As `draft`, with the operator, types, ids and provenance of a node in another graph of this method.
  const Node& draft_copy(const Node& original, Arguments arguments);
  void insert(const Node& draft, const Node& before);
  void move(const Node& node, const Node& before);
  /// The node's results must be unused.
  void erase(const Node& node);
  /// Erases the node if it is dead, then what that leaves dead. Returns the source nodes that they covered.
  std::vector<const SourceNode*> erase_if_dead(const Node& node);
  /// Every user of `from` reads `to` instead, which inherits its origins.
  void replace_uses(Value from, Value to);

  void add_origins(Value value, std::span<const Origin> origins);
  void add_covers(const Node& node, std::span<const SourceNode* const> sources);
  /// Gives `value` the id, name and origins of its counterpart in another graph of this method.
  void copy_identity(Value value, Value original);

 private:
  struct Counters;
  struct Storage;
  explicit Graph(std::shared_ptr<Counters> counters);

  Value add_value(Type type);
  void register_uses(Node& node);
  void unregister_uses(Node& node);
  void link(Node& node, Node& before);
  void unlink(Node& node);

  std::unique_ptr<Storage> storage_;
};

}  // namespace taper::ir
