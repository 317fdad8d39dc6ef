#include "taper/ir/node.h"

#include <algorithm>

#include "taper/ir/graph.h"

namespace taper::ir {
namespace {

void collect_symbols(const Node& node, std::vector<SymbolPtr>& symbols) {
  for (const Argument& argument : node.arguments()) {
    for (const Dim& dim : argument.dims()) dim.collect_symbols(symbols);
  }
  for (const Subgraph& body : node.subgraphs()) {
    for (const Node& inner : *body) collect_symbols(inner, symbols);
  }
}

}  // namespace

Values Node::inputs() const {
  Values values;
  for (const Argument& argument : arguments_) {
    for (const Value value : argument.values()) {
      if (value) values.push_back(value);
    }
  }
  return values;
}

Values Node::operands() const {
  Values values = inputs();
  values.insert(values.end(), size_definers_.begin(), size_definers_.end());
  return values;
}

std::vector<SymbolPtr> Node::symbols() const {
  std::vector<SymbolPtr> found;
  collect_symbols(*this, found);
  return found;
}

std::vector<Subgraph> Node::subgraphs() const {
  std::vector<Subgraph> graphs;
  for (const Argument& argument : arguments_) {
    if (const auto* graph = argument.get<Subgraph>()) graphs.push_back(*graph);
  }
  return graphs;
}

bool Node::is_dead() const {
  return !op_->traits().has_effect &&
         std::all_of(results_.begin(), results_.end(), [](Value result) { return result.uses().empty(); });
}

std::string to_string(const Node& node) {
  if (!node.covers().empty()) return to_string(*node.covers().front());
  return "node " + std::to_string(node.id()) + " (" + std::string(node.op().name()) + ")";
}

}  // namespace taper::ir
