#pragma once

#include <unordered_set>

#include "taper/ir/graph.h"

namespace taper::emit {

/// The nodes that change a part of their first argument, and may do so where it lies because nothing reads the old
/// elements afterwards. Of the graph's inputs, only those in `writable` may be changed.
std::unordered_set<const ir::Node*> find_in_place_updates(const ir::Graph& graph, const ir::Values& writable);

}  // namespace taper::emit
