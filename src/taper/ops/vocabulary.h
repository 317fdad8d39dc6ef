#pragma once

// What every operator definition is written in: the IR's names, and the shape rules that families share.

#include "taper/ir/operator.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ops {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// Wraps a negative axis. A 0-d tensor counts as having one axis, as in PyTorch.
int64_t wrap_axis(int64_t axis, int64_t rank);
/// Wrapped and sorted. Refuses a repeated axis.
Ints wrap_axes(const Ints& axes, int64_t rank);
/// first, first + 1, ..., last - 1
Ints axis_range(int64_t first, int64_t last);

Dims broadcast_shapes(const Dims& a, const Dims& b);
/// The sizes on the axes [first, last).
Dims sub_shape(const Dims& shape, int64_t first, int64_t last);
Dims joined(Dims front, const Dims& back);
Dims with_size(Dims shape, int64_t axis, const Dim& size);

// Sizes that cannot be told apart when compiling pass these checks. The kernels check them again when they run.
void require_same_size(const Dim& a, const Dim& b, std::string_view what);
void require_type(Value value, const Type& type, std::string_view what);
void require_broadcasts_to(const Dims& shape, const Dims& target);
void require_same_dtype(Value a, Value b);
void require_float(Value value);
void require_rank(Value value, int64_t rank);
/// Core operators take axes that are already wrapped.
void require_axis(Value value, int64_t axis);

}  // namespace taper::ops
