#include "taper/cpu/weight_store.h"

#include "taper/support/content_key.h"

namespace taper::cpu {

SharedBlock WeightStore::find_packed(const PackKey& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = packed_.find(key);
  return found != packed_.end() ? found->second.lock() : nullptr;
}

void WeightStore::add_packed(const PackKey& key, const SharedBlock& block) {
  const std::lock_guard lock(mutex_);
  packed_[key] = block;
}

Bytes WeightStore::intern(const SharedBytes& constant) {
  std::string key = content_key(constant.bytes);
  const std::lock_guard lock(mutex_);
  for (auto [known, end] = constants_.equal_range(key); known != end; ++known) {
    if (known->second.text() == constant.text()) return known->second.bytes;
  }
  return constants_.emplace(std::move(key), constant)->second.bytes;
}

void* WeightStore::allocate(size_t bytes, size_t alignment) {
  const std::lock_guard lock(mutex_);
  return allocator_.allocate(bytes, alignment);
}

void WeightStore::release(void* block) {
  const std::lock_guard lock(mutex_);
  allocator_.release(block);
}

}  // namespace taper::cpu
