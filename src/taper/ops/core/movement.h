#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// The shape has no -1. `expand` may add leading axes.
struct Reshape {
  Value input;
  Dims shape;
  TAPER_ARGUMENTS(input, shape)
};
extern const Op<Reshape> view, expand;

/// Axis `i` of the result is axis `axes[i]` of the input.
struct Permute {
  Value input;
  Ints axes;
  TAPER_ARGUMENTS(input, axes)
};
extern const Op<Permute> permute;

/// 0 <= start <= end <= size, and step >= 1.
struct Slice {
  Value input;
  int64_t axis;
  Dim start, end;
  int64_t step = 1;
  TAPER_ARGUMENTS(input, axis, start, end, step)
};
extern const Op<Slice> slice;

/// The input, with `source` in place of that slice.
struct SliceScatter {
  Value input, source;
  int64_t axis;
  Dim start, end;
  int64_t step = 1;
  TAPER_ARGUMENTS(input, source, axis, start, end, step)
};
extern const Op<SliceScatter> slice_scatter;

struct Cat {
  Values inputs;
  int64_t axis;
  TAPER_ARGUMENTS(inputs, axis)
};
extern const Op<Cat> cat;

/// One count for each axis, none negative.
struct Pad {
  Value input;
  Dims before, after;
  double value;
  TAPER_ARGUMENTS(input, before, after, value)
};
extern const Op<Pad> pad;

// Spellings of the operators above. These take negative axes.
Value transpose(Value x, int64_t a, int64_t b);
Value unsqueeze(Value x, int64_t axis);
/// Drops the axes, which must have size 1.
Value squeeze(Value x, const Ints& axes);
Value narrow(Value x, int64_t axis, const Dim& start, const Dim& length);
/// A negative index counts from the end.
Value select(Value x, int64_t axis, const Dim& index);
/// A slice with Python's rules for missing, negative and too large bounds.
Slice python_slice(Value x, int64_t axis, const std::optional<Dim>& start, const std::optional<Dim>& end, int64_t step);
/// Views a vector so that it broadcasts along `axis` of a tensor of that rank.
Value along_axis(Value vector, int64_t axis, int64_t rank);
Ints inverse_permutation(const Ints& axes);

}  // namespace taper::ops
