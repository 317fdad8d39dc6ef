#pragma once

#include <memory>
#include <string_view>

#include "taper/base/bytes.h"
#include "taper/support/host_tensor.h"

namespace taper {

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// Read-only bytes, with whatever keeps them alive: a mapped file, a part of one, or heap memory.
struct SharedBytes {
  Bytes bytes;
  std::shared_ptr<const HostTensor::Storage> storage;

  /// The elements of `tensor`, with no copy.
  static SharedBytes of(const HostTensor& tensor);
  /// A copy that starts on a `buffer_alignment` boundary.
  static SharedBytes copy_of(Bytes bytes);

  std::string_view text() const { return text_of(bytes); }
  /// The range must lie inside these bytes.
  SharedBytes slice(size_t offset, size_t size) const { return {bytes.subspan(offset, size), storage}; }
  /// Lets a mapped file drop these pages from memory. They stay readable.
  void done_reading() const;
};

}  // namespace taper
