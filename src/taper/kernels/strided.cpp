// Copies that follow a pattern across axes: diagonals, windows, shuffles and triangles.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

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

Status as_strided(const View& self, const Shape& sizes, const Shape& strides, std::optional<int64_t> offset,
                  Output out) {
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

}  // namespace

#define TAPER_TABLE(KERNEL)                                \
  KERNEL(aten, as_strided_copy, out, run<as_strided>)      \
  KERNEL(aten, diagonal_copy, out, run<diagonal>)          \
  KERNEL(aten, pixel_shuffle, out, run<pixel_shuffle>)     \
  KERNEL(aten, pixel_unshuffle, out, run<pixel_unshuffle>) \
  KERNEL(aten, tril, out, run<tril>)                       \
  KERNEL(aten, unfold_copy, out, run<unfold>)

TAPER_KERNEL_FAMILY(strided_kernels, TAPER_TABLE)

}  // namespace taper::kernels
