#include "taper/support/stored_tensor.h"

#include <algorithm>

#include "taper/base/limits.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper {
namespace {

/// The bytes from the start of the storage to the end of the last element of a tensor that is not empty.
uint64_t reach_of(const TensorLayout& layout) {
  int64_t last = layout.offset;
  bool valid = layout.offset >= 0 && layout.strides.rank() == layout.shape.rank();
  for (int axis = 0; valid && axis < layout.shape.rank(); ++axis) {
    int64_t step = 0;
    valid = layout.strides[axis] >= 0 && !__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &step) &&
            !__builtin_add_overflow(last, step, &last);
  }
  uint64_t bytes = 0;
  valid = valid && !__builtin_mul_overflow(static_cast<uint64_t>(last) + 1, size_of(layout.dtype), &bytes);
  require(valid, "no tensor of shape {} can have the strides {} and the offset {}", layout.shape, layout.strides,
          layout.offset);
  return bytes;
}

bool is_row_major(const TensorLayout& layout) {
  const Shape dense = layout.shape.contiguous_strides();
  for (int axis = 0; axis < dense.rank(); ++axis) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != dense[axis]) return false;
  }
  return true;
}

}  // namespace

HostTensor stored_tensor(const SharedBytes& storage, const TensorLayout& layout) {
  const size_t element = size_of(layout.dtype);
  require(layout.shape.checked_bytes(element), "no tensor can have the shape {}", layout.shape);
  if (layout.shape.numel() == 0) return HostTensor::allocate(layout.dtype, layout.shape);

  const uint64_t reach = reach_of(layout);
  require(reach <= storage.bytes.size(), "a {} tensor of shape {} needs {} bytes of data, but there are {}",
          layout.dtype, layout.shape, reach, storage.bytes.size());
  const uint64_t bytes = layout.shape.numel() * element;
  require(bytes <= std::max(reach, limits::repeated_bytes),
          "a tensor of shape {} repeats its elements to fill {}, and the limit is {}", layout.shape, byte_count(bytes),
          byte_count(limits::repeated_bytes));
  const size_t start = layout.offset * element;
  const SharedBytes stored = storage.slice(start, reach - start);
  const bool aligned = reinterpret_cast<uintptr_t>(stored.bytes.data()) % element == 0;
  const SharedBytes used = aligned ? stored : SharedBytes::copy_of(stored.bytes);
  const bool row_major = is_row_major(layout);
  HostTensor tensor = row_major ? HostTensor(layout.dtype, layout.shape, used.bytes.data(), used.storage)
                                : HostTensor::copy_of({layout.dtype, layout.shape, layout.strides, used.bytes.data()});
  if (!aligned || !row_major) stored.done_reading();
  return tensor;
}

}  // namespace taper
