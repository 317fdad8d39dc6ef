#pragma once

#include <cstddef>

namespace taper {

/// Enough for any element type, a cache line and the widest vector.
constexpr size_t buffer_alignment = 64;

constexpr size_t align_up(size_t offset, size_t alignment) { return (offset + alignment - 1) / alignment * alignment; }

/// The caller's memory. The runtime asks for it at load, and later only when a dynamic size grows.
class Allocator {
 public:
  /// Null when there is no room. `alignment` is a power of two.
  virtual void* allocate(size_t bytes, size_t alignment) = 0;
  /// For a block that holds pointers, and would have `narrow_bytes` if they had 32 bits. By that an allocator on a host
  /// can tell how much memory a microcontroller will need.
  virtual void* allocate_table(size_t bytes, size_t /*narrow_bytes*/, size_t alignment) {
    return allocate(bytes, alignment);
  }
  /// Gives a block back early. Blocks that are never given back live as long as the allocator.
  virtual void release(void* block) = 0;

 protected:
  ~Allocator() = default;
};

}  // namespace taper
