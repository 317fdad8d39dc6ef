#pragma once

// Neutron has no floats. It takes an operator only in a cluster with the dequantize nodes of its operands and the
// quantize node of its result, and perhaps a clamp before that. The conversions become parameters of tensors.

#include "taper/backends/neutron/format/tflite.h"
#include "taper/ir/node.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/quantization.h"

namespace taper::backends::neutron {

/// The nodes after an operator that end its cluster.
struct Ending {
  /// Null if there is no clamp.
  const ir::Node* clamp;
  const ir::Node* quantize;
};
std::optional<Ending> ending_of(const ir::Node& node);

/// A clamp's or a ReLU's limits.
std::optional<ops::Clamp> as_clamp(const ir::Node& node);
/// Whether it is an operator with a dequantized operand.
bool reads_integers(const ir::Node* node);
/// Whether it is the clamp or the quantize node in the cluster of an earlier operator.
bool is_in_ending(const ir::Node& node);

/// Refuses what Neutron's activations cannot be.
tflite::Quantization quantization_of(const ops::PerTensor& args);
/// The nearest int8.
int64_t quantized(double real, const tflite::Quantization& quantization);

}  // namespace taper::backends::neutron
