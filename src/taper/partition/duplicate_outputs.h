#pragma once

#include <map>
#include <vector>

#include "taper/ir/graph.h"
#include "taper/passes/pass.h"

namespace taper::partition {

/// For each partition, by its index: the new index of each of its old outputs.
using OutputMaps = std::map<int64_t, std::vector<size_t>>;

/// Makes each of the named partitions list every output once, and repoints its callers' uses. Vendors' compilers drop
/// or rename a repeated output without a word. Other partitions, and the graph's own outputs, stay as they are.
/// Refuses an index that the graph does not call, and a call whose results do not match its partition's outputs.
OutputMaps remove_duplicate_outputs(ir::Graph& graph, const std::vector<int64_t>& partitions,
                                    passes::PassContext& context);

/// For each partition: which output serves each read of its results, by a later node or as an output of the graph, in
/// the graph's order. A partition that gave one output for each read would have been cleaned with this map.
OutputMaps replacement_maps(const ir::Graph& graph);

}  // namespace taper::partition
