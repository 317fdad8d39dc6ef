#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "taper/cpu/resources.h"
#include "taper/support/shared_bytes.h"

namespace taper::cpu {

/// The weights that engines derive from a file's. Engines on any threads may share one, which outlives them.
class WeightStore final : private Allocator {
 public:
  /// `allocator` outlives the store. While several threads use the store, nothing else may use the allocator.
  explicit WeightStore(Allocator& allocator) : allocator_(allocator) {}

  Result<SharedBlock> allocate_packed(size_t bytes) { return allocate_block(*this, bytes); }
  /// Null unless some delegate still holds it.
  SharedBlock find_packed(const PackKey& key) const;
  /// `block` is never written again.
  void add_packed(const PackKey& key, const SharedBlock& block);

  /// The store's one copy of these contents. Packed weights are found by their source's address, so a constant that
  /// is made at load must have the same address in every engine.
  Bytes intern(const SharedBytes& constant);

 private:
  void* allocate(size_t bytes, size_t alignment) override;
  void release(void* block) override;

  Allocator& allocator_;
  mutable std::mutex mutex_;
  std::map<PackKey, std::weak_ptr<std::byte>> packed_;
  std::multimap<std::string, SharedBytes> constants_;
};

}  // namespace taper::cpu
