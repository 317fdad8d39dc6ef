#pragma once

#include <vector>

#include "taper/passes/pass.h"

namespace taper::backends::neutron {

/// They spell some operators in Neutron's, before quantization gives each part a range.
std::vector<passes::Pass> float_passes();

/// They leave each operator of a quantized graph alone between its dequantize and quantize nodes.
std::vector<passes::Pass> edge_passes();

}  // namespace taper::backends::neutron
