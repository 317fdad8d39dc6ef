#pragma once

#include <new>
#include <utility>

#include "taper/base/allocator.h"
#include "taper/base/narrow_size.h"

namespace taper::runtime {

/// A new `T` in a block of its own, or null if there is no room.
template <class T, class... Arguments>
T* create(Allocator& allocator, Arguments&&... arguments) {
  void* block = allocator.allocate_table(sizeof(T), narrow_size_of<T>(), alignof(T));
  return block != nullptr ? new (block) T(std::forward<Arguments>(arguments)...) : nullptr;
}

}  // namespace taper::runtime
