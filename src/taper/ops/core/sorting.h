#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

// Both give values and their indices. NaN is the largest value.

/// The order of equal values is unspecified.
struct TopK {
  Value input;
  Dim count;
  int64_t axis;
  bool largest;
  TAPER_ARGUMENTS(input, count, axis, largest)
};
extern const Op<TopK, Values> topk;

/// Equal values keep their order.
struct Sort {
  Value input;
  int64_t axis;
  bool descending;
  TAPER_ARGUMENTS(input, axis, descending)
};
extern const Op<Sort, Values> sort;

}  // namespace taper::ops
