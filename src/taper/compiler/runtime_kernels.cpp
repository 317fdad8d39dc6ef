#include "taper/compiler/runtime_kernels.h"

#include <set>

#include "taper/ops/core/control.h"
#include "taper/ops/core/matrix.h"

namespace taper::compiler {
namespace {

/// The emitter writes these as instructions of their own.
bool needs_no_kernel(const ir::Node& node) {
  return !node.subgraphs().empty() || node.is(ops::read_size) || node.is(ops::check_that);
}

void find_gaps(const Target& target, const ir::Graph& graph, std::set<std::string>& reasons, std::string& lines) {
  for (const ir::Node& node : graph) {
    if (node.is(ops::call_partition)) continue;
    const partition::Refusal reason = missing_kernel(target, node);
    if (reason && reasons.insert(*reason).second) lines += fmt::format("\n  {}: {}", node, *reason);
    for (const ir::Subgraph& body : node.subgraphs()) find_gaps(target, *body, reasons, lines);
  }
}

/// A line for each reason why the runtime cannot run some node.
std::string gaps_in(const Target& target, const ir::Graph& graph) {
  std::set<std::string> reasons;
  std::string lines;
  find_gaps(target, graph, reasons, lines);
  return lines;
}

}  // namespace

partition::Refusal missing_kernel(const Target& target, const ir::Node& node) {
  if (needs_no_kernel(node)) return std::nullopt;
  const std::string_view kernel = node.op().kernel();
  if (kernel.empty()) return fmt::format("{} runs only when it is decomposed", node.op().name());
  if (target.stock_runtime && kernel.starts_with("taper::"))
    return fmt::format("stock ExecuTorch has no kernel for {}; --target cpu has one", node.op().name());
  if (target.stock_runtime && node.is(ops::linear) && node.result().rank() < 2)
    return "stock ExecuTorch's linear kernel takes no vector";
  return std::nullopt;
}

bool lacks_kernels(const Target& target, const ir::Graph& graph) { return !gaps_in(target, graph).empty(); }

void require_kernels(const Target& target, const ir::Graph& graph) {
  const std::string gaps = gaps_in(target, graph);
  require(gaps.empty(), "the target cannot run this model:{}", gaps);
}

}  // namespace taper::compiler
