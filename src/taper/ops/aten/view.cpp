#include <algorithm>

#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

/// Replaces a -1 by whatever makes the sizes multiply to `count`.
Dims resolved(Dims shape, const Dim& count) {
  const auto open = std::find(shape.begin(), shape.end(), Dim(-1));
  if (open != shape.end()) *open = floor_div(count, -product(shape));
  return shape;
}

Value reshape(Value self, const Dims& shape) { return view({self, resolved(shape, self.numel())}); }
Value reshape_as(Value self, Value other) { return view({self, other.shape()}); }

Value flatten(Value self, int64_t start, int64_t end) {
  if (self.rank() == 0) return view({self, {1}});
  const int64_t first = wrap_axis(start, self.rank());
  const int64_t last = wrap_axis(end, self.rank()) + 1;
  return with_axes(self, first, last, {product(sub_shape(self.shape(), first, last))});
}

Value unflatten(Value self, int64_t dim, const Dims& sizes) {
  const int64_t axis = wrap_axis(dim, self.rank());
  return with_axes(self, axis, axis + 1, resolved(sizes, self.dim(dim)));
}

Value squeeze_ones(Value self, const std::optional<Ints>& dim) {
  if (self.rank() == 0) return self;
  Ints axes = dim.value_or(axis_range(0, self.rank()));
  std::erase_if(axes, [&](int64_t axis) { return self.dim(axis) != 1; });
  return squeeze(self, axes);
}

Value expand_to(Value self, const Dims& size) {
  Dims shape = size;
  for (int64_t back = 1; back <= std::ssize(shape); ++back) {
    if (Dim& entry = shape[shape.size() - back]; entry == -1) entry = self.dim(-back);
  }
  return expand({self, shape});
}

Value permute_axes(Value self, const Ints& dims) {
  Ints axes;
  for (const int64_t dim : dims) axes.push_back(wrap_axis(dim, self.rank()));
  return axes == axis_range(0, self.rank()) ? self : permute({self, axes});
}

Values split_into(Value self, const Dims& sizes, int64_t dim) {
  Values pieces;
  Dim start = 0;
  for (const Dim& size : sizes) {
    pieces.push_back(slice({self, wrap_axis(dim, self.rank()), start, start + size}));
    start = start + size;
  }
  return pieces;
}

Values split_evenly(Value self, const Dim& size, int64_t dim) {
  const Dim& total = self.dim(dim);
  const int64_t count = total == 0 ? 1 : std::max<int64_t>(piece_count(ceil_div(total, size)), 1);
  return split_into(self, joined(Dims(count - 1, size), {total - size * (count - 1)}), dim);
}

Values chunk(Value self, int64_t chunks, int64_t dim) {
  if (self.dim(dim) == 0) return Values(piece_count(chunks), self);
  return split_evenly(self, ceil_div(self.dim(dim), chunks), dim);
}

Values unbind(Value self, int64_t dim) {
  Values pieces;
  for (int64_t i = 0, count = piece_count(self.dim(dim)); i < count; ++i) pieces.push_back(select(self, dim, i));
  return pieces;
}

Value move_axes(Value self, const Ints& from, const Ints& to) {
  require(from.size() == to.size(), "expected equally many dimensions, got {} and {}", from.size(), to.size());
  if (self.rank() == 0) return self;
  const Ints moved = wrap_axes(from, self.rank());
  Ints axes = axis_range(0, self.rank());
  std::erase_if(axes, [&](int64_t axis) { return std::binary_search(moved.begin(), moved.end(), axis); });
  for (const int64_t place : wrap_axes(to, self.rank())) {
    const auto which =
        std::find_if(to.begin(), to.end(), [&](int64_t dim) { return wrap_axis(dim, self.rank()) == place; });
    axes.insert(axes.begin() + place, from[which - to.begin()]);
  }
  return permute_axes(self, axes);
}

Value reverse_axes(Value self) {
  Ints axes = axis_range(0, self.rank());
  std::reverse(axes.begin(), axes.end());
  return permute_axes(self, axes);
}

/// `cuts` is a number of nearly equal pieces, or the places between pieces.
Values split_at(Value self, const Argument& cuts, int64_t dim) {
  if (const auto* sections = cuts.get<Dim>()) {
    Dims sizes;
    for (int64_t i = 0, count = piece_count(*sections); i < count; ++i)
      sizes.push_back(ceil_div(self.dim(dim) - i, count));
    return split_into(self, sizes, dim);
  }
  Values pieces;
  Dim start = 0;
  for (const Dim& end : cuts.as<Dims>()) pieces.push_back(part(self, dim, std::exchange(start, end), end));
  pieces.push_back(part(self, dim, start));
  return pieces;
}

