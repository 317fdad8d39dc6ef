// Padding. The amounts come in pairs, starting with the last axis; a negative amount crops.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

using Amounts = ListOf<int64_t>;

Result<Shape> padded_shape(const Shape& shape, Amounts pad) {
  TAPER_EXPECT(pad.size() % 2 == 0 && pad.size() <= 2 * shape.rank(), "cannot pad ", shape, " with ", pad.size(),
               " amounts");
  Shape result = shape;
  for (int pair = 0; 2 * pair < pad.size(); ++pair)
    result[shape.rank() - 1 - pair] += pad[2 * pair] + pad[2 * pair + 1];
  return result;
}

Status constant_pad(const View& self, Amounts pad, Scalar value, Output out) {
  TAPER_ASSIGN(const Shape shape, padded_shape(self.shape, pad));
  TAPER_ASSIGN(View inside, out.resize(shape));
  copy(*value.view().broadcast(shape), inside);
  View kept = self;
  for (int pair = 0; 2 * pair < pad.size(); ++pair) {
    const int axis = self.rank() - 1 - pair;
    const int64_t before = pad[2 * pair];
    const int64_t length = most(0, self.shape[axis] + least(before, 0) + least(pad[2 * pair + 1], 0));
    kept = kept.narrow(axis, most(-before, 0), length);
    inside = inside.narrow(axis, most(before, 0), length);
  }
  copy(kept, inside);
  return {};
}

/// Fills `to` from `from`, where the last `pairs` axes are padded: the part inside, then each border.
void copy_padded(const View& from, const View& to, Amounts pad, int pairs, bool reflect) {
  if (to.numel() == 0) return;
  if (pairs == 0) return copy(from, to);
  const int axis = from.rank() - pairs;
  const int64_t size = from.shape[axis];
  const int64_t before = pad[2 * (pairs - 1)];
  const int64_t first = clamped(before, 0, to.shape[axis]);
  const int64_t last = clamped(before + size, 0, to.shape[axis]);
  const auto piece = [&](int64_t begin, int64_t end, int64_t source, int64_t step) {
    copy_padded(from.narrow(axis, source, end - begin, step), to.narrow(axis, begin, end - begin), pad, pairs - 1,
                reflect);
  };
  piece(0, first, reflect ? before : 0, reflect ? -1 : 0);
  piece(first, last, first - before, 1);
  piece(last, to.shape[axis], reflect ? 2 * (size - 1) - (last - before) : size - 1, reflect ? -1 : 0);
}

template <bool reflect>
Status edge_pad(const View& self, Amounts pad, Output out) {
  TAPER_ASSIGN(const Shape shape, padded_shape(self.shape, pad));
  for (int i = 0; i < pad.size(); ++i) {
    const int64_t size = self.shape[self.rank() - 1 - i / 2];
    TAPER_EXPECT(size > 0 && (!reflect || pad[i] < size), "cannot pad a dimension of size ", size, " by ", pad[i]);
  }
  TAPER_ASSIGN(const View result, out.resize(shape));
  copy_padded(self, result, pad, static_cast<int>(pad.size() / 2), reflect);
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                  \
  KERNEL(aten, constant_pad_nd, out, run<constant_pad>)      \
  KERNEL(aten, reflection_pad1d, out, run<edge_pad<true>>)   \
  KERNEL(aten, reflection_pad2d, out, run<edge_pad<true>>)   \
  KERNEL(aten, reflection_pad3d, out, run<edge_pad<true>>)   \
  KERNEL(aten, replication_pad1d, out, run<edge_pad<false>>) \
  KERNEL(aten, replication_pad2d, out, run<edge_pad<false>>) \
  KERNEL(aten, replication_pad3d, out, run<edge_pad<false>>)

TAPER_KERNEL_FAMILY(pad_kernels, TAPER_TABLE)

}  // namespace taper::kernels
