#pragma once

#include <cstddef>
#include <cstdint>

#include "taper/base/tensor.h"

/// Refuses a kernel's arguments unless `condition` holds.
#define TAPER_EXPECT(condition, ...) TAPER_CHECK(condition, invalid_argument, __VA_ARGS__)

namespace taper::kernels {

/// The bound on every size that a kernel takes or makes, so that sums of a few sizes cannot overflow.
constexpr int64_t max_extent = int64_t{1} << 40;

/// The product of two sizes, or something above `max_extent` if it is too large to be a size.
constexpr int64_t times(int64_t a, int64_t b) { return b != 0 && a > max_extent / b ? 2 * max_extent : a * b; }
constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
constexpr int64_t clamped(int64_t value, int64_t low, int64_t high) { return least(most(value, low), high); }
/// Needs a positive divisor.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a > 0 ? (a - 1) / b + 1 : a / b; }

/// A set of axes, one bit for each.
using Axes = uint32_t;
constexpr Axes axis_bit(int axis) { return Axes{1} << axis; }
/// The axes [first, last).
constexpr Axes axis_range(int first, int last) { return axis_bit(last) - axis_bit(first); }

/// Counts a negative `dim` from the end. As in PyTorch, a 0-d tensor has the axis 0.
Result<int> wrap_axis(int64_t dim, int rank);
/// Refuses an axis that is named twice.
Result<Axes> wrap_axes(const Shape& dims, int rank);
Result<Shape> broadcast_shapes(const Shape& a, const Shape& b);
/// The sizes on `axes` only.
Shape sizes_on(const Shape& shape, Axes axes);
/// `shape` with `axes` made 1, or dropped.
Shape reduced_shape(const Shape& shape, Axes axes, bool keep);
/// `shape` with the axes [first, last) replaced by `middle`.
Result<Shape> spliced(const Shape& shape, int first, int last, const Shape& middle);

/// Elements in any layout, to read or to write. The methods trust their arguments, unless they return a Result.
struct View {
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;  ///< In elements; may be zero or negative.
  std::byte* data = nullptr;

  View() = default;
  /// Over dense elements.
  View(DType type, const Shape& sizes, const void* elements);
  View(const Tensor& tensor) : View(tensor.dtype(), tensor.shape(), tensor.data()) {}

  int rank() const { return shape.rank(); }
  int64_t numel() const { return shape.numel(); }
  std::byte* address(int64_t offset) const { return data + offset * static_cast<int64_t>(size_of(dtype)); }

  /// Needs dense elements.
  View reshape(const Shape& sizes) const { return {dtype, sizes, data}; }
  View at_least_1d() const { return rank() == 0 ? reshape({1}) : *this; }
  View narrow(int axis, int64_t start, int64_t length, int64_t step = 1) const;
  View select(int axis, int64_t index) const;
  /// Only these axes, at index 0 of the others.
  View keep(Axes axes) const;
  View permute(const Shape& order) const;
  View move_last(Axes axes) const;
  View flip(int axis) const { return narrow(axis, shape[axis] - 1, shape[axis], -1); }
  Result<View> broadcast(const Shape& sizes) const;
};

/// `value` at every place of `shape`. It must outlive the view.
View repeated(const double& value, const Shape& shape);
View zeros(const Shape& shape);
View ones(const Shape& shape);

}  // namespace taper::kernels
