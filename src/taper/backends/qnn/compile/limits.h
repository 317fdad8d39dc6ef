#pragma once

// What Taper knows of the NPU before it asks Qualcomm's provider, which decides the rest.

#include "taper/onnx/writer/writer.h"
#include "taper/passes/pass.h"
#include "taper/quantize/constraints.h"

namespace taper::backends::qnn {

const onnx::Dialect& dialect();

/// Throws an Error that says why, for a node that has no ONNX form, or that the provider would take and get wrong.
void check_node(const ir::Node& node);

/// Writes some of those nodes in a way that it gets right.
passes::Pass workarounds();

quantize::Constraints quantization();

}  // namespace taper::backends::qnn
