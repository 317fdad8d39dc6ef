#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// `value` is a bool, a size or a float.
struct Full {
  Dims shape;
  Argument value;
  DType dtype;
  TAPER_ARGUMENTS(shape, value, dtype)
};
extern const Op<Full> full;

/// 0, 1, ..., count - 1, in int64.
struct Arange {
  Dim count;
  TAPER_ARGUMENTS(count)
};
extern const Op<Arange> arange;

Value constant(const HostTensor& tensor);
/// A 0-d tensor: a constant, unless `number` is a dynamic size.
Value scalar(const Argument& number, DType dtype);

}  // namespace taper::ops
