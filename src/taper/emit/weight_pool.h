#pragma once

#include <map>
#include <utility>
#include <vector>

#include "taper/support/shared_bytes.h"

namespace taper::emit {

/// Gives equal weights one address, which is how the writer knows to store them once. Methods that come from
/// different archives share their weights this way.
class WeightPool {
 public:
  /// The tensor's elements, or the same bytes of an earlier tensor.
  SharedBytes share(const HostTensor& tensor);

 private:
  /// By size and a hash of the two ends, so that most weights are never read here.
  std::map<std::pair<size_t, size_t>, std::vector<SharedBytes>> alike_;
};

/// Compares the contents without holding all of a mapped weight in memory.
bool same_bytes(const SharedBytes& a, const SharedBytes& b);

}  // namespace taper::emit
