#pragma once

#include <string>

#include "taper/support/descriptor.h"
#include "taper/support/shared_bytes.h"

namespace taper {

/// A whole file, mapped read-only. Pages are read when first touched.
class MappedFile final : public HostTensor::Storage {
 public:
  /// Throws an Error that names `path` if it is missing, a folder or unreadable. A pipe is read into memory.
  /// The bytes start on a `buffer_alignment` boundary.
  static SharedBytes open(const std::string& path);
  /// The first `size` bytes of an open file. `path` is for messages.
  static SharedBytes map(const Descriptor& file, size_t size, const std::string& path);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() override;

  void done_with(Bytes bytes) const override;

 private:
  MappedFile(void* start, size_t size) : start_(static_cast<std::byte*>(start)), size_(size) {}

  std::byte* start_;
  size_t size_;
};

}  // namespace taper
