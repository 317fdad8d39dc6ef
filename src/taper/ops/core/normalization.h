#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

// Batch norm is not here: at inference it is a scale and a shift, and is imported as those.

/// Over the last `axes` axes, which are the shape of the weight and the bias.
struct LayerNorm {
  Value input;
  int64_t axes;
  MaybeValue weight, bias;
  double eps;
  TAPER_ARGUMENTS(input, axes, weight, bias, eps)
};
extern const Op<LayerNorm> layer_norm;
/// Also gives the mean and the reciprocal standard deviation. It is the form that has a kernel.
extern const Op<LayerNorm, Values> native_layer_norm;

struct RmsNorm {
  Value input;
  int64_t axes;
  MaybeValue weight;
  double eps;
  TAPER_ARGUMENTS(input, axes, weight, eps)
};
extern const Op<RmsNorm> rms_norm;

/// input [N, C, ...]; weight and bias [C]
struct GroupNorm {
  Value input;
  int64_t groups;
  MaybeValue weight, bias;
  double eps;
  TAPER_ARGUMENTS(input, groups, weight, bias, eps)
};
extern const Op<GroupNorm> group_norm;

/// `x * weight + bias`, along `axis` if one is given, leaving out what is missing.
Value affine(Value x, MaybeValue weight, MaybeValue bias, std::optional<int64_t> axis = std::nullopt);

}  // namespace taper::ops
