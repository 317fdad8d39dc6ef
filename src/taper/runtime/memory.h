#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>

#include "taper/base/allocator.h"
#include "taper/base/narrow_size.h"
#include "taper/base/status.h"

namespace taper::runtime {

/// A loaded program's share of the caller's allocator: kept under a limit, and all given back at the end.
///
/// A released block is kept for the next request that fits. So tensors of unbounded size share memory, calls stop
/// allocating once sizes stop growing, and a stale view in a damaged program still points at memory of its own.
class Memory final : public Allocator {
 public:
  Memory(Allocator& parent, size_t limit) : parent_(parent), room_(limit) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Every block is aligned to `buffer_alignment`, which is the most that may be asked for.
  void* allocate(size_t bytes, size_t alignment) override { return allocate_table(bytes, bytes, alignment); }
  void* allocate_table(size_t bytes, size_t narrow_bytes, size_t alignment) override;
  void release(void* block) override;

  /// Gives back the spare blocks that sizes have outgrown. Nothing may refer to a released block any more.
  void trim();

  /// `count` default values, which are never destroyed.
  template <class T>
  Result<std::span<T>> array(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    constexpr size_t item_bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    if (count == 0) return std::span<T>();
    const bool countable = count <= SIZE_MAX / item_bytes;
    void* block = countable ? allocate_table(count * item_bytes, count * narrow_size_of<T>(), alignof(T)) : nullptr;
    TAPER_CHECK(block, out_of_memory, "no memory for ", count, " items of ", item_bytes, " bytes");
    const std::span<T> result(static_cast<T*>(block), count);
    for (T& item : result) new (&item) T;
    return result;
  }

 private:
  struct Header;

  Header* take_spare(size_t bytes);

  Allocator& parent_;
  size_t room_;
  Header* all_ = nullptr;
  Header* spare_ = nullptr;
  bool grew_ = false;
};

}  // namespace taper::runtime
