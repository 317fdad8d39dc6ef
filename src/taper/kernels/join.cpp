// Operators that put tensors together from pieces, or take them apart.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

using Tensors = ListOf<const Tensor&>;

Status cat(Tensors tensors, int64_t dim, Output out) {
  TAPER_EXPECT(tensors.size() > 0, "expected at least one tensor");
  // PyTorch lets a tensor of shape [0] join tensors of any shape.
  const auto skipped = [&](int64_t i) { return tensors[i].shape() == Shape{0}; };
  int64_t first = 0;
  while (first < tensors.size() && skipped(first)) ++first;
  if (first == tensors.size()) return out.resize({0}).status();

  Shape shape = tensors[first].shape();
  TAPER_EXPECT(shape.rank() > 0, "cannot concatenate 0-d tensors");
  TAPER_ASSIGN(const int axis, wrap_axis(dim, shape.rank()));
  for (int64_t i = first + 1; i < tensors.size(); ++i) {
    if (skipped(i)) continue;
    const Shape& other = tensors[i].shape();
    TAPER_EXPECT(other.rank() == shape.rank() && sizes_on(other, ~axis_bit(axis)) == sizes_on(shape, ~axis_bit(axis)),
                 "cannot join ", tensors[first].shape(), " and ", other, " along dimension ", dim);
    shape[axis] = least(shape[axis] + other[axis], 2 * max_extent);
  }
  TAPER_ASSIGN(const View result, out.resize(shape));
  for (int64_t i = first, start = 0; i < tensors.size(); ++i) {
    if (skipped(i)) continue;
    copy(tensors[i], result.narrow(axis, start, tensors[i].size(axis)));
    start += tensors[i].size(axis);
  }
  return {};
}

Status stack(Tensors tensors, int64_t dim, Output out) {
  TAPER_EXPECT(tensors.size() > 0, "expected at least one tensor");
  const Shape& item = tensors[0].shape();
  TAPER_ASSIGN(const int axis, wrap_axis(dim, item.rank() + 1));
  TAPER_ASSIGN(const Shape shape, spliced(item, axis, axis, {tensors.size()}));
  TAPER_ASSIGN(const View result, out.resize(shape));
  for (int64_t i = 0; i < tensors.size(); ++i) {
    TAPER_EXPECT(tensors[i].shape() == item, "cannot stack ", item, " and ", tensors[i].shape());
    copy(tensors[i], result.select(axis, i));
  }
  return {};
}

/// Cuts `self` into one piece for each output, of the length that `length_of(piece, what is left)` gives.
template <class Length>
Status split_into(const View& self, int64_t dim, ListOf<Output> outs, Length length_of) {
  TAPER_EXPECT(self.rank() > 0, "cannot split a 0-d tensor");
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  int64_t left = self.shape[axis];
  for (int64_t i = 0; i < outs.size(); ++i) {
    const int64_t length = length_of(i, left);
    TAPER_EXPECT(length >= 0 && length <= left, "piece ", i, " of length ", length, " does not fit ", self.shape);
    TAPER_TRY(outs[i].assign(self.narrow(axis, self.shape[axis] - left, length)));
    left -= length;
  }
  TAPER_EXPECT(left == 0, outs.size(), " pieces do not cover dimension ", dim, " of ", self.shape);
  return {};
}

Status split(const View& self, int64_t length, int64_t dim, ListOf<Output> outs) {
  return split_into(self, dim, outs, [&](int64_t /*piece*/, int64_t left) { return least(length, left); });
}

Status split_with_sizes(const View& self, ListOf<int64_t> lengths, int64_t dim, ListOf<Output> outs) {
  TAPER_EXPECT(lengths.size() == outs.size(), "expected ", lengths.size(), " outputs, found ", outs.size());
  return split_into(self, dim, outs, [&](int64_t piece, int64_t /*left*/) { return lengths[piece]; });
}

Status unbind(const View& self, int64_t dim, ListOf<Output> outs) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  TAPER_EXPECT(self.rank() > 0 && self.shape[axis] == outs.size(), "cannot unbind ", self.shape, " into ", outs.size());
  for (int64_t i = 0; i < outs.size(); ++i) TAPER_TRY(outs[i].assign(self.select(axis, i)));
  return {};
}

Status repeat(const View& self, const Shape& repeats, Output out) {
  TAPER_EXPECT(repeats.rank() >= self.rank(), "cannot repeat ", self.shape, " by ", repeats);
  Shape tile = reduced_shape(repeats, ~Axes{0}, true);
  tile = *spliced(tile, tile.rank() - self.rank(), tile.rank(), self.shape);
  Shape shape = tile;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    TAPER_EXPECT(repeats[axis] >= 0, "cannot repeat ", self.shape, " by ", repeats);
    shape[axis] = times(tile[axis], repeats[axis]);
  }
  TAPER_ASSIGN(View done, out.resize(shape));
  if (done.numel() == 0) return {};
  done.shape = tile;
  copy(self, done);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    for (int64_t i = 1; i < repeats[axis]; ++i) copy(done, done.narrow(axis, i * tile[axis], tile[axis]));
    done.shape[axis] = shape[axis];
  }
  return {};
}

/// Each shifted axis is two pieces that swap places.
void copy_rolled(const View& from, const View& to, const Shape& shifts, int axis) {
  if (from.numel() == 0) return;
  if (axis == from.rank()) return copy(from, to);
  const int64_t size = from.shape[axis];
  const int64_t shift = (shifts[axis] % size + size) % size;
  copy_rolled(from.narrow(axis, 0, size - shift), to.narrow(axis, shift, size - shift), shifts, axis + 1);
  copy_rolled(from.narrow(axis, size - shift, shift), to.narrow(axis, 0, shift), shifts, axis + 1);
}

Status roll(const View& self, const Shape& shifts, const Shape& dims, Output out) {
  TAPER_EXPECT(shifts.rank() == most(dims.rank(), 1), "the shifts ", shifts, " do not go with the dimensions ", dims);
  TAPER_ASSIGN(const View result, out.resize(self.shape));
  const Shape shape = dims.rank() == 0 || self.rank() == 0 ? Shape{self.numel()} : self.shape;
  Shape by_axis = zeros(shape).strides;
  for (int i = 0; i < shifts.rank(); ++i) {
    TAPER_ASSIGN(const int axis, wrap_axis(dims.rank() == 0 ? 0 : dims[i], shape.rank()));
    by_axis[axis] += shifts[i];
  }
  copy_rolled(self.reshape(shape), result.reshape(shape), by_axis, 0);
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                       \
  KERNEL(aten, cat, out, run<cat>)                                \
  KERNEL(aten, repeat, out, run<repeat>)                          \
  KERNEL(aten, roll, out, run<roll>)                              \
  KERNEL(aten, split_copy, Tensor_out, run<split>)                \
  KERNEL(aten, split_with_sizes_copy, out, run<split_with_sizes>) \
  KERNEL(aten, stack, out, run<stack>)                            \
  KERNEL(aten, unbind_copy, int_out, run<unbind>)

TAPER_KERNEL_FAMILY(join_kernels, TAPER_TABLE)

}  // namespace taper::kernels
