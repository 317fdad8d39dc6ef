#include "taper/partition/decompose.h"

#include <algorithm>

#include "taper/ir/builder.h"
#include "taper/passes/fold_constants.h"
#include "taper/passes/rewrite.h"

namespace taper::partition {
namespace {

bool takes_whole_or_in_parts(const Judge& judge, const ir::Node& node);

bool takes_drafts(const Judge& judge, const ir::Values& results) {
  const std::vector<const ir::Node*> parts = ir::Builder::current().drafts_behind(results);
  return !results.empty() && std::all_of(parts.begin(), parts.end(),
                                         [&](const ir::Node* part) { return takes_whole_or_in_parts(judge, *part); });
}

bool takes_whole_or_in_parts(const Judge& judge, const ir::Node& node) {
  if (!judge(node)) return true;
  const ir::Builder trial(ir::Builder::current().graph(), passes::fold_node);
  return takes_drafts(judge, node.op().decompose(node.arguments()));
}

}  // namespace

passes::Pass decompose_refused(Judge judge, std::function<bool(const ir::Node&)> can_run_whole) {
  const passes::Pattern pattern = [refuses = std::move(judge), runs = std::move(can_run_whole)](const ir::Node& root) {
    if (!refuses(root)) return ir::Values();
    const ir::Values results = root.op().decompose(root.arguments());
    return !runs(root) || takes_drafts(refuses, results) ? results : ir::Values();
  };
  return passes::pattern_pass("decompose", "Splits the operators that the target does not take whole", {pattern});
}

}  // namespace taper::partition
