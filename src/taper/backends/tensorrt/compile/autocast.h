#pragma once

#include "taper/passes/pass.h"

namespace taper::backends::tensorrt {

/// `--fp16`. TensorRT computes in the types that the model states, so the graph must state them. As under
/// `torch.autocast`, products are in float16, what merely follows them stays in it, and all else is in float32.
passes::Pass autocast();

}  // namespace taper::backends::tensorrt
