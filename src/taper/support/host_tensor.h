#pragma once

#include <cstddef>
#include <memory>

#include "taper/base/bytes.h"
#include "taper/base/element.h"
#include "taper/base/tensor.h"

namespace taper {

/// A dense, row-major tensor that keeps its memory alive: a weight, an input or a result. Copies share the elements.
class HostTensor {
 public:
  /// What keeps the elements alive.
  class Storage {
   public:
    virtual ~Storage() = default;
    /// Lets a mapped file drop these pages from memory. They stay readable.
    virtual void done_with(Bytes /*bytes*/) const {}
  };

  HostTensor() = default;
  /// Over elements that `storage` holds, such as part of a mapped file. They must not be written.
  HostTensor(DType dtype, const Shape& shape, const void* data, std::shared_ptr<const Storage> storage);

  /// New memory with unspecified contents, which the maker fills through `mutable_data` before sharing it.
  static HostTensor allocate(DType dtype, const Shape& shape);
  static HostTensor copy_of(const StridedView& view);
  static HostTensor copy_of(const Tensor& tensor);
  /// Converts one value for each element. Any other count throws an Error.
  template <class T>
  static HostTensor from_values(DType dtype, const Shape& shape, std::span<const T> values) {
    HostTensor tensor = allocate(dtype, shape);
    tensor.require_numel(values.size());
    for (int64_t i = 0; i < tensor.numel(); ++i) store_element(tensor.data_, dtype, i, values[i]);
    return tensor;
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t numel() const { return shape_.numel(); }
  Bytes bytes() const { return {data<std::byte>(), static_cast<size_t>(numel()) * size_of(dtype_)}; }

  template <class T = void>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <class T = void>
  T* mutable_data() {
    return static_cast<T*>(data_);
  }
  /// Element `index` in row-major order, whatever the dtype.
  template <class T = double>
  T at(int64_t index) const {
    return load_element<T>(data_, dtype_, index);
  }

  /// The same elements under another shape, with no copy.
  HostTensor reshaped(const Shape& shape) const;
  HostTensor converted(DType dtype) const;
  /// For a kernel or the runtime to read. This tensor must outlive it.
  Tensor view() const { return {dtype_, shape_, data_, bytes().size()}; }

  /// Call after reading a large weight, so that memory holds one mapped weight at a time and not all of them.
  void done_reading() const;

 private:
  void require_numel(size_t count) const;

  DType dtype_ = DType::f32;
  Shape shape_{0};
  void* data_ = nullptr;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace taper
