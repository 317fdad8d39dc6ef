#include "taper/kernels/drivers/view.h"

namespace taper::kernels {

Result<int> wrap_axis(int64_t dim, int rank) {
  const int64_t axes = most(rank, 1);
  TAPER_EXPECT(dim >= -axes && dim < axes, "dimension ", dim, " is out of range for a tensor of rank ", rank);
  return static_cast<int>(dim < 0 ? dim + axes : dim);
}

Result<Axes> wrap_axes(const Shape& dims, int rank) {
  Axes axes = 0;
  for (int64_t dim : dims) {
    TAPER_ASSIGN(const int axis, wrap_axis(dim, rank));
    TAPER_EXPECT((axes & axis_bit(axis)) == 0, "dimension ", axis, " appears twice in ", dims);
    axes |= axis_bit(axis);
  }
  return axes;
}

Result<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[axis + result.rank() - shorter.rank()];
    if (size == 1) size = shorter[axis];
    TAPER_EXPECT(shorter[axis] == size || shorter[axis] == 1, "the shapes ", a, " and ", b, " do not broadcast");
  }
  TAPER_EXPECT(result.checked_bytes(1), "no tensor can have the shape ", result);
  return result;
}

Shape sizes_on(const Shape& shape, Axes axes) { return reduced_shape(shape, ~axes, false); }

Shape reduced_shape(const Shape& shape, Axes axes, bool keep) {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool reduced = (axes & axis_bit(axis)) != 0;
    if (keep || !reduced) result.push_back(reduced ? 1 : shape[axis]);
  }
  return result;
}

Result<Shape> spliced(const Shape& shape, int first, int last, const Shape& middle) {
  TAPER_CHECK(shape.rank() - (last - first) + middle.rank() <= max_rank, unsupported, "a result has more than ",
              max_rank, " dimensions");
  Shape result(shape.span().first(first));
  for (int64_t size : middle) result.push_back(size);
  for (int64_t size : shape.span().subspan(last)) result.push_back(size);
  return result;
}

View::View(DType type, const Shape& sizes, const void* elements)
    : dtype(type),
      shape(sizes),
      strides(sizes.contiguous_strides()),
      data(static_cast<std::byte*>(const_cast<void*>(elements))) {}

View View::narrow(int axis, int64_t start, int64_t length, int64_t step) const {
  View result = *this;
  result.shape[axis] = length;
  if (length > 1) result.strides[axis] *= step;
  if (result.numel() > 0) result.data = address(start * strides[axis]);
  return result;
}

View View::select(int axis, int64_t index) const { return narrow(axis, index, 1).keep(~axis_bit(axis)); }

View View::keep(Axes axes) const {
  View result = *this;
  result.shape = sizes_on(shape, axes);
  result.strides = sizes_on(strides, axes);
  return result;
}

View View::permute(const Shape& order) const {
  View result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    result.shape[axis] = shape[static_cast<int>(order[axis])];
    result.strides[axis] = strides[static_cast<int>(order[axis])];
  }
  return result;
}

View View::move_last(Axes axes) const {
  Shape order;
  for (const Axes group : {~axes, axes}) {
    for (int axis = 0; axis < rank(); ++axis) {
      if ((group & axis_bit(axis)) != 0) order.push_back(axis);
    }
  }
  return permute(order);
}

Result<View> View::broadcast(const Shape& sizes) const {
  const int added = sizes.rank() - rank();
  TAPER_EXPECT(added >= 0 && sizes.checked_bytes(1), "the shape ", shape, " does not expand to ", sizes);
  View result = *this;
  result.shape = result.strides = sizes;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    const bool repeats = axis < added || shape[axis - added] == 1;
    TAPER_EXPECT(repeats || shape[axis - added] == sizes[axis], "the shape ", shape, " does not expand to ", sizes);
    result.strides[axis] = repeats ? 0 : strides[axis - added];
  }
  return result;
}

View repeated(const double& value, const Shape& shape) { return *View(DType::f64, {}, &value).broadcast(shape); }

View zeros(const Shape& shape) {
  static constexpr double zero = 0;
  return repeated(zero, shape);
}

View ones(const Shape& shape) {
  static constexpr double one = 1;
  return repeated(one, shape);
}

}  // namespace taper::kernels
