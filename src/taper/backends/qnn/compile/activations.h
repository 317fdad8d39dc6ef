#pragma once

#include "taper/onnx/format/model.h"

namespace taper::backends::qnn {

/// The provider runs a layer in integers only if its result is quantized at once. It sees through a ReLU or a Clip only
/// where the grid after it clips the same. Elsewhere this puts that grid before the activation as well, which changes
/// nothing, since rounding and clamping both keep the order of numbers.
void quantize_before_activations(onnx::Model& model);

}  // namespace taper::backends::qnn
