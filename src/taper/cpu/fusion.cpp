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
        extend(source, {id});
      } else if (const ValueId quantized = quantized_before_clamp(id); quantized != no_value) {
        const ValueId clamp = first_input(id);
        groups_[first_input(clamp)] = groups_[clamp] = {};
        extend(quantized, {first_input(clamp), clamp, id});
      } else {
        groups_[id].chain.head = id;
        absorb_producer(id);
      }
    }
    std::erase_if(groups_, [](const Group& group) { return group.chain.head == no_value; });
    return std::move(groups_);
  }

 private:
  ValueId first_input(ValueId id) const { return nodes_[id].inputs[0]; }

  void extend(ValueId source, std::initializer_list<ValueId> nodes) {
    Group& group = groups_[std::rbegin(nodes)[0]] = std::exchange(groups_[source], {});
    group.chain.tail.insert(group.chain.tail.end(), nodes);
  }

  /// The input whose chain an elementwise node joins. The latest is the likeliest to be in cache.
  ValueId chain_to_extend(ValueId id) const {
    if (!is<Unary, Binary, Quantize>(nodes_[id]) || (is<Quantize>(nodes_[id]) && size_of(types_[id].dtype) > 1))
      return no_value;
    if (quantized_before_clamp(id) != no_value) return no_value;
    ValueId best = no_value;
    for (ValueId input : nodes_[id].inputs) {
      const Chain& chain = groups_[input].chain;
      const bool fits = uses_[input] == 1 && types_[input].shape == types_[id].shape && chain.tail.size() < max_tail &&
                        is<Conv, Linear, MatMul, Unary, Binary>(nodes_[chain.head]);
      if (fits && (best == no_value || input > best)) best = input;
    }
    return best;
  }

  /// If `id` only undoes the Quantize that ends a chain, and is the only user of that and has one itself: that
  /// Quantize.
  ValueId undone_by(ValueId id) const {
    const auto* inverse = std::get_if<Dequantize>(&nodes_[id].op);
    if (inverse == nullptr || nodes_[id].inputs.size() > 1 || inverse->packing != Dequantize::Packing::none)
      return no_value;
    const ValueId source = first_input(id);
    const auto* quantize = std::get_if<Quantize>(&nodes_[source].op);
    const bool undone =
        quantize != nullptr && quantize->scale == inverse->scale && quantize->zero_point == inverse->zero_point;
    return undone && uses_[id] == 1 && uses_[source] == 1 && !groups_[source].chain.tail.empty() ? source : no_value;
  }

  /// Quantizers that do not know an activation put it between two equal quantizations. Gives the first of those.
  ValueId quantized_before_clamp(ValueId id) const {
    const auto* second = std::get_if<Quantize>(&nodes_[id].op);
    if (second == nullptr || uses_[first_input(id)] != 1 || !is_clamp(nodes_[first_input(id)])) return no_value;
    const ValueId first = undone_by(first_input(first_input(id)));
    return first != no_value && std::get<Quantize>(nodes_[first].op) == *second ? first : no_value;
  }

  const Shape& weight_of(ValueId conv) const { return types_[nodes_[conv].inputs[1]].shape; }

  void absorb_producer(ValueId id) {
    const auto* conv = std::get_if<Conv>(&nodes_[id].op);
    if (conv == nullptr || !is_depthwise(*conv, weight_of(id))) return;
    const ValueId input = first_input(id);
    const bool quantized = undone_by(input) != no_value;
    const ValueId source = quantized ? undone_by(input) : input;
    if (uses_[source] != 1 || types_[source].shape.numel() == 0 || groups_[source].producer.head != no_value) return;
    const Chain& chain = groups_[source].chain;
    const auto* producer = std::get_if<Conv>(&nodes_[chain.head].op);
    if (producer == nullptr || producer->groups != 1) return;
    if (!quantized && suits_winograd(*producer, weight_of(chain.head), types_[source].shape)) return;
    if (std::any_of(chain.tail.begin(), chain.tail.end(), [this](ValueId node) { return is<Binary>(nodes_[node]); }))
      return;
    groups_[id].producer = std::exchange(groups_[source], {}).chain;
    groups_[input] = {};
  }

  std::span<const Node> nodes_;
  std::span<const Type> types_;
  std::vector<uint32_t> uses_;
  /// Each group is kept at the index of its result, which is also when it runs.
  std::vector<Group> groups_;
};

}  // namespace

bool is_clamp(const Node& node) {
  const auto* unary = std::get_if<Unary>(&node.op);
  return unary != nullptr && unary->kind == UnaryKind::clamp && unary->a <= unary->b;
}

bool is_depthwise(const Conv& conv, const Shape& weight) { return weight[1] == 1 && weight[0] == conv.groups; }

bool suits_winograd(const Conv& conv, const Shape& weight, const Shape& result) {
  constexpr Pair ones{1, 1};
  if (conv.groups != 1 || weight[2] != 3 || weight[3] != 3) return false;
  if (conv.sliding.stride != ones || conv.sliding.dilation != ones) return false;
  // With few channels the transforms of the image outweigh the saving, and with few pixels those of the weights.
  return weight[0] >= 16 && weight[1] >= 16 && result[2] >= 3 && result[3] >= 3 && result[2] * result[3] >= 36;
}

std::vector<Group> fuse(const Graph& graph, std::span<const Type> types) { return Fuser(graph, types).run(); }

std::vector<Group> one_by_one(const Graph& graph) {
  const std::vector<uint32_t> uses = count_uses(graph);
  std::vector<Group> groups;
  for (ValueId id = 0; id < uses.size(); ++id) {
    if (uses[id] > 0) groups.push_back({.chain = {.head = id}});
  }
  return groups;
}

}  // namespace taper::cpu
