#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "taper/support/shared_bytes.h"

namespace taper {

/// Where a writer puts a file's bytes, in order. A failure throws an Error.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void write(Bytes bytes) = 0;
  /// The number of bytes written so far.
  virtual uint64_t size() const = 0;
  /// Everything written so far, starting on a `buffer_alignment` boundary. It may outlive the sink.
  virtual SharedBytes contents() = 0;

  void write_text(std::string_view text) { write(bytes_of(text)); }
  /// Writes zeros until the size is a multiple of `alignment`.
  void pad_to(size_t alignment);
};

/// A file that stays in memory.
class MemorySink final : public Sink {
 public:
  void write(Bytes bytes) override;
  uint64_t size() const override { return size_; }
  SharedBytes contents() override { return SharedBytes::of(buffer_).slice(0, size_); }

 private:
  HostTensor buffer_;
  size_t size_ = 0;
};

}  // namespace taper
