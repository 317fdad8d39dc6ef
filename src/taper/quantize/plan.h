#pragma once

#include <unordered_map>

#include "taper/ir/graph.h"
#include "taper/quantize/constraints.h"
#include "taper/quantize/layer.h"

namespace taper::quantize {

/// For int8 and int16x8: which nodes run in integers, and which values must have the same range.
///
/// It needs no samples. Keeping more nodes in float never calls for the range of another value, so one calibration
/// serves every plan for a graph.
class Plan {
 public:
  /// Values with one grid.
  struct Group {
    ir::Values members;
    std::optional<Interval> fixed;
    bool symmetric = false;
  };

  Plan(const ir::Graph& graph, const Constraints& constraints, const NodeSet& kept_in_float);

  bool runs_in_integers(const ir::Node& node) const { return rules_.contains(&node); }
  /// The operands of a node that runs in integers are on its result's grid.
  bool shares_range(const ir::Node& node) const { return rules_.at(&node).range == Rule::Range::shared; }
  bool needs_symmetric_operands(const ir::Node& node) const { return rules_.at(&node).symmetric_operands; }
  /// The value is a result of such a node, but is not quantized: it feeds a fused activation, or float operators.
  bool stays_float(ir::Value value) const { return float_results_.contains(value); }
  /// The result of the node, or of the activation that is fused with it.
  ir::Value final_result(const ir::Node& node) const;

  /// Every value that is quantized is in one, but for constants, which are only in those that they widen.
  const std::vector<Group>& groups() const { return groups_; }
  size_t group_of(ir::Value value) const { return group_of_.at(value); }

 private:
  bool is_read_in_integers(ir::Value value) const;
  void choose_nodes(const ir::Graph& graph, const Constraints& constraints, const NodeSet& kept_in_float);
  void fuse_clamps(const ir::Graph& graph, const NodeSet& kept_in_float);
  void leave_float_results(const ir::Graph& graph);
  void group_values(const ir::Node& node);
  void ensure_group(ir::Value value);
  void merge(size_t from, size_t into);

  std::unordered_map<const ir::Node*, Rule> rules_;
  std::unordered_set<ir::Value> float_results_;
  std::vector<Group> groups_;
  std::unordered_map<ir::Value, size_t> group_of_;
};

/// The float32 operands of a node, without a layer's parameters.
ir::Values activations_of(const ir::Node& node);

}  // namespace taper::quantize
