#pragma once

#include "taper/backends/arm/ethos_u/stream.h"

namespace taper::backends::ethos_u {

/// The NPU's writable memory. The firmware places it as Vela's memory mode says, and all partitions share it.
struct Memory {
  std::span<std::byte> scratch;
  /// Only the Dedicated_Sram modes use it. The blob does not hold its size, which the summary gives as SRAM.
  std::span<std::byte> fast_scratch;
};

/// What runs a command stream.
class Driver {
 public:
  /// The inputs are in the scratch memory. Returns when the outputs are.
  virtual Status invoke(const Stream& stream, const Memory& memory) = 0;

 protected:
  ~Driver() = default;
};

/// Arm's Ethos-U core driver, which the firmware links and initializes. It keeps the caches coherent.
class CoreDriver final : public Driver {
 public:
  Status invoke(const Stream& stream, const Memory& memory) override;
};

}  // namespace taper::backends::ethos_u
