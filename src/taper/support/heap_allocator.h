#pragma once

#include <cstddef>
#include <map>

#include "taper/base/allocator.h"

namespace taper {

/// Memory from the heap. Whatever is still held when the allocator goes is freed with it.
class HeapAllocator final : public Allocator {
 public:
  /// Holds at most `limit` bytes at a time. With 0, or with more than the process may use, that is the limit.
  explicit HeapAllocator(size_t limit = 0);
  HeapAllocator(const HeapAllocator&) = delete;
  HeapAllocator& operator=(const HeapAllocator&) = delete;
  ~HeapAllocator();

  void* allocate(size_t bytes, size_t alignment) override;
  void release(void* block) override;

 private:
  std::map<void*, size_t> sizes_;
  size_t room_;
};

}  // namespace taper
