#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>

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

  /// Another allocator, maybe for another thread. What the two hold counts against this one's limit.
  HeapAllocator sharing_limit() const { return HeapAllocator(room_); }

  void* allocate(size_t bytes, size_t alignment) override;
  void release(void* block) override;

 private:
  using Room = std::shared_ptr<std::atomic<size_t>>;
  explicit HeapAllocator(Room room) : room_(std::move(room)) {}

  std::map<void*, size_t> sizes_;
  Room room_;
};

}  // namespace taper
