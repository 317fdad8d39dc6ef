#include "taper/support/heap_allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

namespace taper {
namespace {

constexpr size_t huge_page = size_t{2} << 20;

}  // namespace

HeapAllocator::~HeapAllocator() {
  for (void* block : blocks_) std::free(block);
}

void* HeapAllocator::allocate(size_t bytes, size_t alignment) {
  const bool large = bytes >= huge_page;
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, large ? huge_page : sizeof(void*)), std::max<size_t>(bytes, 1)) != 0) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  // Huge pages take fewer faults to fill and fewer TLB misses to stream through.
  if (large) madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  blocks_.push_back(block);
  return block;
}

void HeapAllocator::release(void* block) {
  const auto found = std::find(blocks_.rbegin(), blocks_.rend(), block);
  if (found == blocks_.rend()) return;
  blocks_.erase(std::next(found).base());
  std::free(block);
}

}  // namespace taper
