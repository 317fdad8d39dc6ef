// Operators that rearrange, cast or overwrite the elements of one tensor: each is a view and a copy.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

using Bound = std::optional<int64_t>;

/// Like `wrap_axis`, for operators that a 0-d tensor cannot take.
Result<int> real_axis(const View& self, int64_t dim) {
  TAPER_EXPECT(self.rank() > 0, "a 0-d tensor has no dimension ", dim);
  return wrap_axis(dim, self.rank());
}

Status duplicate(const View& self, Output out) { return out.assign(self); }
Status clone(const View& self, Unused /*memory_format*/, Output out) { return out.assign(self); }
Status cast(const View& self, Unused /*non_blocking*/, Unused /*layout*/, Output out) { return out.assign(self); }

Status copy_over(const View& self, const View& source, Unused /*non_blocking*/, Output out) {
  return out.assign(source.broadcast(self.shape));
}

Status copy_in_place(Output self, const View& source, Unused /*non_blocking*/) {
  return self.assign(source.broadcast(self.tensor().shape()));
}

/// `sizes` with its -1, if any, worked out.
Result<Shape> view_shape(const Shape& from, const Shape& sizes) {
  Shape shape = sizes;
  int unknown = -1;
  for (int axis = 0; axis < shape.rank() && unknown < 0; ++axis) {
    if (shape[axis] == -1) shape[unknown = axis] = 1;
  }
  const bool valid = shape.checked_bytes(1).has_value();
  if (valid && unknown >= 0 && shape.numel() > 0) shape[unknown] = from.numel() / shape.numel();
  TAPER_EXPECT(valid && shape.numel() == from.numel(), "cannot view ", from, " as ", sizes);
  return shape;
}

Status view(const View& self, const Shape& sizes, Output out) {
  TAPER_ASSIGN(const Shape shape, view_shape(self.shape, sizes));
  return out.assign(self.reshape(shape));
}

Status unsqueeze(const View& self, int64_t dim, Output out) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank() + 1));
  TAPER_ASSIGN(const Shape shape, spliced(self.shape, axis, axis, {1}));
  return out.assign(self.reshape(shape));
}

Status squeeze(const View& self, const Shape& dims, Output out) {
  TAPER_ASSIGN(Axes axes, wrap_axes(dims, self.rank()));
  for (int axis = 0; axis < self.rank(); ++axis) {
    if (self.shape[axis] != 1) axes &= ~axis_bit(axis);
  }
  return out.assign(self.keep(~axes));
}

Status squeeze_one(const View& self, int64_t dim, Output out) { return squeeze(self, {dim}, out); }

Status permute(const View& self, const Shape& dims, Output out) {
  TAPER_EXPECT(dims.rank() == self.rank(), dims, " is not an order of the dimensions of ", self.shape);
  TAPER_TRY(wrap_axes(dims, self.rank()).status());
  Shape order;
  for (int64_t dim : dims) order.push_back(*wrap_axis(dim, self.rank()));
  return out.assign(self.permute(order));
}

Status transpose(const View& self, int64_t dim0, int64_t dim1, Output out) {
  TAPER_ASSIGN(const int first, wrap_axis(dim0, self.rank()));
  TAPER_ASSIGN(const int second, wrap_axis(dim1, self.rank()));
  View swapped = self;
  std::swap(swapped.shape[first], swapped.shape[second]);
  std::swap(swapped.strides[first], swapped.strides[second]);
  return out.assign(swapped);
}

Status transpose_matrix(const View& self, Output out) { return transpose(self, 0, -1, out); }

Status expand(const View& self, const Shape& sizes, Unused /*implicit*/, Output out) {
  Shape shape = sizes;
  for (int back = 1; back <= least(self.rank(), shape.rank()); ++back) {
    if (shape[shape.rank() - back] == -1) shape[shape.rank() - back] = self.shape[self.rank() - back];
  }
  return out.assign(self.broadcast(shape));
}

Status flip(const View& self, const Shape& dims, Output out) {
  TAPER_ASSIGN(const Axes axes, wrap_axes(dims, self.rank()));
  View flipped = self;
  for (int axis = 0; axis < self.rank(); ++axis) {
    if ((axes & axis_bit(axis)) != 0) flipped = flipped.flip(axis);
  }
  return out.assign(flipped);
}

Result<View> sliced(const View& self, int64_t dim, Bound start, Bound end, int64_t step) {
  TAPER_ASSIGN(const int axis, real_axis(self, dim));
  TAPER_EXPECT(step > 0, "expected a positive step, found ", step);
  const int64_t size = self.shape[axis];
  const auto place = [&](int64_t index) { return clamped(index < 0 ? index + size : index, 0, size); };
  const int64_t first = place(start.value_or(0));
  return self.narrow(axis, first, ceil_div(most(place(end.value_or(size)) - first, 0), step), step);
}

