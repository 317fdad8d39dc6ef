#pragma once

#include <span>

#include "taper/ir/graph.h"

namespace taper::partition {

/// A copy of some nodes as a graph of their own, with the values of the original that it reads and gives.
struct Extract {
  ir::Subgraph body;
  ir::Values inputs, outputs;
};

/// `nodes` are in an order in which they can run.
Extract extract(const ir::Graph& graph, std::span<const ir::Node* const> nodes);

/// Replaces consecutive nodes by one call of a graph that holds them.
const ir::Node& outline(ir::Graph& graph, std::span<const ir::Node* const> nodes, int64_t index);

/// The inverse, for the partitions from `first_index` on. The nodes keep their ids.
void dissolve_partitions(ir::Graph& graph, int64_t first_index);

}  // namespace taper::partition
