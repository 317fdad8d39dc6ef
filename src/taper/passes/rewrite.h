#pragma once

#include <vector>

#include "taper/ir/node.h"
#include "taper/passes/pass.h"

namespace taper::passes {

/// Looks at one node, and gives the values that replace its results, or nothing to leave it.
///
/// A pattern cannot change the graph. The operators that it calls become drafts, folded where all their inputs are
/// constants, and only the driver commits them. It may use any value that the node depends on.
using Pattern = std::function<ir::Values(const ir::Node& root)>;

/// Offers each node, in order, to the patterns until one takes it. A later node sees the rewrites of the earlier ones,
/// so one sweep folds a whole chain. Returns whether any pattern fired.
bool rewrite(ir::Graph& graph, const std::vector<Pattern>& patterns, PassContext& context);

Pass pattern_pass(std::string name, std::string description, std::vector<Pattern> patterns);

}  // namespace taper::passes
