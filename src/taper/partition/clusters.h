#pragma once

#include <vector>

#include "taper/ir/graph.h"

namespace taper::partition {

/// Nodes that go to a back end together or not at all, in order. Only the last one's results are used outside it.
using Cluster = std::vector<const ir::Node*>;

/// Gives each user of a dequantize node a copy of its own, so that no two clusters share one.
void separate_dequantize_nodes(ir::Graph& graph);

/// Every node, in an order in which the clusters can run. A quantized operator is one cluster with the dequantize nodes
/// before it, and the activation and the quantize node after it. Any other node is a cluster by itself.
std::vector<Cluster> find_clusters(const ir::Graph& graph);

}  // namespace taper::partition
