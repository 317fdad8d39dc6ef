#pragma once

#include "taper/ir/graph.h"

namespace taper::ir {

/// Collects new nodes without touching the graph, until it is told to commit. Dropping it drops them, so a refusal
/// halfway through a rewrite leaves nothing to undo.
///
/// While it lives it is this thread's innermost builder, which is where `ops::relu({x})` and `x + y` add their nodes.
class Builder {
 public:
  /// Gives the constants that a node comes to, or nothing to keep the node.
  using Folder = Values (*)(const Node& node);

  explicit Builder(Graph& graph, Folder folder = nullptr);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  static Builder& current();

  Graph& graph() const { return graph_; }
  std::span<const Node* const> drafts() const { return drafts_; }
  /// The drafts that `values` need, in order.
  std::vector<const Node*> drafts_behind(const Values& values) const;

  /// `results` must be what the operator infers.
  Values add(const Operator& op, Arguments arguments, Types results);

  /// Commits the drafts at the end of the graph, as the work of `source`.
  void append(const SourceNode* source = nullptr);

  /// Commits the drafts in place of `root`, whose users read `replacements` from now on, and erases what that leaves
  /// dead. The replacements inherit the origins of the root's results, and the new nodes cover what the erased ones
  /// did.
  void replace(const Node& root, const Values& replacements);

 private:
  Graph& graph_;
  Folder folder_;
  Builder* outer_;
  std::vector<const Node*> drafts_;
};

}  // namespace taper::ir
