#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace taper::backends::qnn {

/// What one of the NPU's operators took.
struct Step {
  /// The debug id of its node. A conversion that the provider added has none, and only a name.
  std::optional<uint32_t> node;
  std::string kernel;
  uint64_t cycles = 0;
};

/// The operators in some rows of the provider's CSV file.
std::vector<Step> read_steps(std::string_view rows);

}  // namespace taper::backends::qnn
