#include "taper/partition/clusters.h"

#include <unordered_map>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/neighbours.h"

namespace taper::partition {
namespace {

using ir::Node;
using ir::Value;
using ops::is_dequantized;
using ops::only_user;

/// The node whose cluster this one joins, if any.
const Node* joined_user(const Node& node, bool is_quantized) {
  const Node* user = only_user(node);
  if (user == nullptr || ops::is_dequantize(node.op())) return user;
  if (!is_quantized || ops::is_quantize(node.op())) return nullptr;
  if (ops::is_quantize(user->op())) return user;
  const Node* after_activation = user->is(ops::relu) || user->is(ops::clamp) ? only_user(*user) : nullptr;
  return after_activation != nullptr && ops::is_quantize(after_activation->op()) ? user : nullptr;
}

}  // namespace

void separate_dequantize_nodes(ir::Graph& graph) {
  for (const Node *node = graph.exit().next(), *next = nullptr; node != &graph.exit(); node = next) {
    next = node->next();
    ir::Arguments arguments = node->arguments();
    std::vector<const Node*> copies;
    for (ir::Argument& argument : arguments) {
      for (Value& value : argument.values()) {
        if (!value || !is_dequantized(value) || only_user(*value.producer()) == node) continue;
        const Node& shared = *value.producer();
        copies.push_back(&graph.draft(shared.op(), shared.arguments(), {value.type()}));
        graph.add_covers(*copies.back(), shared.covers());
        graph.add_origins(copies.back()->result(), value.origins());
        value = copies.back()->result();
      }
    }
    if (copies.empty()) continue;
    copies.push_back(&graph.draft_copy(*node, std::move(arguments)));
    for (const Node* copy : copies) graph.insert(*copy, *node);
    for (size_t i = 0; i < node->results().size(); ++i) {
      graph.replace_uses(node->results()[i], copies.back()->results()[i]);
      graph.copy_identity(copies.back()->results()[i], node->results()[i]);
    }
    graph.erase(*node);
  }
}

std::vector<Cluster> find_clusters(const ir::Graph& graph) {
  std::vector<Cluster> clusters;
  // What has joined each node that the walk has not reached yet.
  std::unordered_map<const Node*, Cluster> waiting;
  for (const Node& node : graph) {
    Cluster cluster;
    if (auto joined = waiting.extract(&node)) cluster = std::move(joined.mapped());
    const Node* user = joined_user(node, !cluster.empty());
    cluster.push_back(&node);
    if (user == nullptr) {
      clusters.push_back(std::move(cluster));
    } else {
      waiting[user].insert(waiting[user].end(), cluster.begin(), cluster.end());
    }
  }
  return clusters;
}

}  // namespace taper::partition
