#include "taper/cpu/lower.h"

#include "taper/cpu/fusion.h"
#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// These have their views from the start, and no steps.
template <class T>
constexpr bool is_leaf = std::is_same_v<T, Input> || std::is_same_v<T, Weight> || std::is_same_v<T, Scalar>;

class Lowering {
 public:
  Lowering(const Graph& graph, const Signature& signature, std::span<const Type> types, Planner& planner)
      : nodes_(graph.nodes),
        signature_(signature),
        types_(types),
        planner_(planner),
        views_(nodes_.size()),
        is_output_(nodes_.size()) {
    for (ValueId output : graph.outputs) is_output_[output] = true;
    size_t inputs = 0;
    for (ValueId id = 0; id < nodes_.size(); ++id) {
      const Op& op = nodes_[id].op;
      if (std::holds_alternative<Input>(op)) views_[id] = planner_.argument(inputs++, types_[id]);
      if (const auto* weight = std::get_if<Weight>(&op))
        views_[id] = planner_.constant(weight->bytes.data(), types_[id]);
      if (const auto* scalar = std::get_if<Scalar>(&op)) views_[id] = planner_.constant(&scalar->value, types_[id]);
    }
  }

  void add(const Group& group) {
    const ValueId result = group.chain.result();
    if (views_[result]) return;
    Stage& stage = planner_.begin_stage();
    const Type& type = types_[result];
    views_[result] = type.shape.numel() == 0 ? planner_.allocate(type.shape, row_major(type.shape.rank()), type.dtype)
                                             : compute(group);
    stage.result = views_[result];
    stage.value_debug_id = nodes_[result].value_debug_id;
    for (const Chain* chain : {&group.producer, &group.chain}) {
      if (chain->head != no_value) note_debug_id(chain->head, stage);
      for (ValueId id : chain->tail) note_debug_id(id, stage);
    }
  }

  void add_output(ValueId output, size_t argument) {
    if (planner_.move_to_argument(views_[output], argument)) return;
    note_debug_id(output, planner_.begin_stage());
    copy(planner_, planner_.use(views_[output]), planner_.argument(argument, types_[output]));
  }

 private:
  void note_debug_id(ValueId id, Stage& stage) const {
    if (nodes_[id].debug_id != no_debug_id) stage.debug_ids.push_back(nodes_[id].debug_id);
  }

  View compute(const Group& group) {
    const Job job = job_for(group.chain);
    const Op& op = nodes_[group.chain.head].op;
    if (group.producer.head != no_value) {
      const Conv& producer = std::get<Conv>(nodes_[group.producer.head].op);
      return lower_depthwise_after(producer, job_for(group.producer), std::get<Conv>(op), job);
    }
    return std::visit(
        [&]<class Head>(const Head& head) {
          if constexpr (is_leaf<Head>) {
            return View();
          } else {
            return lower(head, job);
          }
        },
        op);
  }

  Job job_for(const Chain& chain) {
    Job job{planner_, signature_, types_[chain.head].shape, is_output_[chain.result()]};
    for (ValueId input : nodes_[chain.head].inputs)
      job.inputs.push_back(input == no_value ? View() : planner_.use(views_[input]));
    ValueId previous = chain.head;
    for (ValueId id : chain.tail) {
      const Node& node = nodes_[id];
      if (const auto* unary = std::get_if<Unary>(&node.op)) {
        job.tail.push_back({{*unary}});
      } else {
        const bool other_first = node.inputs[0] != previous;
        job.tail.push_back(
            {{std::get<Binary>(node.op), other_first}, planner_.use(views_[node.inputs[other_first ? 0 : 1]])});
      }
      previous = id;
    }
    return job;
  }

  std::span<const Node> nodes_;
  const Signature& signature_;
  std::span<const Type> types_;
  Planner& planner_;
  std::vector<View> views_;
  std::vector<bool> is_output_;
};

}  // namespace

Result<Plan> make_plan(const Graph& graph, const Signature& signature, Resources& resources, PackedWeights& packed,
                       const runtime::NamedData& named_data) {
  TAPER_ASSIGN(const std::vector<Type> types, infer_types(graph, signature));
  Planner planner(resources, packed);
  Lowering lowering(graph, signature, types, planner);
  for (const Group& group : fuse(graph, types)) lowering.add(group);
  std::vector<Type> outputs;
  for (ValueId output : graph.outputs) {
    lowering.add_output(output, signature.inputs.size() + signature.sizes.size() + outputs.size());
    outputs.push_back(types[output]);
  }
  return std::move(planner).finish(std::move(outputs), named_data);
}

}  // namespace taper::cpu
