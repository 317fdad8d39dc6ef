#include "taper/ir/verify.h"

#include <unordered_map>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {
namespace {

void verify_types(const Node& node) {
  const Types inferred = node.op().infer(node.arguments());
  require(inferred.size() == node.results().size(), "expected {} results, found {}", inferred.size(),
          node.results().size());
  for (size_t i = 0; i < inferred.size(); ++i) {
    const Type& found = node.results()[i].type();
    require(may_be_equal(inferred[i], found), "expected a result of type {}, found {}", inferred[i], found);
  }
}

}  // namespace

void verify(const Graph& graph) {
  std::unordered_map<Value, size_t> use_counts;
  for (const Value input : graph.inputs()) use_counts[input] = 0;
  for (const Node* node = graph.exit().next();; node = node->next()) {
    try {
      for (const Value operand : node->operands()) {
        require(operand.constant() != nullptr || use_counts.contains(operand), "an operand is not defined before it");
        ++use_counts[operand];
      }
      verify_types(*node);
      for (const Subgraph& body : node->subgraphs()) verify(*body);
    } catch (const Error& error) {
      refuse("the graph is malformed at {}: {}", *node, error.what());
    }
    if (node == &graph.exit()) break;
    for (const Value result : node->results()) use_counts[result] = 0;
  }
  for (const auto& [value, count] : use_counts) {
    require(value.uses().size() == count, "the graph is malformed: value {} has {} uses, but lists {}", value.id(),
            count, value.uses().size());
  }
}

}  // namespace taper::ir
