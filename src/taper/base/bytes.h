#pragma once

#include <cstddef>
#include <span>

namespace taper {

using Bytes = std::span<const std::byte>;

}  // namespace taper
