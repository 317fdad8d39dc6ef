#include "taper/passes/manager.h"

#include "taper/ir/verify.h"
#include "taper/ops/core/control.h"
#include "taper/support/error_context.h"
#include "taper/support/stopwatch.h"
#include "taper/support/text.h"

namespace taper::passes {
namespace {

bool run_everywhere(const Pass& pass, ir::Graph& graph, PassContext& context) {
  bool changed = false;
  for (const ir::Node& node : graph) {
    if (node.is(ops::call_partition)) continue;  // A back end has accepted its nodes as they are.
    for (const ir::Subgraph& body : node.subgraphs()) changed |= run_everywhere(pass, *body, context);
  }
  return pass.run(graph, context) || changed;
}

}  // namespace

void PassManager::run(ir::Graph& graph, PassContext& context, const Watcher& watcher) const {
  std::vector<std::string> firing;
  for (int round = 0; round < round_limit_; ++round) {
    firing.clear();
    for (const Pass& pass : passes_) {
      const Stopwatch stopwatch;
      const bool changed = within("in the pass " + pass.name, [&] { return run_everywhere(pass, graph, context); });
      if (changed) firing.push_back(pass.name);
      if (watcher) watcher({pass, changed, stopwatch.milliseconds() / 1e3}, graph);
    }
    if (firing.empty()) return;
    within("after the passes " + join(firing), [&] { ir::verify(graph); });
  }
  refuse("the passes still change the graph after {}: {}", counted(round_limit_, "round"), join(firing));
}

}  // namespace taper::passes
