#include "taper/passes/rewrite.h"

#include "taper/ir/builder.h"
#include "taper/passes/fold_constants.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::passes {
namespace {

bool try_pattern(ir::Graph& graph, const ir::Node& root, const Pattern& pattern, PassContext& context) {
  try {
    ir::Builder builder(graph, fold_node);
    const ir::Values replacements = pattern(root);
    if (replacements.empty()) return false;
    if (context.log) context.log(fmt::format("rewrote {}", root));
    builder.replace(root, replacements);
    return true;
  } catch (const Error& error) {
    refuse("{}: {}", root, error.what());
  }
}

}  // namespace

bool rewrite(ir::Graph& graph, const std::vector<Pattern>& patterns, PassContext& context) {
  bool changed = false;
  // A rewrite erases only its root and nodes before it, so the next node always survives.
  for (const ir::Node *node = graph.exit().next(), *next = nullptr; node != &graph.exit(); node = next) {
    next = node->next();
    for (const Pattern& pattern : patterns) {
      if (!try_pattern(graph, *node, pattern, context)) continue;
      if (context.after_rewrite) context.after_rewrite(to_string(*node));
      changed = true;
      break;
    }
  }
  return changed;
}

Pass pattern_pass(std::string name, std::string description, std::vector<Pattern> patterns) {
  return {std::move(name), std::move(description),
          [all = std::move(patterns)](ir::Graph& graph, PassContext& context) { return rewrite(graph, all, context); }};
}

}  // namespace taper::passes
