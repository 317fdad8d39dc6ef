#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "taper/emit/emit.h"

namespace taper::emit {

/// Where each mutable buffer lies in the memory that all methods share.
class StateLayout {
 public:
  /// Refuses a name that two methods give different types or initial values.
  explicit StateLayout(std::span<const LoweredMethod> methods);

  uint64_t offset(const std::string& name) const { return entries_.at(name).offset; }
  uint64_t bytes() const { return bytes_; }

 private:
  struct Entry {
    uint64_t offset;
    HostTensor initial;
    std::string method;
  };

  std::map<std::string, Entry> entries_;
  uint64_t bytes_ = 0;
};

}  // namespace taper::emit
