#include "taper/support/heap_allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "taper/support/memory.h"

namespace taper {
namespace {

constexpr size_t huge_page = size_t{2} << 20;

/// Many tensors that each fit must not add up to more than the process may use.
const std::shared_ptr<std::atomic<size_t>>& room_of_process() {
  static const auto& room = *new std::shared_ptr(std::make_shared<std::atomic<size_t>>(usable_memory()));
  return room;
}

}  // namespace

HeapAllocator::HeapAllocator(size_t limit)
    : room_(limit == 0 || limit >= usable_memory() ? room_of_process() : std::make_shared<std::atomic<size_t>>(limit)) {
}

HeapAllocator::~HeapAllocator() {
  for (const auto& [block, bytes] : sizes_) {
    std::free(block);
    *room_ += bytes;
  }
}

void* HeapAllocator::allocate(size_t bytes, size_t alignment) {
  size_t room = *room_;
  do {
    if (bytes > room) return nullptr;
  } while (!room_->compare_exchange_weak(room, room - bytes));
  const bool large = bytes >= huge_page;
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, large ? huge_page : sizeof(void*)), std::max<size_t>(bytes, 1)) != 0) {
    *room_ += bytes;
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  // Huge pages take fewer faults to fill and fewer TLB misses to stream through.
  if (large) madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  sizes_.emplace(block, bytes);
  return block;
}

void HeapAllocator::release(void* block) {
  const auto found = sizes_.find(block);
  if (found == sizes_.end()) return;
  *room_ += found->second;
  sizes_.erase(found);
  std::free(block);
}

}  // namespace taper
