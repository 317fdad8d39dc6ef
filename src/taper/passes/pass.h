#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace taper::ir {
class Graph;
}

namespace taper::passes {

/// What a pass manager gives its passes.
struct PassContext {
  /// Told of each change that is worth a line in a log. May be empty.
  std::function<void(std::string_view)> log;
  /// Told just after each rewrite, of the node that it replaced. It may throw to stop the passes there. May be empty.
  std::function<void(const std::string&)> after_rewrite;
};

/// One transformation of a graph. `rewrite.h` makes one from patterns.
struct Pass {
  std::string name;
  std::string description;
  /// Returns whether it changed the graph. The manager calls it on each subgraph too.
  std::function<bool(ir::Graph&, PassContext&)> run;
};

}  // namespace taper::passes
