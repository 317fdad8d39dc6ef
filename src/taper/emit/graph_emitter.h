#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "taper/emit/plan_builder.h"
#include "taper/emit/size_instructions.h"
#include "taper/emit/weight_pool.h"
#include "taper/ir/graph.h"
#include "taper/partition/backend.h"

namespace taper::emit {

/// Turns a method's graph, and the graphs inside it, into instructions.
class GraphEmitter {
 public:
  /// `inputs` are the types of the user's inputs.
  GraphEmitter(PlanBuilder& builder, WeightPool& weights, std::span<const partition::DelegateBlob> delegates,
               const ir::Types& inputs)
      : builder_(builder), weights_(weights), delegates_(delegates), sizes_(builder, inputs) {}

  /// Returns the slots of the graph's outputs. It may overwrite the inputs in `writable`.
  Slots emit(const ir::Graph& graph, const Slots& inputs, const ir::Values& writable = {});

  /// A new tensor with the same elements.
  Slot copy_of(Slot source, const ir::Type& type);
  /// Gives each target the elements of its source, as if all at once. Any of `bystanders` that would change with a
  /// target is replaced by a copy.
  void assign(const Slots& targets, Slots sources, const ir::Types& types, std::span<Slot> bystanders = {},
              const ir::Types& bystander_types = {});

 private:
  Slot slot_of(ir::Value value);
  Slots slots_of(const ir::Values& values);
  Slots temporaries(const ir::Values& values);
  Slot argument(const ir::Argument& argument, bool may_hold_none);
  Slot size_list(std::span<const ir::Dim> dims);
  void copy(Slot source, Slot target);

  // Each of these returns the slots of the node's results.
  Slots emit_node(const ir::Node& node, bool in_place);
  Slots emit_kernel(const ir::Node& node, bool in_place);
  Slots emit_view(const ir::Node& node);
  Slots emit_partition(const ir::Node& node);
  Slots emit_cond(const ir::Node& node);
  Slots emit_loop(const ir::Node& node);
  Slots emit_check(const ir::Node& node);

  PlanBuilder& builder_;
  WeightPool& weights_;
  std::span<const partition::DelegateBlob> delegates_;
  SizeInstructions sizes_;
  std::unordered_map<ir::Value, Slot> slots_;
};

}  // namespace taper::emit
