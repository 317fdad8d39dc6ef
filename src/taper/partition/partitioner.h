#pragma once

#include <vector>

#include "taper/partition/refusal.h"

namespace taper::partition {

struct Fallback {
  const ir::Node* node;
  std::string reason;
};

struct Partitioning {
  /// The new `call_partition` nodes, in the order of their indices.
  std::vector<const ir::Node*> calls;
  std::vector<Fallback> fallbacks;
};

struct PartitionOptions {
  /// A smaller partition stays in the graph.
  size_t min_nodes = 1;
  /// The index of the first new partition.
  int64_t first_index = 0;
};

/// Moves the nodes that `judge` accepts into as few partitions as the graph allows, inside control flow too.
/// Partitions that the graph already has are left alone. It takes linear time.
Partitioning make_partitions(ir::Graph& graph, const Judge& judge, const PartitionOptions& options = {});

}  // namespace taper::partition
