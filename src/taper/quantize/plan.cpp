#include "taper/quantize/plan.h"

#include <algorithm>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/support/host_tensor.h"

namespace taper::quantize {
namespace {

using ir::Node;
using ir::Value;

const Rule* rule_for(const Node& node, const Constraints& constraints) {
  if (node.results().size() != 1 || node.result().dtype() != DType::f32) return nullptr;
  if ((node.is(ops::convolution) || node.is(ops::linear)) && !Layer::of(node)) return nullptr;
  const auto found = std::find_if(constraints.rules.rbegin(), constraints.rules.rend(),
                                  [&](const Rule& rule) { return node.is(*rule.op); });
  return found != constraints.rules.rend() ? &*found : nullptr;
}

/// Whether it adds or fills in numbers that are meant to vanish in a softmax.
bool applies_mask(const Node* node) {
  constexpr float mask = -1e4;
  if (node == nullptr || (!node->is(ops::add) && !node->is(ops::where))) return false;
  return std::ranges::any_of(activations_of(*node), [](Value operand) {
    const HostTensor* constant = operand.constant();
    return constant != nullptr && std::any_of(constant->data<float>(), constant->data<float>() + constant->numel(),
                                              [](float element) { return element <= mask; });
  });
}

/// See `Constraints::spares_wide_ranges`.
NodeSet with_wide_ranges(const ir::Graph& graph, const Constraints& constraints) {
  std::unordered_set<const ir::SourceNode*> partly_float;
  for (const Node& node : graph) {
    if (!node.results().empty() && is_float(node.result().dtype()) && rule_for(node, constraints) == nullptr)
      partly_float.insert(node.covers().begin(), node.covers().end());
  }
  const auto is_partly_float = [&](const ir::SourceNode* source) { return partly_float.contains(source); };
  NodeSet nodes;
  for (const Node& node : graph) {
    if (applies_mask(&node) || (node.is(ops::softmax) && applies_mask(node.inputs().front().producer())) ||
        (!Layer::of(node) && !node.covers().empty() && std::ranges::all_of(node.covers(), is_partly_float))) {
      nodes.insert(&node);
    }
  }
  return nodes;
}

/// Its result may hold numbers that its first operand's range does not.
bool may_widen(const Node& node) {
  if (const auto padding = node.as(ops::pad)) return padding->value != 0;
  if (const auto limits = node.as(ops::clamp)) return limits->min > 0 || limits->max < 0;
  return node.is(ops::sum) || activations_of(node).size() > 1;
}

}  // namespace

ir::Values activations_of(const Node& node) {
  const std::optional<Layer> layer = Layer::of(node);
  ir::Values values = layer ? ir::Values{layer->input} : node.inputs();
  std::erase_if(values, [](Value value) { return value.dtype() != DType::f32; });
  return values;
}

Plan::Plan(const ir::Graph& graph, const Constraints& constraints, const NodeSet& kept_in_float) {
  NodeSet in_float = constraints.spares_wide_ranges ? with_wide_ranges(graph, constraints) : NodeSet();
  in_float.insert(kept_in_float.begin(), kept_in_float.end());
  choose_nodes(graph, constraints, in_float);
  fuse_clamps(graph, in_float);
  if (constraints.float_results) leave_float_results(graph);
  for (const Node& node : graph) {
    if (runs_in_integers(node)) group_values(node);
  }
}

Value Plan::final_result(const Node& node) const {
  const Value result = node.result();
  return stays_float(result) && is_read_in_integers(result) ? final_result(*result.uses().front().node) : result;
}

bool Plan::is_read_in_integers(Value value) const {
  return std::any_of(value.uses().begin(), value.uses().end(),
                     [&](const ir::Use& use) { return runs_in_integers(*use.node); });
}

void Plan::choose_nodes(const ir::Graph& graph, const Constraints& constraints, const NodeSet& kept_in_float) {
  const auto comes_in_integers = [&](Value value) { return rules_.contains(value.producer()); };
  Nodes optional;
  for (const Node& node : graph) {
    const Rule* rule = kept_in_float.contains(&node) ? nullptr : rule_for(node, constraints);
    if (rule == nullptr) continue;
    if (!constraints.integers_only && !Layer::of(node)) {
      const ir::Values operands = activations_of(node);
      if (!std::all_of(operands.begin(), operands.end(), comes_in_integers)) continue;
      optional.push_back(&node);
    }
    rules_.emplace(&node, *rule);
  }
  for (auto node = optional.rbegin(); node != optional.rend(); ++node) {
    if (!is_read_in_integers((*node)->result())) rules_.erase(*node);
  }
}

void Plan::fuse_clamps(const ir::Graph& graph, const NodeSet& kept_in_float) {
  for (const Node& node : graph) {
    if ((!node.is(ops::relu) && !node.is(ops::clamp)) || kept_in_float.contains(&node)) continue;
    const Value input = node.inputs().front();
    const auto before = rules_.find(input.producer());
    if (before == rules_.end() || before->second.range != Rule::Range::own || !input.has_one_use()) continue;
    if (stays_float(input.producer()->inputs().front())) continue;  // That is a fused clamp itself.
    float_results_.insert(input);
    rules_.insert_or_assign(&node, Rule{&node.op()});
  }
}

void Plan::leave_float_results(const ir::Graph& graph) {
  const auto is_activation = [&](const Node& node) {
    return rules_.at(&node).range == Rule::Range::own && !Layer::of(node) && node.inputs().size() == 1 &&
           node.result().shape() == node.inputs().front().shape();
  };
  for (const Node& node : graph) {
    if (!runs_in_integers(node) || !Layer::of(node)) continue;
    const Value result = final_result(node);
    if (!is_read_in_integers(result) || (result.has_one_use() && is_activation(*result.uses().front().node)))
      float_results_.insert(result);
  }
}

void Plan::group_values(const Node& node) {
  const ir::Values operands = activations_of(node);
  for (const Value operand : operands) {
    if (operand.constant() != nullptr || stays_float(operand)) continue;
    ensure_group(operand);
    groups_[group_of(operand)].symmetric |= needs_symmetric_operands(node);
  }
  if (stays_float(node.result())) return;
  const Rule& rule = rules_.at(&node);
  ensure_group(node.result());
  if (rule.range == Rule::Range::fixed) groups_[group_of(node.result())].fixed = rule.fixed;
  if (rule.range != Rule::Range::shared) return;
  for (const Value operand : operands) {
    const size_t own = group_of(node.result());
    if (operand.constant() != nullptr) {
      groups_[own].members.push_back(operand);
    } else if (!groups_[group_of(operand)].fixed || !may_widen(node)) {
      // A fixed range cannot widen, so such an operand is quantized a second time instead.
      merge(own, group_of(operand));
    }
  }
}

void Plan::ensure_group(Value value) {
  if (group_of_.try_emplace(value, groups_.size()).second) groups_.push_back({{value}});
}

void Plan::merge(size_t from, size_t into) {
  if (from == into) return;
  groups_[into].symmetric |= groups_[from].symmetric;
  for (const Value member : std::exchange(groups_[from].members, {})) {
    groups_[into].members.push_back(member);
    if (member.constant() == nullptr) group_of_[member] = into;
  }
}

}  // namespace taper::quantize
