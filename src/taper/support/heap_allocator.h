#pragma once

#include <cstddef>
#include <vector>

#include "taper/base/allocator.h"

namespace taper {

/// Memory from the heap. Whatever is still held when the allocator goes is freed with it.
class HeapAllocator final : public Allocator {
 public:
  HeapAllocator() = default;
  HeapAllocator(const HeapAllocator&) = delete;
  HeapAllocator& operator=(const HeapAllocator&) = delete;
  ~HeapAllocator();

  void* allocate(size_t bytes, size_t alignment) override;
  void release(void* block) override;

 private:
  std::vector<void*> blocks_;
};

}  // namespace taper
