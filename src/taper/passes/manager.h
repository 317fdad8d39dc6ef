#pragma once

#include <vector>

#include "taper/passes/pass.h"

namespace taper::passes {

/// One call of one pass.
struct PassRun {
  const Pass& pass;
  bool changed;
  double seconds;
};

/// Runs its passes in order, round after round, until none changes the graph.
class PassManager {
 public:
  using Watcher = std::function<void(const PassRun& run, const ir::Graph& graph)>;

  static constexpr int default_round_limit = 16;

  explicit PassManager(std::vector<Pass> passes, int round_limit = default_round_limit)
      : passes_(std::move(passes)), round_limit_(round_limit) {}

  /// Verifies the graph if any pass changed it. If passes still fire in the last round allowed, the Error names them.
  /// `watcher` is told after each pass.
  void run(ir::Graph& graph, PassContext& context, const Watcher& watcher = {}) const;

 private:
  std::vector<Pass> passes_;
  int round_limit_;
};

}  // namespace taper::passes
