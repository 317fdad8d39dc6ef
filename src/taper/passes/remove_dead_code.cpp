#include "taper/ir/graph.h"
#include "taper/passes/general.h"

namespace taper::passes {
namespace {

bool erase_dead_nodes(ir::Graph& graph, PassContext& /*context*/) {
  const size_t before = graph.size();
  for (const ir::Node *node = graph.exit().previous(), *previous = nullptr; node != &graph.exit(); node = previous) {
    previous = node->previous();
    if (node->is_dead()) graph.erase(*node);
  }
  return graph.size() != before;
}

}  // namespace

Pass remove_dead_code() { return {"remove-dead-code", "Removes nodes whose results nothing uses", erase_dead_nodes}; }

}  // namespace taper::passes
