#include "taper/partition/narrowing.h"

#include <algorithm>

#include "taper/partition/clusters.h"
#include "taper/partition/outline.h"

namespace taper::partition {
namespace {

using Clusters = std::span<const Cluster>;

class Narrower {
 public:
  Narrower(const Backend& backend, const ir::Graph& partition) : backend_(backend), partition_(partition) {}

  /// `clusters` are consecutive, and were refused together.
  void narrow(Clusters clusters, const NodesRefused& refusal) {
    const size_t known = culprits.size();
    for (const Cluster& cluster : clusters) {
      const auto is_named = [&](const ir::Node* node) { return std::ranges::count(refusal.node_ids, node->id()) > 0; };
      if (clusters.size() == 1 || std::ranges::any_of(cluster, is_named)) blame(cluster, refusal.what());
    }
    if (culprits.size() > known) return;
    for (const Clusters half : {clusters.first(clusters.size() / 2), clusters.subspan(clusters.size() / 2)}) {
      if (const std::optional<NodesRefused> again = attempt(half)) narrow(half, *again);
    }
    if (culprits.size() == known) blame_combination(clusters, refusal.what());
  }

  std::vector<Culprit> culprits;

 private:
  /// Each half compiles alone, so the fault is in how they meet. The shortest start that fails ends there.
  void blame_combination(Clusters clusters, std::string reason) {
    size_t good = clusters.size() / 2, bad = clusters.size();
    while (bad - good > 1) {
      const size_t middle = (good + bad) / 2;
      const std::optional<NodesRefused> refusal = attempt(clusters.first(middle));
      if (refusal) reason = refusal->what();
      (refusal ? bad : good) = middle;
    }
    blame(clusters[bad - 1], "together with the nodes before it, " + reason);
  }

  std::optional<NodesRefused> attempt(Clusters clusters) const {
    std::vector<const ir::Node*> nodes;
    for (const Cluster& cluster : clusters) nodes.insert(nodes.end(), cluster.begin(), cluster.end());
    try {
      compile_partition(backend_, *extract(partition_, nodes).body);
      return std::nullopt;
    } catch (const NodesRefused& refusal) {
      return refusal;
    }
  }

  void blame(const Cluster& cluster, const std::string& reason) {
    for (const ir::Node* node : cluster) culprits.push_back({node->id(), reason});
  }

  const Backend& backend_;
  const ir::Graph& partition_;
};

}  // namespace

DelegateBlob compile_partition(const Backend& backend, const ir::Graph& partition) {
  const std::unique_ptr<Lowering> lowering = backend.start();
  for (const ir::Node& node : partition) lowering->add(node);
  return lowering->finish(partition);
}

std::vector<Culprit> find_culprits(const Backend& backend, const ir::Graph& partition, const NodesRefused& refusal) {
  Narrower narrower(backend, partition);
  narrower.narrow(find_clusters(partition), refusal);
  return std::move(narrower.culprits);
}

}  // namespace taper::partition
