#pragma once

// All that a target tells the quantizer.

#include <cstdint>
#include <vector>

#include "taper/quantize/grid.h"

namespace taper::ir {
class Operator;
}

namespace taper::quantize {

enum class Scheme : uint8_t { int8, int16x8, dynamic_int8, int4 };

/// An operator that the target runs in integers, and what it needs of its result's range.
struct Rule {
  enum class Range : uint8_t {
    /// Any. A ReLU or a clamp that alone reads the result is fused, and only its result is quantized.
    own,
    /// The same as every operand's.
    shared,
    /// Exactly `fixed`, with the upper end left out: [0, 1) is a scale of 1/256 in int8.
    fixed,
  };

  const ir::Operator* op;
  Range range = Range::own;
  Interval fixed = {};
  /// Its operands need a zero point of 0.
  bool symmetric_operands = false;
};

/// Convolution, linear, arithmetic, pooling, table activations, and the operators that only move data.
std::vector<Rule> common_rules();

/// The defaults suit a CPU library whose integer operators take and give integers.
struct Constraints {
  std::vector<Scheme> schemes = {Scheme::int8, Scheme::int16x8, Scheme::dynamic_int8, Scheme::int4};
  /// The last rule for an operator holds, so a target may append to the common ones.
  std::vector<Rule> rules = common_rules();
  /// The target has no floats, so every operator with a rule is quantized. Otherwise an operator that has no weights
  /// is quantized only between layers that do, where that saves two conversions.
  bool integers_only = false;
  /// A layer can give floats, and can apply any activation to them before it rounds. Its result is then quantized only
  /// where the next operator needs integers.
  bool float_results = false;
  /// int8 activations have a zero point of 0, as signed 16-bit ones always do.
  bool symmetric_activations = false;
  /// Otherwise a linear layer's weight has one scale in int8 and int16x8.
  bool per_channel_linear = true;
  /// What may span more than integers hold stays in float, for the CPU beside the target: a mask and the softmax after
  /// it, and all parts of a source operator if one part must, such as the exponential in softplus.
  bool spares_wide_ranges = false;
  /// 16-bit activations are uint16 with a zero point, and a layer's bias must fit in 32 bits all the same.
  bool unsigned_int16 = false;
  /// Otherwise an embedding's table stays in float.
  bool quantizes_embeddings = true;
};

}  // namespace taper::quantize
