#pragma once

#include "taper/ir/node.h"

// What passes and back ends ask about the nodes next to one.
namespace taper::ops {

/// The only node that uses any result of `node`, if there is one and no result is an output of the graph.
const ir::Node* only_user(const ir::Node& node);

bool is_graph_output(ir::Value value);
bool is_dequantized(ir::Value value);

}  // namespace taper::ops
