#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "taper/base/allocator.h"
#include "taper/base/status.h"
#include "taper/cpu/simd/kernels.h"
#include "taper/cpu/thread_pool.h"

namespace taper::cpu {

class WeightStore;

/// Memory that goes back to its allocator with its last owner.
using SharedBlock = std::shared_ptr<std::byte>;
Result<SharedBlock> allocate_block(Allocator& allocator, size_t bytes);

/// The address and strides of a weight, and whatever else decides its packed bytes.
using PackKey = std::vector<int64_t>;
/// The packed weights that one delegate keeps alive.
using PackedWeights = std::map<PackKey, SharedBlock>;

/// What the delegates of one engine share.
struct Resources {
  Allocator& allocator;
  Result<const Kernels*> kernels;
  ThreadPool pool;
  WeightStore& weights;
  /// Holds nothing between calls, so every delegate uses the same one.
  SharedBlock workspace;
  size_t workspace_bytes = 0;

  Status reserve_workspace(size_t bytes);
};

}  // namespace taper::cpu
