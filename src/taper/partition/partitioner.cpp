#include "taper/partition/partitioner.h"

#include <algorithm>
#include <unordered_map>

#include "taper/ops/core/control.h"
#include "taper/partition/clusters.h"
#include "taper/partition/outline.h"

namespace taper::partition {
namespace {

using ir::Node;
using ir::Value;
using Nodes = std::vector<const Node*>;

class Partitioner {
 public:
  Partitioner(const Judge& judge, const PartitionOptions& options) : judge_(judge), options_(options) {}

  void run(ir::Graph& graph) {
    separate_dequantize_nodes(graph);
    const std::vector<Nodes> stages = schedule(graph);
    for (const Nodes& stage : stages) {
      for (const Node* node : stage) graph.move(*node, graph.exit());
    }
    for (size_t stage = 0; stage < stages.size(); ++stage) {
      if (is_delegated(stage)) {
        delegate(graph, stages[stage]);
      } else {
        for (const Node* node : stages[stage]) run_inside(*node);
      }
    }
  }

  Partitioning result;

 private:
  static bool is_delegated(size_t stage) { return stage % 2 == 1; }

  /// Stages alternate between the host and the back end, and each cluster takes the first stage of its kind in which
  /// its operands are ready. No stage needs a later one, so there is no cycle. Each new partition is forced by a path
  /// that leaves the one before, so there cannot be fewer.
  std::vector<Nodes> schedule(const ir::Graph& graph) {
    std::vector<Nodes> stages;
    std::unordered_map<const Node*, size_t> stage_of;
    for (const Cluster& cluster : find_clusters(graph)) {
      size_t stage = 0;
      for (const Node* node : cluster) {
        for (const Value operand : node->operands()) {
          if (const auto found = stage_of.find(operand.producer()); found != stage_of.end())
            stage = std::max(stage, found->second);
        }
      }
      if (is_delegated(stage) != accept(cluster)) ++stage;
      stages.resize(std::max(stages.size(), stage + 1));
      stages[stage].insert(stages[stage].end(), cluster.begin(), cluster.end());
      stage_of[cluster.back()] = stage;
    }
    return stages;
  }

  bool accept(const Cluster& cluster) {
    for (const Node* refused : cluster) {
      if (refused->is(ops::call_partition)) return false;
      const Refusal reason = judge_(*refused);
      if (!reason) continue;
      const std::string shared_reason =
          fmt::format("it is quantized together with {}: {}", refused->op().name(), *reason);
      for (const Node* node : cluster) result.fallbacks.push_back({node, node == refused ? *reason : shared_reason});
      return false;
    }
    return true;
  }

  void delegate(ir::Graph& graph, const Nodes& nodes) {
    if (nodes.size() >= options_.min_nodes) {
      result.calls.push_back(&outline(graph, nodes, options_.first_index + std::ssize(result.calls)));
      return;
    }
    const std::string reason = fmt::format("its partition has {}, and --min-acc-module-size is {}",
                                           counted(nodes.size(), "node"), options_.min_nodes);
    for (const Node* node : nodes) result.fallbacks.push_back({node, reason});
  }

  void run_inside(const Node& node) {
    if (node.is(ops::call_partition)) return;
    for (const ir::Subgraph& body : node.subgraphs()) run(*body);
  }

  const Judge& judge_;
  const PartitionOptions& options_;
};

}  // namespace

Partitioning make_partitions(ir::Graph& graph, const Judge& judge, const PartitionOptions& options) {
  Partitioner partitioner(judge, options);
  partitioner.run(graph);
  return std::move(partitioner.result);
}

}  // namespace taper::partition
