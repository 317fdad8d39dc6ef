#include "taper/support/host_tensor.h"

#include "taper/support/error.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/text.h"

namespace taper {
namespace {

struct HeapStorage final : HostTensor::Storage {
  HeapAllocator heap;
};

}  // namespace

HostTensor::HostTensor(DType dtype, const Shape& shape, const void* data, std::shared_ptr<const Storage> storage)
    : dtype_(dtype), shape_(shape), data_(const_cast<void*>(data)), storage_(std::move(storage)) {}

HostTensor HostTensor::allocate(DType dtype, const Shape& shape) {
  const std::optional<size_t> bytes = shape.checked_bytes(size_of(dtype));
  require(bytes, "no tensor can have the shape {}", shape);
  auto storage = std::make_shared<HeapStorage>();
  void* data = storage->heap.allocate(*bytes, buffer_alignment);
  require(data, "no memory for a {} tensor of shape {} ({})", dtype, shape, byte_count(*bytes));
  return {dtype, shape, data, std::move(storage)};
}

HostTensor HostTensor::copy_of(const StridedView& view) {
  HostTensor tensor = allocate(view.dtype, view.shape);
  copy_dense(view, tensor.data_);
  return tensor;
}

HostTensor HostTensor::copy_of(const Tensor& tensor) {
  return copy_of({tensor.dtype(), tensor.shape(), tensor.shape().contiguous_strides(), tensor.data()});
}

HostTensor HostTensor::reshaped(const Shape& shape) const {
  require(shape.numel() == numel(), "cannot reshape {} to {}", shape_, shape);
  return {dtype_, shape, data_, storage_};
}

HostTensor HostTensor::converted(DType dtype) const {
  if (dtype == dtype_) return *this;
  HostTensor result = allocate(dtype, shape_);
  const int64_t count = numel();
  for (int64_t i = 0; i < count; ++i) {
    if (is_float(dtype_)) {
      store_element(result.data_, dtype, i, at<double>(i));
    } else {
      store_element(result.data_, dtype, i, at<int64_t>(i));
    }
  }
  return result;
}

void HostTensor::require_numel(size_t count) const {
  require(std::cmp_equal(count, numel()), "the shape {} needs {}, found {}", shape_, counted(numel(), "value"), count);
}

void HostTensor::done_reading() const {
  if (storage_) storage_->done_with(bytes());
}

}  // namespace taper
