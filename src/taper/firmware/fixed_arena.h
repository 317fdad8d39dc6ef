#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "taper/base/allocator.h"

namespace taper::firmware {

/// Hands out one block of memory from its start to its end, and takes nothing back. It starts on `buffer_alignment`.
class FixedArena final : public Allocator {
 public:
  explicit FixedArena(std::span<std::byte> bytes) : bytes_(bytes) {}

  /// Where the next block starts. The least alignment makes that the same for every width of a pointer.
  static constexpr size_t start_after(size_t used, size_t alignment) {
    return align_up(used, std::max(alignment, sizeof(uint64_t)));
  }

  void* allocate(size_t bytes, size_t alignment) override {
    const size_t start = start_after(used_, alignment);
    if (start > bytes_.size() || bytes > bytes_.size() - start) {
      ran_out_ = true;
      return nullptr;
    }
    used_ = start + bytes;
    return bytes_.data() + start;
  }
  void release(void* /*block*/) override {}

  bool ran_out() const { return ran_out_; }

 private:
  std::span<std::byte> bytes_;
  size_t used_ = 0;
  bool ran_out_ = false;
};

}  // namespace taper::firmware
