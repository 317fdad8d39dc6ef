#pragma once

#include "taper/import/nodes.h"

namespace taper::import {

/// Imports a node that takes graphs as arguments.
using HigherOrder = Variables (*)(Scope& scope, const ExportedNode& node, const ir::SourceNode& source);

/// Null if `target` is not such an operator, or not one that Taper has.
HigherOrder find_higher_order(std::string_view target);

}  // namespace taper::import
