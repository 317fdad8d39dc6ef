#pragma once

#include "taper/backends/tensorrt/format/subnet.h"
#include "taper/onnx/host/session.h"

namespace taper::backends::tensorrt {

/// Loads the model with NVIDIA's TensorRT-RTX provider. Its engine is built once, and then comes from the user's cache.
/// Throws an Error that says what is missing: the driver, the provider, or a GPU that it supports.
onnx::Session load_on_gpu(Bytes model, const std::string& model_key, const Profile& profile);

}  // namespace taper::backends::tensorrt
