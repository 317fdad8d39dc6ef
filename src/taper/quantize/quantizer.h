#pragma once

#include "taper/formats/pt2/archive.h"
#include "taper/ir/method.h"
#include "taper/quantize/settings.h"
#include "taper/quantize/summary.h"

namespace taper::quantize {

/// Gives the method a quantized graph. Its operators stay in float32, between the nodes of ops/core/quantization.h.
///
/// Each node keeps its id and the source nodes that it covers, and the added ones cover none. A quantized result's
/// origins are on both the float value and the dequantized one. The old graph is not changed.
///
/// `exported` are the samples where the options name no folder.
Summary quantize(ir::Method& method, const Settings& settings, const pt2::SampleInputs& exported);

}  // namespace taper::quantize
