#pragma once

#include "taper/backends/qnn/compile/compiler.h"
#include "taper/options/options.h"
#include "taper/partition/backend.h"

namespace taper::backends {

/// Compiles partitions for the NPU of the chip that `--soc-model` names, with Qualcomm's own compiler.
class QnnBackend final : public partition::Backend {
 public:
  /// A UsageError that lists the chips, unless the options name one of them.
  explicit QnnBackend(const Options& options);

  std::string_view name() const override { return "qnn"; }
  std::unique_ptr<partition::Lowering> start() const override;
  void admit(const ir::Graph& /*graph*/) const override { refused_.clear(); }

 private:
  Options options_;
  const qnn::Chip& chip_;
  /// In the current method. The partitioner learns of them when it next asks about each node.
  mutable qnn::Reasons refused_;
};

}  // namespace taper::backends
