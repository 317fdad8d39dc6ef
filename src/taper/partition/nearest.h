#pragma once

// PyTorch's nearest resize finds each element in float32, and so misses some that lie exactly on a boundary.

#include <cstdint>
#include <optional>

namespace taper::partition {

/// The element that it takes for `place`, on an axis that it resizes from one size to another.
int64_t nearest_source(int64_t place, int64_t from, int64_t to, std::optional<double> scale = {});

/// Whether it repeats each element equally often. It does not for some whole factors, of which 41 is the first.
bool only_repeats(int64_t from, int64_t to);

}  // namespace taper::partition
