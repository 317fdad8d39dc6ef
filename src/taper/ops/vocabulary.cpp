#include "taper/ops/vocabulary.h"

#include <algorithm>

namespace taper::ops {

int64_t wrap_axis(int64_t axis, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  require(axis >= -count && axis < count, "expected a dimension in [{}, {}], got {}", -count, count - 1, axis);
  return axis < 0 ? axis + count : axis;
}

Ints wrap_axes(const Ints& axes, int64_t rank) {
  Ints wrapped;
  for (const int64_t axis : axes) wrapped.push_back(wrap_axis(axis, rank));
  std::sort(wrapped.begin(), wrapped.end());
  require(std::adjacent_find(wrapped.begin(), wrapped.end()) == wrapped.end(), "a dimension is listed twice");
  return wrapped;
}

Ints axis_range(int64_t first, int64_t last) {
  Ints axes;
  for (int64_t axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    if (shorter[i] == 1) continue;
    if (size != 1 && !may_be_equal(size, shorter[i])) refuse("the shapes {} and {} do not broadcast", a, b);
    if (size == 1 || shorter[i].is_static()) size = shorter[i];
  }
  return result;
}

Dims sub_shape(const Dims& shape, int64_t first, int64_t last) {
  require(first >= 0 && first <= last && last <= std::ssize(shape), "the shape {} has too few dimensions", shape);
  return {shape.begin() + first, shape.begin() + last};
}

Dims joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims with_size(Dims shape, int64_t axis, const Dim& size) {
  require(axis >= 0 && axis < std::ssize(shape), "the shape {} has no dimension {}", shape, axis);
  shape[axis] = size;
  return shape;
}

void require_same_size(const Dim& a, const Dim& b, std::string_view what) {
  require(may_be_equal(a, b), "{} differ: {} and {}", what, a, b);
}

void require_type(Value value, const Type& type, std::string_view what) {
  require(may_be_equal(value.type(), type), "expected {} to be {}, got {}", what, type, value.type());
}

void require_broadcasts_to(const Dims& shape, const Dims& target) {
  require(may_be_equal(Type{.shape = broadcast_shapes(target, shape)}, Type{.shape = target}),
          "the shape {} does not broadcast to {}", shape, target);
}

void require_same_dtype(Value a, Value b) {
  require(a.dtype() == b.dtype(), "expected equal dtypes, got {} and {}", a.dtype(), b.dtype());
}

void require_float(Value value) { require(is_float(value.dtype()), "expected a float tensor, got {}", value.type()); }

void require_rank(Value value, int64_t rank) {
  require(value.rank() == rank, "expected a tensor of {} dimensions, got {}", rank, value.type());
}

void require_axis(Value value, int64_t axis) {
  require(axis >= 0 && axis < value.rank(), "a tensor of shape {} has no dimension {}", value.shape(), axis);
}

}  // namespace taper::ops
