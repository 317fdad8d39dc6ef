#pragma once

#include "taper/backends/xnnpack/format/graph.h"

namespace taper::backends::xnnpack {

/// Finishes a graph whose operators are all in float32, between conversions:
/// - a clamp becomes the bounds of the node before it;
/// - an operator between dequantizing and quantizing runs on the integers, if XNNPACK has it for those scales;
/// - a fully connected node keeps its integer weights;
/// - a constant that is still converted is stored in float32;
/// - dead nodes go.
void fuse(Graph& graph);

}  // namespace taper::backends::xnnpack
