#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// input [..., K], weight [N, K], bias [N]
struct Linear {
  Value input, weight;
  MaybeValue bias;
  TAPER_ARGUMENTS(input, weight, bias)
};
extern const Op<Linear> linear;

/// a [..., M, K] and b [..., K, N]. The leading axes of `matmul` broadcast; `bmm` has exactly one, of equal size.
struct MatMul {
  Value a, b;
  TAPER_ARGUMENTS(a, b)
};
extern const Op<MatMul> matmul, bmm;

}  // namespace taper::ops
