#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "taper/base/bytes.h"

namespace taper::codegen {

/// The code and the memory that a program needs in firmware.
struct Footprint {
  /// Each sorted. Plain kernels are named as in the file, and back ends as in their C symbols.
  std::vector<std::string> kernels, cortex_m_kernels, backends;
  /// With 32-bit pointers, and with this machine's.
  uint64_t arena_bytes = 0, host_arena_bytes = 0;
  /// The arena also holds this many contexts of NXP's driver, whose size only that knows.
  uint64_t neutron_contexts = 0;
  /// Apart from the arena.
  uint64_t ethos_u_scratch_bytes = 0;
};

/// Loads the program as firmware will, and counts what that takes. Throws an Error if firmware cannot run it.
Footprint footprint_of(Bytes program);

}  // namespace taper::codegen
