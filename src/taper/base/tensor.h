#pragma once

#include <cstddef>
#include <cstdint>

#include "taper/base/allocator.h"
#include "taper/base/dtype.h"
#include "taper/base/shape.h"
#include "taper/base/status.h"

namespace taper {

/// A dense, row-major tensor over memory that it does not own.
class Tensor {
 public:
  Tensor() = default;
  /// `capacity` is the number of bytes at `data`.
  Tensor(DType dtype, const Shape& shape, void* data, size_t capacity)
      : shape_(shape), data_(data), capacity_(capacity), dtype_(dtype) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int64_t size(int axis) const { return shape_[axis]; }
  int64_t numel() const { return shape_.numel(); }
  size_t bytes() const { return static_cast<size_t>(numel()) * size_of(dtype_); }
  size_t capacity() const { return capacity_; }

  template <class T = void>
  T* data() {
    return static_cast<T*>(data_);
  }
  template <class T = void>
  const T* data() const {
    return static_cast<const T*>(data_);
  }

  /// Whoever writes a tensor calls this first, and only then takes `data()`. Growth loses the contents.
  Status resize(const Shape& shape);
  /// Lets `resize` go past the capacity, with memory from `allocator`.
  void allow_growth(Allocator& allocator) { allocator_ = &allocator; }
  /// Uses other memory from now on.
  void point_at(void* data, size_t capacity);
  /// Makes `resize` fail, and with it every write: for constants and the caller's inputs.
  void forbid_writes() { read_only_ = true; }
  bool read_only() const { return read_only_; }

 private:
  Shape shape_;
  void* data_ = nullptr;
  size_t capacity_ = 0;
  Allocator* allocator_ = nullptr;
  void* grown_ = nullptr;
  DType dtype_ = DType::f32;
  bool read_only_ = false;
};

/// Read-only elements in any layout. Strides count elements.
struct StridedView {
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;
  const void* data = nullptr;
};

/// Writes the elements of `source` to `destination` in row-major order.
void copy_dense(const StridedView& source, void* destination);

}  // namespace taper
