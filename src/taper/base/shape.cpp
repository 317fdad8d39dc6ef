#include "taper/base/shape.h"

namespace taper {

Shape Shape::contiguous_strides() const {
  Shape strides = *this;
  int64_t stride = 1;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= sizes_[axis];
  }
  return strides;
}

std::optional<size_t> Shape::checked_bytes(size_t element_size) const {
  auto bytes = static_cast<ptrdiff_t>(element_size);
  bool empty = false;
  for (int64_t size : *this) {
    empty |= size == 0;
    if (size < 0 || (size > 0 && __builtin_mul_overflow(bytes, size, &bytes))) return std::nullopt;
  }
  return empty ? 0 : static_cast<size_t>(bytes);
}

bool operator==(const Shape& a, const Shape& b) {
  if (a.rank_ != b.rank_) return false;
  for (int axis = 0; axis < a.rank_; ++axis) {
    if (a[axis] != b[axis]) return false;
  }
  return true;
}

}  // namespace taper
