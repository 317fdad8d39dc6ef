#pragma once

#include "taper/cpu/plan.h"
#include "taper/runtime/delegate.h"

namespace taper::cpu {

/// Checks `graph`, fuses it and lowers it to steps. Weights that are in neither `packed` nor the engine's cache are
/// packed, and added to both.
Result<Plan> make_plan(const Graph& graph, const Signature& signature, Resources& resources, PackedWeights& packed,
                       const runtime::NamedData& named_data, bool fuses);

}  // namespace taper::cpu
