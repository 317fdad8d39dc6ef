#pragma once

#include "taper/backends/arm/tools/tool.h"
#include "taper/base/bytes.h"

namespace taper::backends::arm {

/// What Vela makes of one TOSA file.
struct VelaOutput {
  /// As ExecuTorch's Ethos-U delegate takes it.
  std::vector<std::byte> blob;
  size_t inputs = 0, outputs = 0;
  std::vector<std::string> flags;

  // Vela's estimates.
  double cycles = 0, milliseconds = 0;
  int64_t sram_bytes = 0, dram_bytes = 0;
  /// The commands and the weights.
  int64_t flash_bytes = 0;
};

/// Throws `partition::NodesRefused` if Vela fails, and an Error if it hangs or leaves something else than expected.
VelaOutput run_vela(const Tool& vela, Bytes tosa, const std::vector<std::string>& flags);

}  // namespace taper::backends::arm
