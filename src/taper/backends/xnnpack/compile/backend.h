#pragma once

#include "taper/partition/backend.h"

namespace taper::backends {

/// Writes ExecuTorch's XNNPACK delegate.
class XnnpackBackend final : public partition::Backend {
 public:
  std::string_view name() const override { return "xnnpack"; }
  std::unique_ptr<partition::Lowering> start() const override;
};

}  // namespace taper::backends
