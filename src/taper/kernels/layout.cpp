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

Status diagonal(const View& self, int64_t offset, int64_t dim1, int64_t dim2, Output out) {
  TAPER_ASSIGN(const Axes axes, wrap_axes({dim1, dim2}, self.rank()));
  const int rows = *wrap_axis(dim1, self.rank());
  const int columns = *wrap_axis(dim2, self.rank());
  const int64_t first_row = -clamped(offset, -max_extent, 0);
  const int64_t first_column = clamped(offset, 0, max_extent);
  const int64_t length = most(0, least(self.shape[rows] - first_row, self.shape[columns] - first_column));
  View line = self.narrow(rows, first_row, length).narrow(columns, first_column, length).keep(~axes);
  line.shape.push_back(length);
  line.strides.push_back(self.strides[rows] + self.strides[columns]);
  return out.assign(line);
}

Status unfold(const View& self, int64_t dim, int64_t size, int64_t step, Output out) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  const View source = self.at_least_1d();
  TAPER_EXPECT(size >= 0 && size <= source.shape[axis] && step > 0, "cannot unfold a dimension of size ",
               source.shape[axis], " with the size ", size, " and the step ", step);
  if (self.rank() == 0) return out.assign(source.narrow(0, 0, size));
  View windows = self.narrow(axis, 0, (self.shape[axis] - size) / step + 1, step);
  TAPER_ASSIGN(windows.shape, spliced(windows.shape, self.rank(), self.rank(), {size}));
  windows.strides.push_back(self.strides[axis]);
  return out.assign(windows);
}

Status as_strided(const View& self, const Shape& sizes, const Shape& strides, Bound offset, Output out) {
  TAPER_EXPECT(sizes.rank() == strides.rank(), "the sizes ", sizes, " do not go with the strides ", strides);
  TAPER_ASSIGN(const View result, out.resize(sizes));
  if (result.numel() == 0) return {};
  const int64_t first = clamped(offset.value_or(0), -1, max_extent);
  int64_t last = first;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    TAPER_EXPECT(strides[axis] >= 0, "expected no negative strides, found ", strides);
    last += times(sizes[axis] - 1, strides[axis]);
  }
  TAPER_EXPECT(first >= 0 && last < self.numel(), "the sizes ", sizes, " and strides ", strides, " from ", first,
               " reach outside ", self.shape);
  View source(self.dtype, sizes, self.address(first));
  source.strides = strides;
  copy(source, result);
  return {};
}

Status pixel_shuffle(const View& self, int64_t factor, Output out) {
  const int channel = self.rank() - 3;
  TAPER_EXPECT(channel >= 0 && factor > 0 && factor < max_extent && self.shape[channel] % times(factor, factor) == 0,
               "cannot shuffle ", self.shape, " by ", factor);
  const int64_t height = self.shape[channel + 1];
  const int64_t width = self.shape[channel + 2];
  const Shape image{self.shape[channel] / times(factor, factor), times(height, factor), times(width, factor)};
  TAPER_ASSIGN(const View result, out.resize(*spliced(self.shape, channel, self.rank(), image)));
  if (result.numel() == 0) return {};
  const View blocks = self.reshape({result.shape.product(0, channel + 1), factor, factor, height, width});
  copy(blocks.permute({0, 3, 1, 4, 2}), result);
  return {};
}

Status pixel_unshuffle(const View& self, int64_t factor, Output out) {
  const int channel = self.rank() - 3;
  TAPER_EXPECT(
      channel >= 0 && factor > 0 && self.shape[channel + 1] % factor == 0 && self.shape[channel + 2] % factor == 0,
      "cannot unshuffle ", self.shape, " by ", factor);
  const Shape image{times(self.shape[channel], times(factor, factor)), self.shape[channel + 1] / factor,
                    self.shape[channel + 2] / factor};
  TAPER_ASSIGN(const View result, out.resize(*spliced(self.shape, channel, self.rank(), image)));
  if (result.numel() == 0) return {};
  const View blocks = self.reshape({self.shape.product(0, channel + 1), image[1], factor, image[2], factor});
  copy(blocks.permute({0, 2, 4, 1, 3}), result);
  return {};
}

Status tril(const View& self, int64_t offset, Output out) {
  TAPER_EXPECT(self.rank() >= 2, "expected a matrix or a batch of them, found ", self.shape);
  TAPER_TRY(out.assign(self));
  const View result = out.tensor();
  const int rows = self.rank() - 2;
  const int64_t width = self.shape[rows + 1];
  for (int64_t row = 0; self.numel() > 0 && row < self.shape[rows]; ++row) {
    const int64_t kept = clamped(row + 1 + clamped(offset, -max_extent, max_extent), 0, width);
    const View above = result.narrow(rows, row, 1).narrow(rows + 1, kept, width - kept);
    copy(zeros(above.shape), above);
  }
  return {};
}

constexpr Kernel table[] = {
    {"aten::_to_copy.out", run<cast>},
    {"aten::alias_copy.out", run<duplicate>},
    {"aten::as_strided_copy.out", run<as_strided>},
    {"aten::clone.out", run<clone>},
    {"aten::copy.out", run<copy_over>},
    {"aten::copy_", run<copy_in_place>},
    {"aten::detach_copy.out", run<duplicate>},
    {"aten::diagonal_copy.out", run<diagonal>},
    {"aten::expand_copy.out", run<expand>},
    {"aten::flip.out", run<flip>},
    {"aten::lift_fresh_copy.out", run<duplicate>},
    {"aten::narrow_copy.out", run<narrow>},
    {"aten::permute_copy.out", run<permute>},
    {"aten::pixel_shuffle.out", run<pixel_shuffle>},
    {"aten::pixel_unshuffle.out", run<pixel_unshuffle>},
    {"aten::select_copy.int_out", run<select>},
    {"aten::select_scatter.out", run<select_scatter>},
    {"aten::slice_copy.Tensor_out", run<slice>},
    {"aten::slice_scatter.out", run<slice_scatter>},
    {"aten::squeeze_copy.dim_out", run<squeeze_one>},
    {"aten::squeeze_copy.dims_out", run<squeeze>},
    {"aten::t_copy.out", run<transpose_matrix>},
    {"aten::transpose_copy.int_out", run<transpose>},
    {"aten::tril.out", run<tril>},
    {"aten::unfold_copy.out", run<unfold>},
    {"aten::unsqueeze_copy.out", run<unsqueeze>},
    {"aten::view_copy.out", run<view>},
    {"dim_order_ops::_clone_dim_order.out", run<cast>},
    {"dim_order_ops::_to_dim_order_copy.out", run<cast>},
    {"et_copy::_d2h_copy.out", run<duplicate>},
    {"et_copy::_h2d_copy.out", run<duplicate>},
    {"executorch_prim::et_copy_index.tensor", run<copy_index>},
};

}  // namespace

std::span<const Kernel> layout_kernels() { return table; }

}  // namespace taper::kernels
