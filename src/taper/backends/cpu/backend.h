#pragma once

#include "taper/partition/backend.h"

namespace taper::backends {

/// The compile half of the CPU engine.
class CpuBackend final : public partition::Backend {
 public:
  std::string_view name() const override { return "cpu"; }
  std::unique_ptr<partition::Lowering> start() const override;
};

}  // namespace taper::backends
