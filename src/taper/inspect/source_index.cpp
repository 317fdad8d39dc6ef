#include "taper/inspect/source_index.h"

#include <algorithm>

#include "taper/ir/walk.h"
#include "taper/ops/core/control.h"

namespace taper::inspect {

SourceIndex::SourceIndex(const ir::Graph& graph) {
  for (uint32_t i = 0; i < graph.inputs().size(); ++i) values_[{OutputOf::inputs, i}] = graph.inputs()[i];
  for (const ir::Node& node : graph) {
    const ir::Values inputs = node.inputs();
    const bool fixed = node.symbols().empty() && !is_random(node) &&
                       std::all_of(inputs.begin(), inputs.end(), [&](ir::Value input) { return is_fixed(input); });
    if (fixed) fixed_.insert(node.results().begin(), node.results().end());
    for (const ir::Value input : inputs) add(input);
    for (const ir::Value result : node.results()) add(result);
  }
  for (const ir::Value output : graph.outputs()) add(output);
}

void SourceIndex::add(ir::Value value) {
  for (const ir::Origin& origin : value.origins()) values_[{origin.node->index, origin.output}] = value;
}

ir::Value SourceIndex::find(OutputOf output) const {
  const auto found = values_.find({output.node, output.output});
  return found != values_.end() ? found->second : ir::Value();
}

bool is_random(const ir::Node& node) {
  const auto draws = [](const ir::Node& each) {
    return each.op().traits().has_effect && !each.is(ops::check_that) && each.subgraphs().empty();
  };
  bool found = draws(node);
  for (const ir::Subgraph& body : node.subgraphs()) walk(*body, [&](const ir::Node& inner) { found |= draws(inner); });
  return found;
}

}  // namespace taper::inspect
