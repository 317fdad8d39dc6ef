#pragma once

// What the readers' harnesses share.

#include <sys/mman.h>

#include <functional>

#include "taper/support/descriptor.h"
#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"

namespace taper::fuzz {

/// Reads every byte, so that ASan sees one that is out of bounds.
inline void touch(Bytes bytes) {
  [[maybe_unused]] static volatile size_t sink;
  sink = std::hash<std::string_view>()(std::string(text_of(bytes)));
}

/// Goes on after a refusal.
inline void attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    touch(bytes_of(error.what()));
  }
}

/// Bytes under a path, for the readers that take one.
class MemoryFile {
 public:
  explicit MemoryFile(Bytes bytes) : file_(::memfd_create("input", 0)) {
    if (::write(file_.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) throw std::runtime_error("no memory");
  }
  std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

 private:
  Descriptor file_;
};

/// One file of an input that is a zip of several.
SharedBytes aligned_entry(const SharedBytes& files, std::string_view name);

/// Elements for an input. Round 0 has zeros, which every index may be; later rounds have more and more extreme values.
HostTensor filled(DType dtype, const Shape& shape, int round);
constexpr int rounds = 3;

}  // namespace taper::fuzz
