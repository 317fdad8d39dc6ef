#include "taper/cpu/fusion.h"

#include <algorithm>

namespace taper::cpu {
namespace {

template <class... Ops>
bool is(const Node& node) {
  return (std::holds_alternative<Ops>(node.op) || ...);
}

/// Counts only the uses by outputs and by nodes that outputs need.
std::vector<uint32_t> count_uses(const Graph& graph) {
  std::vector<uint32_t> uses(graph.nodes.size());
  for (ValueId output : graph.outputs) ++uses[output];
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (uses[id] == 0) continue;
    for (ValueId input : graph.nodes[id].inputs) {
      if (input != no_value) ++uses[input];
    }
  }
  return uses;
}

class Fuser {
 public:
  Fuser(const Graph& graph, std::span<const Type> types)
      : nodes_(graph.nodes), types_(types), uses_(count_uses(graph)), groups_(nodes_.size()) {}

  std::vector<Group> run() && {
    for (ValueId id = 0; id < nodes_.size(); ++id) {
      if (uses_[id] == 0) continue;
      if (const ValueId source = chain_to_extend(id); source != no_value) {
        groups_[id] = std::exchange(groups_[source], {});
        groups_[id].chain.tail.push_back(id);
        continue;
      }
      groups_[id].chain.head = id;
      if (can_absorb_producer(id)) groups_[id].producer = std::exchange(groups_[nodes_[id].inputs[0]], {}).chain;
    }
    std::erase_if(groups_, [](const Group& group) { return group.chain.head == no_value; });
    return std::move(groups_);
  }

 private:
  /// The input whose chain an elementwise node joins. The latest is the likeliest to be in cache.
  ValueId chain_to_extend(ValueId id) const {
    if (!is<Unary, Binary>(nodes_[id])) return no_value;
    ValueId best = no_value;
    for (ValueId input : nodes_[id].inputs) {
      const Chain& chain = groups_[input].chain;
      const bool fits = uses_[input] == 1 && types_[input].shape == types_[id].shape && chain.tail.size() < max_tail &&
                        is<Conv, Linear, MatMul, Unary, Binary>(nodes_[chain.head]);
      if (fits && (best == no_value || input > best)) best = input;
    }
    return best;
  }

  const Shape& weight_of(ValueId conv) const { return types_[nodes_[conv].inputs[1]].shape; }

  bool can_absorb_producer(ValueId id) const {
    const auto* conv = std::get_if<Conv>(&nodes_[id].op);
    if (conv == nullptr || !is_depthwise(*conv, weight_of(id))) return false;
    const ValueId input = nodes_[id].inputs[0];
    if (uses_[input] != 1 || types_[input].shape.numel() == 0) return false;
    const Chain& chain = groups_[input].chain;
    const auto* producer = std::get_if<Conv>(&nodes_[chain.head].op);
    return producer != nullptr && producer->groups == 1 && groups_[input].producer.head == no_value &&
           !suits_winograd(*producer, weight_of(chain.head), types_[input].shape) &&
           std::all_of(chain.tail.begin(), chain.tail.end(), [this](ValueId node) { return is<Unary>(nodes_[node]); });
  }

  std::span<const Node> nodes_;
  std::span<const Type> types_;
  std::vector<uint32_t> uses_;
  /// Each group is kept at the index of its result, which is also when it runs.
  std::vector<Group> groups_;
};

}  // namespace

bool is_depthwise(const Conv& conv, const Shape& weight) { return weight[1] == 1 && weight[0] == conv.groups; }

bool suits_winograd(const Conv& conv, const Shape& weight, const Shape& result) {
  constexpr Pair ones{1, 1};
  if (conv.groups != 1 || weight[2] != 3 || weight[3] != 3) return false;
  if (conv.sliding.stride != ones || conv.sliding.dilation != ones) return false;
  // With few channels the transforms of the image outweigh the saving, and with few pixels those of the weights.
  return weight[0] >= 16 && weight[1] >= 16 && result[2] >= 3 && result[3] >= 3 && result[2] * result[3] >= 36;
}

std::vector<Group> fuse(const Graph& graph, std::span<const Type> types) { return Fuser(graph, types).run(); }

}  // namespace taper::cpu
