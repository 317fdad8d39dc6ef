#pragma once

#include "taper/partition/refusal.h"
#include "taper/passes/pass.h"

namespace taper::partition {

/// Operators stay whole as long as they can. This pass decomposes a node only if `judge` refuses it, and then only if
/// it takes all the parts, or if `can_run_whole` says that nothing else could run the node either.
passes::Pass decompose_refused(Judge judge, std::function<bool(const ir::Node&)> can_run_whole);

}  // namespace taper::partition
