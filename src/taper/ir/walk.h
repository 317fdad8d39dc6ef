#pragma once

#include "taper/ir/graph.h"

namespace taper::ir {

/// Calls `visit` with each node in order, and after a node with those of its subgraphs.
template <class Visit>
void walk(const Graph& graph, Visit&& visit) {
  for (const Node& node : graph) {
    visit(node);
    for (const Subgraph& body : node.subgraphs()) walk(*body, visit);
  }
}

}  // namespace taper::ir
