#pragma once

#include <cstdint>

namespace taper {

enum class Code : uint8_t {
  ok,
  invalid_program,   ///< The file is damaged, or is not what it claims to be.
  invalid_argument,  ///< An input, or a value computed from one, is not acceptable.
  unsupported,       ///< Well formed, but this build cannot run it.
  out_of_memory,
};

}  // namespace taper
