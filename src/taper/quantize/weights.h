#pragma once

// Turns weights into integers. Each function refuses a weight that is not finite.

#include <span>
#include <vector>

#include "taper/quantize/grid.h"
#include "taper/quantize/layer.h"
#include "taper/support/host_tensor.h"

namespace taper::quantize {

constexpr Integers int8_weights{DType::i8, -127, 127, true};

/// A matrix whose rows are cut into groups, with float32 scales [rows, groups].
struct GroupedWeight {
  HostTensor integers, scales;
};

/// One group for each row.
GroupedWeight int8_rows(const HostTensor& matrix);
/// As `ops::Int4Matrix` lays it out. Each scale is exact in bfloat16, which is how some back ends store it.
GroupedWeight int4_groups(const HostTensor& matrix, int64_t group_size);

/// What surrounds a layer whose activations have fixed parameters.
struct LayerContext {
  double input_scale;
  double output_scale;  ///< 0 if the result stays in float.
  Integers activations;
  bool per_channel = true;
  /// Of each input channel. If they are given, the bias makes up for the mean error of the rounded weights.
  std::span<const double> input_means;
};

struct IntegerLayer {
  HostTensor weight;
  /// One for each output channel, or one for all.
  std::vector<double> scales;
  /// In float32, but whole multiples of the input's scale times the weight's.
  HostTensor bias;
};

/// Makes a weight's scale coarser where the bias or a sum of products could otherwise overflow the accumulator.
IntegerLayer integer_layer(const Layer& layer, const LayerContext& context);

}  // namespace taper::quantize
