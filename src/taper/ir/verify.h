#pragma once

#include "taper/ir/graph.h"

namespace taper::ir {

/// Refuses a graph, subgraphs included, in which a value is used before it is defined, a list of uses is wrong, or a
/// result's type is not what its operator infers.
void verify(const Graph& graph);

}  // namespace taper::ir
