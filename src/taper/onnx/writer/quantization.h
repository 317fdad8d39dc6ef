#pragma once

// Vendors run a node in integers only if DequantizeLinear gives its operands and QuantizeLinear alone reads its result.
// These keep that true where a quantized layer becomes several nodes.

#include "taper/onnx/writer/translation.h"

namespace taper::onnx {

/// `x`, quantized and dequantized again as `operand` was. It is `x` itself if the operand is not quantized.
Term on_grid_of_operand(const Term& x, ir::Value operand, Translation& to);
/// The same with the parameters that `result` is about to be quantized with.
Term on_grid_of_result(const Term& x, ir::Value result, Translation& to);

/// The bias of a convolution or a linear layer, in the form that the dialect asks for. It has no name if there is none.
Term bias_of_layer(ir::Value input, ir::Value weight, const ir::MaybeValue& bias, Translation& to);

}  // namespace taper::onnx
