#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// input [N, C, ...] with one to three spatial axes; each list has one entry for each of them.
/// weight [out, C / groups, ...], or [C, out / groups, ...] if transposed. One axis decomposes into two.
struct Convolution {
  Value input, weight;
  MaybeValue bias;
  Ints stride, padding, dilation;
  bool transposed;
  Ints output_padding;
  int64_t groups;
  TAPER_ARGUMENTS(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
};
extern const Op<Convolution> convolution;

/// How many windows fit along one axis.
Dim window_count(const Dim& size, const Dim& kernel, int64_t stride, int64_t padding, int64_t dilation, bool ceil_mode);
/// A list with one entry for each spatial axis, from one that may give a single entry for all.
Ints per_axis(const Ints& list, int64_t axes);

}  // namespace taper::ops
