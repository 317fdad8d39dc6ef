#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

// The input is [N, C, H, W], and each list has two entries.

struct MaxPool {
  Value input;
  Ints kernel, stride, padding, dilation;
  bool ceil_mode;
  TAPER_ARGUMENTS(input, kernel, stride, padding, dilation, ceil_mode)
};
extern const Op<MaxPool> max_pool2d;
extern const Op<MaxPool, Values> max_pool2d_with_indices;

struct AvgPool {
  Value input;
  Ints kernel, stride, padding;
  bool ceil_mode, count_include_pad;
  std::optional<int64_t> divisor;
  TAPER_ARGUMENTS(input, kernel, stride, padding, ceil_mode, count_include_pad, divisor)
};
extern const Op<AvgPool> avg_pool2d;

struct AdaptivePool {
  Value input;
  Dims size;
  TAPER_ARGUMENTS(input, size)
};
extern const Op<AdaptivePool> adaptive_avg_pool2d;

}  // namespace taper::ops
