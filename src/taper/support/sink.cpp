#include "taper/support/sink.h"

#include <algorithm>

namespace taper {

void Sink::pad_to(size_t alignment) { write_text(std::string(align_up(size(), alignment) - size(), '\0')); }

void MemorySink::write(Bytes bytes) {
  const size_t needed = size_ + bytes.size();
  if (needed > buffer_.bytes().size()) {
    HostTensor grown = HostTensor::allocate(DType::u8, {static_cast<int64_t>(2 * needed)});
    std::copy_n(buffer_.data<std::byte>(), size_, grown.mutable_data<std::byte>());
    buffer_ = grown;
  }
  std::copy(bytes.begin(), bytes.end(), buffer_.mutable_data<std::byte>() + size_);
  size_ = needed;
}

}  // namespace taper
