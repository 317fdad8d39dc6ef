#include "taper/base/tensor.h"

#include <cstring>

namespace taper {
namespace {

template <size_t element_size>
void copy_row(const std::byte* source, int64_t stride, int64_t count, std::byte* destination) {
  const int64_t step = stride * static_cast<int64_t>(element_size);
  for (int64_t i = 0; i < count; ++i) std::memcpy(destination + i * element_size, source + i * step, element_size);
}

}  // namespace

Status Tensor::resize(const Shape& shape) {
  TAPER_CHECK(!read_only_, invalid_program, "the result would overwrite a constant or an input");
  const std::optional<size_t> needed = shape.checked_bytes(size_of(dtype_));
  TAPER_CHECK(needed, invalid_argument, "no tensor can have the shape ", shape);
  if (*needed > capacity_) {
    TAPER_CHECK(allocator_, invalid_argument, "a result of shape ", shape, " does not fit the ", capacity_,
                " bytes planned for it");
    // Growing by half keeps a size that creeps up, such as a sequence length, from allocating on every call.
    const size_t capacity = *needed > capacity_ + capacity_ / 2 ? *needed : capacity_ + capacity_ / 2;
    void* block = allocator_->allocate(capacity, buffer_alignment);
    TAPER_CHECK(block, out_of_memory, "no memory for a tensor of shape ", shape);
    if (grown_ != nullptr) allocator_->release(grown_);
    grown_ = block;
    point_at(block, capacity);
  }
  shape_ = shape;
  return {};
}

void Tensor::point_at(void* data, size_t capacity) {
  data_ = data;
  capacity_ = capacity;
}

void copy_dense(const StridedView& source, void* destination) {
  const Shape& shape = source.shape;
  if (shape.numel() == 0) return;
  const auto element = static_cast<int64_t>(size_of(source.dtype));

  // A row is the longest run of trailing axes that one stride describes.
  int outer_rank = shape.rank();
  int64_t count = 1;
  int64_t stride = 1;
  for (; outer_rank > 0; --outer_rank) {
    const int axis = outer_rank - 1;
    if (count == 1) stride = source.strides[axis];
    if (shape[axis] != 1 && source.strides[axis] != stride * count) break;
    count *= shape[axis];
  }

  const auto copy = element == 1 ? copy_row<1> : element == 2 ? copy_row<2> : element == 4 ? copy_row<4> : copy_row<8>;
  auto* out = static_cast<std::byte*>(destination);
  int64_t index[max_rank] = {};
  int64_t offset = 0;
  for (int64_t rows = shape.product(0, outer_rank); rows > 0; --rows, out += count * element) {
    const std::byte* row = static_cast<const std::byte*>(source.data) + offset * element;
    if (stride == 1) {
      std::memcpy(out, row, count * element);
    } else {
      copy(row, stride, count, out);
    }
    for (int axis = outer_rank - 1; axis >= 0; --axis) {
      offset += source.strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= source.strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace taper