template <int64_t axis>
Values split_axis(Value self, const Argument& cuts) {
  return split_at(self, cuts, axis == 1 && self.rank() == 1 ? 0 : axis);
}

Value strided_positions(const Dims& size, const Dims& stride, const std::optional<Dim>& offset) {
  require(size.size() == stride.size(), "the sizes {} do not go with the strides {}", size, stride);
  Value positions = scalar(offset.value_or(0), DType::i64);
  for (size_t axis = 0; axis < size.size(); ++axis)
    positions = unsqueeze(positions, -1) + arange({size[axis]}) * stride[axis];
  return positions;
}

Value strided(Value self, const Dims& size, const Dims& stride, const std::optional<Dim>& offset) {
  return take_along(flat(self), 0, strided_positions(size, stride, offset));
}

}  // namespace

void add_aten_view(Library& library) {
  const auto define_view = [&](std::string_view schema, auto expansion) {
    library.define(schema, expansion, Aliasing::always);
  };

  define_view("view|_unsafe_view(self, size)", reshape);
  define_view("view_as(self, other)", reshape_as);
  define_view("unflatten.int(self, dim, sizes)", unflatten);
  library.define("reshape(self, shape)", reshape, Aliasing::if_possible);
  library.define("reshape_as(self, other)", reshape_as, Aliasing::if_possible);
  library.define("flatten.using_ints|ravel(self, start_dim=0, end_dim=-1)", flatten, Aliasing::if_possible);
  define_view("unsqueeze(self, dim)", unsqueeze);
  define_view("squeeze|squeeze.dim|squeeze.dims(self, dim=None)", squeeze_ones);

  // `implicit` only marks a broadcast that the tracer added.
  define_view("expand|broadcast_to(self, size, implicit=False)",
              [](Value self, const Dims& size, bool) { return expand_to(self, size); });
  define_view("expand_as(self, other)", [](Value self, Value other) { return expand({self, other.shape()}); });

  define_view("permute(self, dims)", permute_axes);
  define_view("transpose.int|swapdims(self, dim0, dim1)", transpose);
  define_view("swapaxes(self, axis0, axis1)", transpose);
  define_view("movedim.int|movedim.intlist|moveaxis.int|moveaxis.intlist(self, source, destination)", move_axes);
  define_view("numpy_T|matrix_H(self)", reverse_axes);
  define_view("mT|mH|adjoint(self)", [](Value self) { return self.rank() == 0 ? self : transpose(self, -2, -1); });
  define_view("t(self)", [](Value self) { return transpose(self, 0, -1); });

  define_view("slice.Tensor(self, dim=0, start=None, end=None, step=1)",
              [](Value self, int64_t dim, const std::optional<Dim>& start, const std::optional<Dim>& end,
                 int64_t step) { return slice(python_slice(self, dim, start, end, step)); });
  define_view("select.int(self, dim, index)", select);
  define_view("narrow(self, dim, start, length)", narrow);
  define_view("split.Tensor|unsafe_split.Tensor(self, split_size, dim=0)", split_evenly);
  define_view("split.sizes(self, split_size, dim=0)", split_into);
  define_view("split_with_sizes(self, split_sizes, dim=0)", split_into);
  define_view("chunk|unsafe_chunk(self, chunks, dim=0)", chunk);
  define_view("unbind.int(self, dim=0)", unbind);
  define_view("tensor_split.sections(self, sections, dim=0)", split_at);
  define_view("tensor_split.indices(self, indices, dim=0)", split_at);
  define_view("vsplit.int(self, sections)", split_axis<0>);
  define_view("hsplit.int(self, sections)", split_axis<1>);
  define_view("dsplit.int(self, sections)", split_axis<2>);
  define_view("vsplit.array(self, indices)", split_axis<0>);
  define_view("hsplit.array(self, indices)", split_axis<1>);
  define_view("dsplit.array(self, indices)", split_axis<2>);

  define_view("diagonal(self, offset=0, dim1=0, dim2=1)", diagonal);
  define_view("linalg_diagonal(A, offset=0, dim1=-2, dim2=-1)", diagonal);
  define_view("unfold(self, dimension, size, step)", unfold);
  library.define("as_strided(self, size, stride, storage_offset=None)", strided, Aliasing::storage);
}

}  // namespace taper::ops
