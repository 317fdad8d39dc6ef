// Copies that move elements about: flips, rolls, shuffles, triangles and stacks.

#include <algorithm>

#include "taper/ops/aten/common.h"
#include "taper/support/host_tensor.h"

namespace taper::ops {
namespace {

Value roll(Value self, const Dims& shifts, const Ints& dims) {
  if (dims.empty()) return view({roll(flat(self), shifts, {0}), self.shape()});
  require(shifts.size() == dims.size(), "expected one shift for each of {} dimensions, got {}", dims.size(), shifts);
  Value x = self;
  for (size_t i = 0; i < dims.size() && self.numel() != 0 && self.rank() > 0; ++i) {
    const int64_t axis = wrap_axis(dims[i], x.rank());
    const Dim cut = mod(-shifts[i], x.dim(axis));
    if (cut != 0) x = cat({{slice({x, axis, cut, x.dim(axis)}), slice({x, axis, 0, cut})}, axis});
  }
  return x;
}

Value rotate(Value self, int64_t k, const Ints& dims) {
  require(dims.size() == 2, "expected 2 dimensions, got {}", dims.size());
  const int64_t turns = mod(k, 4).value();
  if (turns % 2 == 0) return turns == 0 ? self : flip(self, dims);
  return transpose(flip(self, {dims[turns == 1 ? 1 : 0]}), dims[0], dims[1]);
}

/// The channels are the third axis from the end, here and in `pixel_unshuffle`.
Value pixel_shuffle(Value self, int64_t factor) {
  const Dims batch = sub_shape(self.shape(), 0, self.rank() - 3);
  const Dim channels = floor_div(self.dim(-3), Dim(factor) * factor);
  const Value blocks = view({self, {product(batch) * channels, factor, factor, self.dim(-2), self.dim(-1)}});
  return view(
      {permute({blocks, {0, 3, 1, 4, 2}}), joined(batch, {channels, self.dim(-2) * factor, self.dim(-1) * factor})});
}

Value pixel_unshuffle(Value self, int64_t factor) {
  const Dims batch = sub_shape(self.shape(), 0, self.rank() - 3);
  const Dim height = floor_div(self.dim(-2), factor), width = floor_div(self.dim(-1), factor);
  const Value blocks = view({self, {product(batch) * self.dim(-3), height, factor, width, factor}});
  return view({permute({blocks, {0, 2, 4, 1, 3}}), joined(batch, {self.dim(-3) * factor * factor, height, width})});
}

Value channel_shuffle(Value self, int64_t groups) {
  return view({transpose(with_axes(self, 1, 2, {groups, floor_div(self.dim(1), groups)}), 1, 2), self.shape()});
}

/// For each element of a matrix, which diagonal it is on.
Value diagonal_numbers(const Dim& rows, const Dim& columns) { return arange({columns}) - unsqueeze(arange({rows}), 1); }

template <const Op<Binary>& kept>
Value triangle(Value self, const Dim& offset) {
  return choose(compared(kept, diagonal_numbers(self.dim(-2), self.dim(-1)), offset), self, false);
}

Value identity(const Dim& rows, const std::optional<Dim>& columns, DType dtype) {
  return cast({equal(diagonal_numbers(rows, columns.value_or(rows)), 0), dtype});
}

/// The rows and the columns of a triangle's elements, which are known when compiling.
template <bool lower>
Value triangle_indices(int64_t rows, int64_t columns, int64_t offset, DType dtype) {
  require((Dim(rows) * columns).value() <= 1 << 24, "a matrix of {} by {} is too large to list", rows, columns);
  Ints downs, acrosses;
  for (int64_t place = 0; place < rows * columns; ++place) {
    const int64_t number = place % columns - place / columns;
    if (lower ? number > offset : number < offset) continue;
    downs.push_back(place / columns);
    acrosses.push_back(place % columns);
  }
  downs.insert(downs.end(), acrosses.begin(), acrosses.end());
  return constant(HostTensor::from_values<int64_t>(dtype, {2, std::ssize(acrosses)}, downs));
}

Value embed_diagonal(Value self, int64_t offset, int64_t dim1, int64_t dim2) {
  const Value line = pad_constant(self, {max(offset, 0), max(-Dim(offset), 0)}, 0);
  const Value matrices =
      choose(equal(diagonal_numbers(line.dim(-1), line.dim(-1)), offset), unsqueeze(line, -2), false);
  const int64_t rows = wrap_axis(dim1, matrices.rank()), columns = wrap_axis(dim2, matrices.rank());
  return move_axis(move_axis(transpose(matrices, -1, -2), -1, rows > columns ? rows - 1 : rows), -1, columns);
}

Value diagonal_either_way(Value self, int64_t offset) {
  return self.rank() == 1 ? embed_diagonal(self, offset, 0, 1) : diagonal(self, offset, 0, 1);
}

/// Adds axes of size 1 as `atleast_2d` and its siblings do.
template <int64_t rank>
Value at_least(Value x) {
  if (x.rank() >= rank) return x;
  return at_least<rank>(unsqueeze(x, x.rank() == 2 ? 2 : 0));
}

template <int64_t rank>
Values all_at_least(Values tensors) {
  for (Value& tensor : tensors) tensor = at_least<rank>(tensor);
  return tensors;
}

Value stack_horizontally(const Values& tensors) {
  return concatenate(all_at_least<1>(tensors), !tensors.empty() && tensors.front().rank() > 1 ? 1 : 0);
}

Value stack_columns(Values tensors) {
  for (Value& tensor : tensors) tensor = tensor.rank() > 1 ? tensor : unsqueeze(flat(tensor), 1);
  return concatenate(tensors, 1);
}

Value block_diagonal(const Values& tensors) {
  Values blocks = all_at_least<2>(tensors);
  Dim before = 0, after = 0;
  for (const Value block : blocks) after = after + block.dim(1);
  for (Value& block : blocks) {
    after = after - block.dim(1);
    block = pad_constant(block, {std::exchange(before, before + block.dim(1)), after}, 0);
  }
  return concatenate(blocks, 0);
}

Values broadcast_all(Values tensors) {
  Dims shape;
  for (const Value tensor : tensors) shape = broadcast_shapes(shape, tensor.shape());
  for (Value& tensor : tensors) tensor = expand({tensor, shape});
  return tensors;
}

Values mesh(Values tensors, const std::string& indexing) {
  const int64_t rank = std::ssize(tensors);
  for (int64_t i = 0; i < rank; ++i)
    tensors[i] = along_axis(tensors[i], indexing == "xy" && rank > 1 && i < 2 ? 1 - i : i, rank);
  return broadcast_all(tensors);
}

Value cartesian_product(const Values& tensors) {
  if (tensors.size() == 1) return tensors.front();
  Values columns = mesh(tensors, "ij");
  for (Value& column : columns) column = flat(column);
  return stack(columns, 1);
}

Value kronecker(Value a, Value b) {
  Dims left, right, result;
  for (int64_t back = std::max(a.rank(), b.rank()); back > 0; --back) {
    const Dim outer = back <= a.rank() ? a.dim(-back) : 1, inner = back <= b.rank() ? b.dim(-back) : 1;
    left = joined(left, {outer, 1});
    right = joined(right, {1, inner});
    result.push_back(outer * inner);
  }
  return view({view({a, left}) * view({b, right}), result});
}

}  // namespace

void add_aten_rearrange(Library& library) {
  library.define("flip(self, dims)", flip);
  library.define("fliplr(self)", [](Value self) { return flip(self, {1}); });
  library.define("flipud(self)", [](Value self) { return flip(self, {0}); });
  library.define("roll(self, shifts, dims=[])", roll);
  library.define("rot90(self, k=1, dims=[0, 1])", rotate);
  library.define("pixel_shuffle(self, upscale_factor)", pixel_shuffle);
  library.define("pixel_unshuffle(self, downscale_factor)", pixel_unshuffle);
  library.define("channel_shuffle|native_channel_shuffle(self, groups)", channel_shuffle);

  library.define("tril(self, diagonal=0)", triangle<le>);
  library.define("triu(self, diagonal=0)", triangle<ge>);
  library.define("tril_indices(row, col, offset=0, dtype=int64)", triangle_indices<true>);
  library.define("triu_indices(row, col, offset=0, dtype=int64)", triangle_indices<false>);
  library.define("eye|eye.m(n, m=None, dtype=None)", identity);
  library.define("diag_embed(self, offset=0, dim1=-2, dim2=-1)", embed_diagonal);
  library.define("diag(self, diagonal=0)", diagonal_either_way);
  library.define("diagflat(self, offset=0)",
                 [](Value self, int64_t offset) { return diagonal_either_way(flat(self), offset); });
  library.define("block_diag(tensors)", block_diagonal);

  library.define("atleast_1d(self)", at_least<1>, Aliasing::always);
  library.define("atleast_2d(self)", at_least<2>, Aliasing::always);
  library.define("atleast_3d(self)", at_least<3>, Aliasing::always);
  library.define("atleast_1d.Sequence(tensors)", all_at_least<1>, Aliasing::always);
  library.define("atleast_2d.Sequence(tensors)", all_at_least<2>, Aliasing::always);
  library.define("atleast_3d.Sequence(tensors)", all_at_least<3>, Aliasing::always);
  library.define("hstack(tensors)", stack_horizontally);
  library.define("vstack|row_stack(tensors)",
                 [](const Values& tensors) { return concatenate(all_at_least<2>(tensors), 0); });
  library.define("dstack(tensors)", [](const Values& tensors) { return concatenate(all_at_least<3>(tensors), 2); });
  library.define("column_stack(tensors)", stack_columns);
  library.define("broadcast_tensors(tensors)", broadcast_all, Aliasing::always);
  library.define("meshgrid|meshgrid.indexing(tensors, indexing='ij')", mesh, Aliasing::always);
  library.define("cartesian_prod(tensors)", cartesian_product, Aliasing::if_only_moved);
  library.define("kron(self, other)", kronecker);
}

}  // namespace taper::ops
