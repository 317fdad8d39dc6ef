#pragma once

#include "taper/ir/method.h"
#include "taper/options/options.h"
#include "taper/partition/backend.h"

namespace taper::backends {

/// Writes each partition as ONNX with an optimisation profile or, with `--build-engines`, has NVIDIA's builder make an
/// engine of that.
class TensorRtBackend final : public partition::Backend {
 public:
  explicit TensorRtBackend(const Options& options);
  ~TensorRtBackend() override;

  std::string_view name() const override { return "tensorrt"; }
  std::unique_ptr<partition::Lowering> start() const override;

  /// A UsageError unless `--optimal-sizes` fits the methods.
  void check_options(std::span<const ir::Method> methods) const;

  /// What its lowerings share.
  struct Settings;

 private:
  std::unique_ptr<Settings> settings_;
};

}  // namespace taper::backends
