#pragma once

#include "taper/ops/core/elementwise.h"

namespace taper::ops {

// All of these take floats only.

extern const Op<Unary> relu, sigmoid, tanh, silu, hardsigmoid, hardswish;

/// `min <= max`, and either may be infinite. NaN stays NaN.
struct Clamp {
  Value input;
  double min, max;
  TAPER_ARGUMENTS(input, min, max)
};
extern const Op<Clamp> clamp;

struct Gelu {
  Value input;
  bool approximate;  ///< The tanh form.
  TAPER_ARGUMENTS(input, approximate)
};
extern const Op<Gelu> gelu;

struct LeakyRelu {
  Value input;
  double slope;
  TAPER_ARGUMENTS(input, slope)
};
extern const Op<LeakyRelu> leaky_relu;

/// `x > 0 ? x : slope * x`, where `slope` broadcasts to the input.
struct Prelu {
  Value input, slope;
  TAPER_ARGUMENTS(input, slope)
};
extern const Op<Prelu> prelu;

/// `x > 0 ? x : alpha * (exp(x) - 1)`
struct Elu {
  Value input;
  double alpha;
  TAPER_ARGUMENTS(input, alpha)
};
extern const Op<Elu> elu;

struct Softmax {
  Value input;
  int64_t axis;
  TAPER_ARGUMENTS(input, axis)
};
extern const Op<Softmax> softmax, log_softmax;

}  // namespace taper::ops
