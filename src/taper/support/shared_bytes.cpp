#include "taper/support/shared_bytes.h"

namespace taper {
namespace {

struct TensorStorage final : HostTensor::Storage {
  explicit TensorStorage(HostTensor kept) : tensor(std::move(kept)) {}
  void done_with(Bytes /*bytes*/) const override { tensor.done_reading(); }
  HostTensor tensor;
};

}  // namespace

SharedBytes SharedBytes::of(const HostTensor& tensor) {
  return {tensor.bytes(), std::make_shared<TensorStorage>(tensor)};
}

SharedBytes SharedBytes::copy_of(Bytes bytes) {
  return of(HostTensor::copy_of(StridedView{DType::u8, {static_cast<int64_t>(bytes.size())}, {1}, bytes.data()}));
}

void SharedBytes::done_reading() const {
  if (storage) storage->done_with(bytes);
}

}  // namespace taper
