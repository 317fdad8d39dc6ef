#pragma once

// What TensorRT is known not to take, so that a split needs none of NVIDIA's software.

#include "taper/onnx/writer/writer.h"

namespace taper::backends::tensorrt {

const onnx::Dialect& dialect();

/// Throws an Error that says why, unless the node can be written for TensorRT.
void check_node(const ir::Node& node);

}  // namespace taper::backends::tensorrt
