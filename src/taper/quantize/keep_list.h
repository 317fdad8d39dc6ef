#pragma once

#include <span>
#include <string>

#include "taper/ir/method.h"
#include "taper/quantize/layer.h"

namespace taper::quantize {

// An entry of --keep-float is a node, an operator with or without its overload, or a module with all that is in it.

/// A UsageError for an entry that names nothing in any of the methods.
void require_known_names(std::span<const std::string> names, std::span<const ir::Method> methods);

/// The nodes that do the work of any source node that is named.
NodeSet nodes_named(std::span<const std::string> names, const ir::Graph& graph);

}  // namespace taper::quantize
