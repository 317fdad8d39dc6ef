#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "taper/formats/pte/files.h"
#include "taper/runtime/environment.h"
#include "taper/runtime/memory.h"
#include "taper/runtime/named_weights.h"

namespace taper::runtime {

/// One region of planned memory.
struct Arena {
  static constexpr size_t narrow_size = 12;

  std::span<std::byte> bytes;
  /// The end of the last tensor in it.
  size_t used = 0;

  static Result<Arena> allocate(int64_t size, Memory& memory) {
    TAPER_CHECK(size >= 0, invalid_program, "planned memory has the size ", size);
    if (size == 0) return Arena{};
    const auto count = static_cast<size_t>(size);
    void* block = static_cast<int64_t>(count) == size ? memory.allocate(count, buffer_alignment) : nullptr;
    TAPER_CHECK(block, out_of_memory, "no memory for the ", size, " bytes that the program plans");
    return Arena{{static_cast<std::byte*>(block), count}};
  }

  void zero() {
    if (used > 0) std::memset(bytes.data(), 0, used);
  }
};

/// What the parts of a method are loaded from.
struct LoadContext {
  const pte::ProgramFile& file;
  const Environment& environment;
  const NamedWeights& weights;
  Memory& memory;
  /// The mutable buffers, if the methods share them.
  Arena* shared_state = nullptr;
  /// How many more list items the file can hold. One that repeats a long list to waste memory runs out.
  size_t items_left = 0;

  Status count_items(size_t count) {
    TAPER_CHECK(count <= items_left, invalid_program, "the program's lists hold more items than its file has bytes");
    items_left -= count;
    return {};
  }
};

}  // namespace taper::runtime
