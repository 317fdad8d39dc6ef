#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace taper::emit {

/// Memory that is in use from step `first` to step `last`, both included.
struct Lifetime {
  uint64_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct MemoryPlan {
  /// One for each lifetime, a multiple of `buffer_alignment`.
  std::vector<uint64_t> offsets;
  uint64_t bytes = 0;
};

/// Places the lifetimes in one arena, so that two share memory only if they share no step. Takes near-linear time.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes);

}  // namespace taper::emit
