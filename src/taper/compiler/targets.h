#pragma once

#include <memory>
#include <string>
#include <vector>

#include "taper/ir/method.h"
#include "taper/options/options.h"
#include "taper/partition/backend.h"
#include "taper/passes/pass.h"
#include "taper/quantize/constraints.h"

namespace taper::compiler {

/// Where a program will run.
struct Target {
  /// The target's own back end first, then any that takes what that one refuses. The rest runs on plain kernels.
  std::vector<std::shared_ptr<const partition::Backend>> backends;
  /// They run after the general passes, so that what they make is quantized like any other node.
  std::vector<passes::Pass> float_passes;
  /// They run after quantization and before partitioning.
  std::vector<passes::Pass> edge_passes;
  /// The file must run in stock ExecuTorch, and so may use only that runtime's kernels.
  bool stock_runtime = false;
  /// Its own back end computes every float in float16.
  bool computes_in_half = false;
  /// What `--quantize` must respect.
  quantize::Constraints quantization;
  /// Refuses options that name something which the imported methods do not have.
  std::function<void(std::span<const ir::Method>)> check_options;
};

/// A UsageError for an unknown name.
Target find_target(const Options& options);

}  // namespace taper::compiler
