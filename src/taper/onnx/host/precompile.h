#pragma once

#include "taper/onnx/host/session.h"

namespace taper::onnx {

/// Has the placement's provider compile the model as it is written. The file that it writes is a model that holds the
/// provider's binary, and loads as any other. Throws an Error.
void precompile(Bytes model, const Placement& placement, const std::string& path);

}  // namespace taper::onnx
