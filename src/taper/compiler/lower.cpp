#include "taper/compiler/lower.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "taper/compiler/runtime_kernels.h"
#include "taper/ir/verify.h"
#include "taper/ir/walk.h"
#include "taper/ops/core/control.h"
#include "taper/partition/decompose.h"
#include "taper/partition/duplicate_outputs.h"
#include "taper/partition/narrowing.h"
#include "taper/partition/outline.h"
#include "taper/partition/partitioner.h"
#include "taper/passes/general.h"
#include "taper/support/error_context.h"

namespace taper::compiler {
namespace {

using ir::Node;
using partition::Judge;
using partition::Refusal;
/// By node id.
using Reasons = std::unordered_map<uint32_t, std::string>;

constexpr int max_rounds = 100;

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
      delegate_to(*backend, is_own ? &skipped : nullptr, is_own ? static_cast<size_t>(options.min_acc_module_size) : 1);
    }
    // A node that was kept whole for the back end may stay behind after all, with its cluster or its small partition.
    if (lacks_kernels(target_, graph_))
      decompose([&](const Node& node) { return missing_kernel(target_, node); }, true);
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

  /// Partitions and compiles, again and again while a vendor's tool refuses nodes. Only the own back end has `skipped`.
  void delegate_to(const partition::Backend& backend, const SkipList* skipped, size_t min_nodes) {
    const auto skips = [&](const Node& node) { return skipped != nullptr ? skipped->judge(node) : std::nullopt; };
    Reasons refused;
    const Judge judge = [&](const Node& node) {
      if (const auto found = refused.find(node.id()); found != refused.end()) return Refusal(found->second);
      const Refusal reason = skips(node);
      return reason ? reason : try_lowering(backend, node);
    };
    // A skipped node is refused whole, and taking it apart would not change that.
    const Judge needs_parts = [&](const Node& node) {
      const bool runs_whole = !missing_kernel(target_, node);
      const Refusal reason = skips(node) && runs_whole ? std::nullopt : judge(node);
      if (reason && !runs_whole && skipped != nullptr) {
        for (const ir::SourceNode* source : node.covers()) whole_reasons_.try_emplace(source, *reason);
      }
      return reason;
    };
    backend.admit(graph_);
    const int64_t first = std::ssize(lowered_.delegates);
    for (int round = 1;; ++round) {
      decompose(needs_parts, &backend == target_.backends.back().get());
      const partition::Partitioning result = partition::make_partitions(graph_, judge, {min_nodes, first});
      const std::vector<partition::Culprit> culprits = link(backend, result.calls.size());
      if (culprits.empty()) {
        for (const Node* call : result.calls) {
          partly_delegated_.insert(call->covers().begin(), call->covers().end());
        }
        for (const auto& [node, reason] : result.fallbacks) {
          if (skipped != nullptr) report_fallback(*node, reason);
        }
        break;
      }
      require(round < max_rounds, "{} still refuses nodes after {} rounds of leaving some out: {}", backend.name(),
              round, culprits.front().reason);
      for (const auto& [id, reason] : culprits) refused[id] = reason;
      partition::dissolve_partitions(graph_, first);
      lowered_.delegates.resize(first);
    }
    backend.review(std::span(lowered_.delegates).subspan(first));
    report_partitions(backend, first);
  }

  /// Compiles the `count` newest partitions, or gives the nodes that prevent it.
  std::vector<partition::Culprit> link(const partition::Backend& backend, size_t count) {
    std::vector<int64_t> indices(count);
    std::iota(indices.begin(), indices.end(), lowered_.delegates.size());
    const partition::OutputMaps fresh = partition::remove_duplicate_outputs(graph_, indices, runner_.context());
    lowered_.delegates.resize(lowered_.delegates.size() + count);
    std::vector<partition::Culprit> culprits;
    walk(graph_, [&](const Node& node) {
      const auto call = node.as(ops::call_partition);
      if (!call || !fresh.contains(call->index)) return;
      within(fmt::format("partition {} of {}", call->index, backend.name()), [&] {
        try {
          lowered_.delegates[call->index] = partition::compile_partition(backend, *call->body);
        } catch (const partition::NodesRefused& refusal) {
          std::ranges::move(partition::find_culprits(backend, *call->body, refusal), std::back_inserter(culprits));
        }
      });
    });
    return culprits;
  }

  void report_partitions(const partition::Backend& backend, int64_t first) {
    partition::OutputMaps replacements = partition::replacement_maps(graph_);
    walk(graph_, [&](const Node& node) {
      const auto call = node.as(ops::call_partition);
      if (!call || call->index < first) return;
      const partition::DelegateBlob& blob = lowered_.delegates[call->index];
      Report::Partition& entry = report_.partitions.emplace_back(Report::Partition{
          lowered_.method.name, std::string(backend.name()), {}, call->inputs.size(), node.results().size()});
      for (const ir::SourceNode* source : node.covers()) entry.nodes.push_back(source->name);
      entry.figures = blob.figures;
      entry.replacement_map = std::move(replacements[call->index]);
      for (const std::string& note : blob.notes) {
        if (std::ranges::count(report_.notes, note) == 0) report_.notes.push_back(note);
      }
    });
  }

  void report_fallback(const Node& node, const std::string& reason) {
    for (const ir::SourceNode* source : node.covers()) {
      if (!reported_.insert(source).second) continue;
      std::string text = reason;
      if (const auto whole = whole_reasons_.find(source); whole != whole_reasons_.end() && whole->second != reason)
        text = partly_delegated_.contains(source) ? fmt::format("{}; for a part of it, {}", whole->second, reason)
                                                  : whole->second;
      report_.fallbacks.push_back({lowered_.method.name, source->name, source->op, text, location_of(*source)});
    }
  }

  emit::LoweredMethod lowered_;
  ir::Graph& graph_;
  const Target& target_;
  PassRunner& runner_;
  Report& report_;
  std::unordered_set<const ir::SourceNode*> reported_, partly_delegated_;
  /// Why a node was refused before it had to be taken apart. If no part is delegated, that says more than theirs.
  std::unordered_map<const ir::SourceNode*, std::string> whole_reasons_;
};

}  // namespace

emit::LoweredMethod lower(const ir::Method& method, const Target& target, const SkipList& skipped,
                          const Options& options, PassRunner& runner, Report& report) {
  return Lowerer(method, target, runner, report).run(skipped, options);
}

}  // namespace taper::compiler
