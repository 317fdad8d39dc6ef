#pragma once

#include "taper/partition/backend.h"

namespace taper::backends {

/// Writes each partition as an int8 TFLite model, and has NXP's compiler turn that into ExecuTorch's Neutron delegate.
class NeutronBackend final : public partition::Backend {
 public:
  /// `compiler` is a program, or "none" to stop at TFLite, or empty for the one on the PATH. `quantizes` says whether
  /// the user has asked for quantization.
  NeutronBackend(std::string compiler, bool quantizes) : compiler_(std::move(compiler)), quantizes_(quantizes) {}

  std::string_view name() const override { return "neutron"; }
  std::unique_ptr<partition::Lowering> start() const override;
  /// Refuses to start with no compiler, or on a model in float.
  void admit(const ir::Graph& graph) const override;

 private:
  std::string compiler_;
  bool quantizes_;
};

}  // namespace taper::backends
