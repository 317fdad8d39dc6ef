#include "taper/compiler/lower.h"

#include <numeric>
#include <unordered_set>

#include "taper/compiler/runtime_kernels.h"
#include "taper/ir/verify.h"
#include "taper/ir/walk.h"
#include "taper/ops/core/control.h"
#include "taper/partition/decompose.h"
#include "taper/partition/duplicate_outputs.h"
#include "taper/partition/partitioner.h"
#include "taper/passes/general.h"
#include "taper/support/error_context.h"

namespace taper::compiler {
namespace {

using ir::Node;
using partition::Judge;
using partition::Refusal;

class Lowerer {
 public:
  Lowerer(const ir::Method& method, const Target& target, PassRunner& runner, Report& report)
      : lowered_{method}, graph_(*method.graph), target_(target), runner_(runner), report_(report) {}

  emit::LoweredMethod run(const SkipList& skipped, const Options& options) {
    if (target_.backends.empty()) {
      decompose([](const Node&) { return Refusal("there is no back end"); }, true);
      walk(graph_, [&](const Node& node) {
        if (const Refusal reason = skipped.judge(node)) report_fallback(node, *reason);
      });
    }
    for (const auto& backend : target_.backends) {
      // The user's choices are about the target's own back end.
      const bool is_own = backend == target_.backends.front();
      const Judge judge = [&](const Node& node) {
        const Refusal reason = is_own ? skipped.judge(node) : std::nullopt;
        return reason ? reason : try_lowering(*backend, node);
      };
      // A skipped node is refused whole, and taking it apart would not change that.
      const Judge needs_parts = [&](const Node& node) {
        return is_own && skipped.judge(node) && !missing_kernel(target_, node) ? std::nullopt : judge(node);
      };
      decompose(needs_parts, backend == target_.backends.back());
      const partition::Partitioning result = partition::make_partitions(
          graph_, judge,
          {is_own ? static_cast<size_t>(options.min_acc_module_size) : 1, std::ssize(lowered_.delegates)});
      for (const auto& [node, reason] : result.fallbacks) {
        if (is_own) report_fallback(*node, reason);
      }
      link(*backend, result.calls.size());
    }
    ir::verify(graph_);
    runner_.after_stage("partition", graph_);
    require_kernels(target_, graph_);
    return std::move(lowered_);
  }

 private:
  void decompose(const Judge& judge, bool is_last_chance) {
    std::vector<passes::Pass> passes = passes::cleanup_passes();
    passes.insert(passes.begin(), partition::decompose_refused(judge, [&](const Node& node) {
                    return !is_last_chance || !missing_kernel(target_, node);
                  }));
    runner_.run(std::move(passes), graph_);
  }

  /// Compiles the `count` newest partitions.
  void link(const partition::Backend& backend, size_t count) {
    std::vector<int64_t> indices(count);
    std::iota(indices.begin(), indices.end(), lowered_.delegates.size());
    const partition::OutputMaps fresh = partition::remove_duplicate_outputs(graph_, indices, runner_.context());
    lowered_.delegates.resize(lowered_.delegates.size() + count);
    walk(graph_, [&](const Node& node) {
      const auto call = node.as(ops::call_partition);
      if (!call || !fresh.contains(call->index)) return;
      within(fmt::format("partition {} of {}", call->index, backend.name()), [&] {
        const std::unique_ptr<partition::Lowering> lowering = backend.start();
        for (const Node& inner : *call->body) lowering->add(inner);
        lowered_.delegates[call->index] = lowering->finish(*call->body);
      });
      report_.partitions.push_back(
          {lowered_.method.name, std::string(backend.name()), {}, call->inputs.size(), node.results().size()});
      for (const ir::SourceNode* source : node.covers()) report_.partitions.back().nodes.push_back(source->name);
    });
  }

  void report_fallback(const Node& node, const std::string& reason) {
    for (const ir::SourceNode* source : node.covers()) {
      if (reported_.insert(source).second)
        report_.fallbacks.push_back({lowered_.method.name, source->name, source->op, reason, location_of(*source)});
    }
  }

  emit::LoweredMethod lowered_;
  ir::Graph& graph_;
  const Target& target_;
  PassRunner& runner_;
  Report& report_;
  std::unordered_set<const ir::SourceNode*> reported_;
};

}  // namespace

emit::LoweredMethod lower(const ir::Method& method, const Target& target, const SkipList& skipped,
                          const Options& options, PassRunner& runner, Report& report) {
  return Lowerer(method, target, runner, report).run(skipped, options);
}

}  // namespace taper::compiler
