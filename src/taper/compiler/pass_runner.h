#pragma once

#include <vector>

#include "taper/compiler/compiler.h"
#include "taper/passes/manager.h"

namespace taper::compiler {

/// Runs passes as the options say: skipping some, printing the graph after some, and timing them.
class PassRunner {
 public:
  /// A UsageError if an option names a pass that is not among `all_passes`.
  PassRunner(const Options& options, const std::vector<passes::Pass>& all_passes);

  /// Runs them until nothing changes.
  void run(std::vector<passes::Pass> passes, ir::Graph& graph);
  /// `watcher` is told of each rewrite from now on.
  void watch(std::function<void(const Rewrite&)> watcher) { watcher_ = std::move(watcher); }
  /// Prints the graph if `print_after` names this stage.
  void after_stage(std::string_view stage, const ir::Graph& graph) const;
  /// Prints the times if `time_passes` is set.
  void print_times() const;

  passes::PassContext& context() { return context_; }

 private:
  struct Total {
    std::string pass;
    int runs = 0;
    int changes = 0;
    double seconds = 0;
  };

  Total& total_of(const std::string& pass);
  /// The same pass, telling the watcher what it does.
  passes::Pass watched(const passes::Pass& pass) const;

  const Options& options_;
  passes::PassContext context_;
  std::vector<Total> totals_;
  std::function<void(const Rewrite&)> watcher_;
};

}  // namespace taper::compiler
