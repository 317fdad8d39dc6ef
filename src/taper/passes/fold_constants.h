#pragma once

#include "taper/ir/node.h"

namespace taper::passes {

/// The node's results as constants of the innermost builder's graph, or nothing if it should stay a node.
ir::Values fold_node(const ir::Node& node);

}  // namespace taper::passes
