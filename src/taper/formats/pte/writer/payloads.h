#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "taper/support/sink.h"

namespace taper::pte {

/// Everything that follows a file's FlatBuffer: where each block of bytes goes, and later the writing of them.
class Payloads {
 public:
  /// What the first block's place in the file must be a multiple of.
  static constexpr size_t alignment = 128;

  /// The block's offset from the first one. Adding the same memory again gives the same offset.
  uint64_t add(const SharedBytes& block);
  uint64_t size() const { return size_; }

  /// The sink must be aligned.
  void write(Sink& sink) const;

 private:
  std::vector<SharedBytes> blocks_;
  std::map<std::pair<const std::byte*, size_t>, uint64_t> offsets_;
  uint64_t size_ = 0;
};

}  // namespace taper::pte
