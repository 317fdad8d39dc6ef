#pragma once

#include "taper/import/scope.h"
#include "taper/ir/graph.h"

namespace taper::import {

using Variables = std::vector<VariablePtr>;

/// Appends the nodes of the scope's graph to `target`. The graph's inputs must be bound.
void import_nodes(Scope& scope, ir::Graph& target);

/// Refuses a graph that has operators which Taper lacks, naming all of them.
void require_known_operators(const ExportedGraph& graph);

}  // namespace taper::import
