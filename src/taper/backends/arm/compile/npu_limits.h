#pragma once

#include "taper/backends/arm/tosa/graph.h"

namespace taper::backends::arm {

/// Throws an Error if an Ethos-U55 or U65 cannot run one of the operators. The U85 runs all that Taper writes in
/// integers. What Vela refuses beyond this is found by trying.
void require_u55_runs(const tosa::Graph& graph);

}  // namespace taper::backends::arm
