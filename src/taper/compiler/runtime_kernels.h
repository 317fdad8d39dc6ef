#pragma once

#include "taper/compiler/targets.h"
#include "taper/partition/refusal.h"

namespace taper::compiler {

/// Why the target's runtime cannot run the node by itself, or nothing if it can.
partition::Refusal missing_kernel(const Target& target, const ir::Node& node);

bool lacks_kernels(const Target& target, const ir::Graph& graph);
/// Refuses a partitioned graph that the target's runtime could not load, listing every gap.
void require_kernels(const Target& target, const ir::Graph& graph);

}  // namespace taper::compiler
