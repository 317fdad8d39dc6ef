#include "taper/partition/outline.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "taper/ir/copy.h"
#include "taper/ops/core/control.h"

namespace taper::partition {
namespace {

using ir::Node;
using ir::Value;

void dissolve(ir::Graph& graph, const Node& call, const ops::CallPartition& args) {
  std::unordered_map<Value, Value> copies;
  for (size_t i = 0; i < args.inputs.size(); ++i) copies[args.body->inputs()[i]] = args.inputs[i];
  const auto copy_of = [&](Value inner) {
    Value& copy = copies[inner];
    if (!copy) graph.copy_identity(copy = graph.add_constant(*inner.constant()), inner);
    return copy;
  };
  for (const Node& node : *args.body) {
    ir::Arguments arguments = node.arguments();
    for (ir::Argument& argument : arguments) {
      for (Value& value : argument.values()) value = value ? copy_of(value) : value;
    }
    const Node& copy = graph.draft_copy(node, std::move(arguments));
    graph.insert(copy, call);
    for (size_t i = 0; i < node.results().size(); ++i) copies[node.results()[i]] = copy.results()[i];
  }
  const ir::Values outputs = args.body->outputs();
  for (size_t i = 0; i < outputs.size(); ++i) graph.replace_uses(call.results()[i], copy_of(outputs[i]));
  graph.erase(call);
}

}  // namespace

Extract extract(const ir::Graph& graph, std::span<const Node* const> nodes) {
  const std::unordered_set<const Node*> inside(nodes.begin(), nodes.end());
  Extract result{graph.make_subgraph()};
  ir::Copier copier(*result.body);
  ir::Values inner_outputs;
  for (const Node* node : nodes) {
    for (const Value input : node->inputs()) {
      if (input.constant() != nullptr || copier.has(input)) continue;
      copier.add_input(input);
      result.inputs.push_back(input);
    }
    copier.add_node(*node);
    for (const Value output : node->results()) {
      const auto is_outside = [&](const ir::Use& use) { return !inside.contains(use.node); };
      if (std::none_of(output.uses().begin(), output.uses().end(), is_outside)) continue;
      result.outputs.push_back(output);
      inner_outputs.push_back(copier[output]);
    }
  }
  result.body->set_outputs(inner_outputs);
  return result;
}

const Node& outline(ir::Graph& graph, std::span<const Node* const> nodes, int64_t index) {
  const auto [body, inputs, outputs] = extract(graph, nodes);
  const Node& call =
      graph.draft(ops::call_partition, ops::CallPartition{index, body, inputs}.pack(), types_of(outputs));
  graph.insert(call, *nodes.front());
  std::vector<const ir::SourceNode*> covers;
  for (const Node* node : nodes) covers.insert(covers.end(), node->covers().begin(), node->covers().end());
  graph.add_covers(call, covers);
  for (size_t i = 0; i < outputs.size(); ++i) {
    graph.replace_uses(outputs[i], call.results()[i]);
    graph.copy_identity(call.results()[i], outputs[i]);
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) graph.erase(**node);
  return call;
}

void dissolve_partitions(ir::Graph& graph, int64_t first_index) {
  for (const Node *node = graph.exit().next(), *next = nullptr; node != &graph.exit(); node = next) {
    next = node->next();
    if (const auto call = node->as(ops::call_partition)) {
      if (call->index >= first_index) dissolve(graph, *node, *call);
    } else {
      for (const ir::Subgraph& body : node->subgraphs()) dissolve_partitions(*body, first_index);
    }
  }
}

}  // namespace taper::partition