Result<View> selected(const View& self, int64_t dim, int64_t index) {
  TAPER_ASSIGN(const int axis, real_axis(self, dim));
  const int64_t size = self.shape[axis];
  TAPER_EXPECT(index >= -size && index < size, "index ", index, " is out of range for a dimension of size ", size);
  return self.select(axis, index < 0 ? index + size : index);
}

Status slice(const View& self, int64_t dim, Bound start, Bound end, int64_t step, Output out) {
  return out.assign(sliced(self, dim, start, end, step));
}

Status select(const View& self, int64_t dim, int64_t index, Output out) {
  return out.assign(selected(self, dim, index));
}

Status narrow(const View& self, int64_t dim, int64_t start, int64_t length, Output out) {
  TAPER_ASSIGN(const int axis, real_axis(self, dim));
  const int64_t size = self.shape[axis];
  const int64_t first = start < 0 ? start + size : start;
  TAPER_EXPECT(first >= 0 && length >= 0 && length <= size - first, "cannot take ", length, " elements from ", start,
               " in a dimension of size ", size);
  return out.assign(self.narrow(axis, first, length));
}

Status overwrite(const Result<View>& part, const View& source) {
  TAPER_TRY(part.status());
  TAPER_ASSIGN(const View spread, source.broadcast(part->shape));
  copy(spread, *part);
  return {};
}

Status slice_scatter(const View& self, const View& source, int64_t dim, Bound start, Bound end, int64_t step,
                     Output out) {
  TAPER_TRY(out.assign(self));
  return overwrite(sliced(out.tensor(), dim, start, end, step), source);
}

Status select_scatter(const View& self, const View& source, int64_t dim, int64_t index, Output out) {
  TAPER_TRY(out.assign(self));
  return overwrite(selected(out.tensor(), dim, index), source);
}

/// One step of stacking the results of a loop.
Status copy_index(Output stack, const View& slice, int64_t index) {
  TAPER_EXPECT(index >= 0 && index < max_extent, "index ", index, " is out of range");
  TAPER_ASSIGN(const Shape shape, spliced(slice.shape, 0, 0, {index + 1}));
  TAPER_EXPECT(index == 0 || shape.checked_bytes(size_of(stack.dtype())) <= stack.tensor().capacity(),
               "a stack of shape ", shape, " does not fit the memory planned for it");
  TAPER_ASSIGN(const View whole, stack.resize(shape));
  copy(slice, whole.select(0, index));
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                 \
  KERNEL(aten, _to_copy, out, run<cast>)                    \
  KERNEL(aten, alias_copy, out, run<duplicate>)             \
  KERNEL(aten, clone, out, run<clone>)                      \
  KERNEL(aten, copy, out, run<copy_over>)                   \
  KERNEL(aten, copy_, , run<copy_in_place>)                 \
  KERNEL(aten, detach_copy, out, run<duplicate>)            \
  KERNEL(aten, expand_copy, out, run<expand>)               \
  KERNEL(aten, flip, out, run<flip>)                        \
  KERNEL(aten, lift_fresh_copy, out, run<duplicate>)        \
  KERNEL(aten, narrow_copy, out, run<narrow>)               \
  KERNEL(aten, permute_copy, out, run<permute>)             \
  KERNEL(aten, select_copy, int_out, run<select>)           \
  KERNEL(aten, select_scatter, out, run<select_scatter>)    \
  KERNEL(aten, slice_copy, Tensor_out, run<slice>)          \
  KERNEL(aten, slice_scatter, out, run<slice_scatter>)      \
  KERNEL(aten, squeeze_copy, dim_out, run<squeeze_one>)     \
  KERNEL(aten, squeeze_copy, dims_out, run<squeeze>)        \
  KERNEL(aten, t_copy, out, run<transpose_matrix>)          \
  KERNEL(aten, transpose_copy, int_out, run<transpose>)     \
  KERNEL(aten, unsqueeze_copy, out, run<unsqueeze>)         \
  KERNEL(aten, view_copy, out, run<view>)                   \
  KERNEL(dim_order_ops, _clone_dim_order, out, run<cast>)   \
  KERNEL(dim_order_ops, _to_dim_order_copy, out, run<cast>) \
  KERNEL(et_copy, _d2h_copy, out, run<duplicate>)           \
  KERNEL(et_copy, _h2d_copy, out, run<duplicate>)           \
  KERNEL(executorch_prim, et_copy_index, tensor, run<copy_index>)

TAPER_KERNEL_FAMILY(layout_kernels, TAPER_TABLE)

}  // namespace taper::kernels
