#pragma once

// Models that ONNX Runtime has written, whose one node holds a provider's binary.

#include "taper/support/shared_bytes.h"

namespace taper::onnx {

/// The model, marked with the IR version that Taper writes. ONNX Runtime marks it with its own, which older releases
/// refuse although the model uses nothing new.
SharedBytes at_oldest_version(Bytes model);

/// The first binary in the model. Throws an Error if it has none.
Bytes context_binary_in(Bytes model);

}  // namespace taper::onnx
