#include <unordered_map>
#include <unordered_set>

#include "taper/ir/graph.h"
#include "taper/passes/general.h"
#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"
#include "taper/support/text.h"

namespace taper::passes {
namespace {

using ir::Node;
using ir::Value;

/// Each mention of a number in the source is a constant of its own. Weights are merged when the file is written.
constexpr int64_t max_merged_elements = 1;

struct NodeHash {
  size_t operator()(const Node* node) const {
    size_t hash = std::hash<std::string_view>()(node->op().name());
    const auto mix = [&](size_t word) { hash = hash * 1000003 ^ word; };
    for (const ir::Argument& argument : node->arguments()) {
      for (const Value value : argument.values()) mix(value ? value.id() : 0);
      for (const ir::Dim& dim : argument.dims()) mix(dim.constant_term());
      if (const auto* real = argument.get<double>()) mix(std::hash<double>()(*real));
    }
    return hash;
  }
};

struct SameCall {
  bool operator()(const Node* a, const Node* b) const { return a->is(b->op()) && a->arguments() == b->arguments(); }
};

bool merge_numbers(ir::Graph& graph) {
  bool changed = false;
  std::unordered_map<std::string, Value> seen;
  for (const Node& node : graph) {
    for (const Value input : node.inputs()) {
      if (input.constant() == nullptr || input.constant()->numel() > max_merged_elements) continue;
      const Value first =
          seen.try_emplace(to_string(input.type()).append(text_of(input.constant()->bytes())), input).first->second;
      changed |= first != input;
      if (!input.uses().empty()) graph.replace_uses(input, first);
    }
  }
  return changed;
}

bool merge_nodes(ir::Graph& graph, PassContext& /*context*/) {
  bool changed = merge_numbers(graph);
  std::unordered_set<const Node*, NodeHash, SameCall> seen;
  for (const Node *node = graph.exit().next(), *next = nullptr; node != &graph.exit(); node = next) {
    next = node->next();
    const Node* first = *seen.insert(node).first;
    if (first == node) continue;
    for (size_t i = 0; i < node->results().size(); ++i) graph.replace_uses(node->results()[i], first->results()[i]);
    graph.add_covers(*first, node->covers());
    graph.erase(*node);
    changed = true;
  }
  return changed;
}

}  // namespace

Pass merge_common_subexpressions() { return {"merge-common-subexpressions", "Computes equal nodes once", merge_nodes}; }

}  // namespace taper::passes
