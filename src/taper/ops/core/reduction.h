#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// The axes are sorted and not empty. They stay in the result, with size 1.
struct Reduce {
  Value input;
  Ints axes;
  TAPER_ARGUMENTS(input, axes)
};
extern const Op<Reduce> sum, mean, amax, amin;

/// Of bools.
extern const Op<Reduce> any;

struct Scan {
  Value input;
  int64_t axis;
  TAPER_ARGUMENTS(input, axis)
};
extern const Op<Scan> cumsum;
/// These reduce one axis, which stays with size 1. `argmax` and `argmin` find the first extreme, or the first NaN.
extern const Op<Scan> prod, argmax, argmin;

/// `op` with PyTorch's arguments: no axes means all of them, and negative ones count from the end.
Value reduce(const Op<Reduce>& op, Value x, const std::optional<Ints>& axes, bool keep_dims);

}  // namespace taper::ops
