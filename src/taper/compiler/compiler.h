#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "taper/compiler/report.h"
#include "taper/options/options.h"
#include "taper/passes/pass.h"
#include "taper/support/sink.h"

namespace taper::ir {
struct Method;
}

namespace taper::compiler {

/// An archive, and the name of the method that it becomes.
struct MethodSource {
  std::string name = "forward";
  std::string path;
};

/// One change to a graph: a pattern's rewrite of one node, or a whole run of a pass that uses no patterns.
struct Rewrite {
  std::string pass;
  /// The node that a pattern replaced, or empty.
  std::string root;
};
/// Told after each rewrite, with the method as it then is.
using RewriteWatcher = std::function<void(const Rewrite& rewrite, const ir::Method& method)>;

/// Compiles the archives into one .pte. `extra_passes` run after the target's own, just before partitioning.
/// What `print_after` and `time_passes` ask for goes to standard error. Unless `no_verify` is set, it runs what
/// it wrote, and throws a MismatchError if that differs from the source.
Report compile(std::span<const MethodSource> sources, const Options& options, Sink& sink,
               const std::vector<passes::Pass>& extra_passes = {}, const RewriteWatcher& watcher = {});

/// The archive's inputs, outputs, weights and operators, and with `detailed` its whole graph.
std::string describe_archive(const std::string& path, bool detailed);

/// The passes for `options.target`, in order, one to a line.
std::string list_passes(const Options& options);

/// The targets that this build compiles for.
std::vector<std::string> target_names();

}  // namespace taper::compiler
