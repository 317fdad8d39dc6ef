#include "taper/cpu/lower.h"

#include <algorithm>

#include "taper/cpu/fusion.h"
#include "taper/cpu/steps/conv.h"
#include "taper/cpu/steps/copy.h"

namespace taper::cpu {
namespace {

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

class Lowering {
 public:
  Lowering(const Graph& graph, const Signature& signature, std::span<const Type> types, Planner& planner)
      : nodes_(graph.nodes),
        signature_(signature),
        types_(types),
        planner_(planner),
        values_(nodes_.size()),
        decoded_(nodes_.size()),
        is_output_(nodes_.size()) {
    for (ValueId output : graph.outputs) is_output_[output] = true;
    size_t inputs = 0;
    for (ValueId id = 0; id < nodes_.size(); ++id) {
      const Op& op = nodes_[id].op;
      if (std::holds_alternative<Input>(op)) values_[id] = planner_.argument(inputs++, types_[id]);
      if (const auto* weight = std::get_if<Weight>(&op))
        values_[id] = planner_.constant(weight->bytes.data(), types_[id]);
      if (const auto* scalar = std::get_if<Scalar>(&op)) values_[id] = planner_.scalar(scalar->value);
    }
  }

  void add(const Group& group) {
    const ValueId result = group.chain.result();
    if (values_[result]) return;
    const bool fused = can_fuse_producer(group);
    if (!fused && group.producer.head != no_value) {
      add({group.producer});
      if (const ValueId link = nodes_[group.chain.head].inputs[0]; !values_[link]) add({{link}});
    }

    Stage& stage = planner_.begin_stage();
    const Type& type = types_[result];
    if (type.shape.numel() == 0) {
      values_[result] = planner_.allocate(type.shape, row_major(type.shape.rank()), type.dtype);
    } else {
      values_[result] = fused ? compute_with_producer(group) : compute(group.chain);
    }
    stage.result = values_[result];
    if (values_[result].is_plain()) stage.value_debug_id = nodes_[result].value_debug_id;
    if (fused) note_debug_ids(group.producer, stage);
    note_debug_ids(group.chain, stage);
  }

  void add_output(ValueId output, size_t argument) {
    note_debug_ids({output}, planner_.begin_stage());
    const View view = plain(output);
    if (!planner_.move_to_argument(view, argument)) copy(planner_, view, planner_.argument(argument, types_[output]));
  }

 private:
  void note_debug_ids(const Chain& chain, Stage& stage) const {
    const auto note = [&](ValueId id) {
      const uint32_t debug_id = nodes_[id].debug_id;
      if (debug_id != no_debug_id && (stage.debug_ids.empty() || stage.debug_ids.back() != debug_id))
        stage.debug_ids.push_back(debug_id);
    };
    note(chain.head);
    std::for_each(chain.tail.begin(), chain.tail.end(), note);
  }

  /// A value in the form that it has.
  const Encoded& stored(ValueId id) {
    const Encoded& value = values_[id];
    for (const View* view : {static_cast<const View*>(&value), &value.scales, &value.zero_points}) planner_.use(*view);
    return value;
  }

  View plain(ValueId id) {
    if (id == no_value) return {};
    if (values_[id].is_plain()) return stored(id);
    if (!decoded_[id]) decoded_[id] = decoded(planner_, stored(id));
    return planner_.use(decoded_[id]);
  }

  Encoded bytes_or_plain(ValueId id) { return values_[id].is_bytes() ? stored(id) : Encoded(plain(id)); }

  /// With none of its inputs yet.
  Job job_for(const Chain& chain, bool takes_bytes = false) {
    Job job{planner_, signature_, types_[chain.head].shape, is_output_[chain.result()]};
    ValueId previous = chain.head;
    for (ValueId id : chain.tail) {
      const Node& node = nodes_[id];
      const auto* unary = std::get_if<Unary>(&node.op);
      if (job.quantize) {
        if (unary != nullptr) narrow(*job.quantize, *unary);
      } else if (const auto* quantize = std::get_if<Quantize>(&node.op)) {
        job.quantize = *quantize;
        if (previous != chain.head && is_clamp(nodes_[previous])) {
          narrow(*job.quantize, std::get<Unary>(nodes_[previous].op));
          job.tail.pop_back();
        }
      } else if (unary != nullptr) {
        job.tail.push_back({{*unary}});
      } else {
        const bool other_first = node.inputs[0] != previous;
        const ValueId other = node.inputs[other_first ? 0 : 1];
        job.tail.push_back(
            {{std::get<Binary>(node.op), other_first}, takes_bytes ? bytes_or_plain(other) : Encoded(plain(other))});
      }
      previous = id;
    }
    return job;
  }

  /// A clamp before a quantization, or between two equal ones, only narrows its range.
  static void narrow(Quantize& quantize, const Unary& clamp) {
    const int64_t high = level_of(quantize, clamp.b);
    quantize.min = std::min(level_of(quantize, clamp.a), high);
    quantize.max = high;
  }

  /// The first `encoded` inputs stay as they are stored.
  Job job_with_inputs(const Chain& chain, size_t encoded = 0) {
    Job job = job_for(chain);
    for (ValueId input : nodes_[chain.head].inputs)
      job.inputs.push_back(job.inputs.size() < encoded ? stored(input) : Encoded(plain(input)));
    return job;
  }

  const Encoded& input_of(ValueId node, size_t index) const { return values_[nodes_[node].inputs[index]]; }

  /// Applies a chain's Quantize, unless its head has.
  View finished(const Job& job, const View& result) {
    return job.quantize && result.dtype == DType::f32 ? quantized(planner_, *job.quantize, result) : result;
  }

  bool is_integer_conv(ValueId id) const {
    return input_of(id, 0).is_bytes() && has_integer_product(input_of(id, 0), input_of(id, 1));
  }

  /// The two convolutions run as one if both are float, or both integer.
  bool can_fuse_producer(const Group& group) const {
    if (group.producer.head == no_value) return false;
    const ValueId depthwise = group.chain.head;
    const bool linked_directly = nodes_[depthwise].inputs[0] == group.producer.result();
    const bool integer = is_integer_conv(group.producer.head);
    return linked_directly ? !integer : integer && has_integer_depthwise(input_of(depthwise, 1));
  }

  Encoded compute_with_producer(const Group& group) {
    const Node& depthwise = nodes_[group.chain.head];
    const size_t encoded = is_integer_conv(group.producer.head) ? 2 : 0;
    // The input is never stored, but its encoding matters.
    if (encoded > 0) values_[depthwise.inputs[0]].pending = std::get<Dequantize>(nodes_[depthwise.inputs[0]].op);
    const Job job = job_with_inputs(group.chain, encoded);
    return finished(job,
                    lower_depthwise_after(std::get<Conv>(nodes_[group.producer.head].op),
                                          job_with_inputs(group.producer, encoded), std::get<Conv>(depthwise.op), job));
  }

  Encoded compute(const Chain& chain) {
    return std::visit([&](const auto& op) { return this->compute(op, chain); }, nodes_[chain.head].op);
  }

  template <class T>
  Encoded compute(const T& op, const Chain& chain) {
    if constexpr (is_one_of<T, Input, Weight, Scalar>) {
      return values_[chain.head];
    } else if constexpr (is_one_of<T, Unary, Binary>) {
      Job job = job_for(chain, true);
      for (ValueId input : nodes_[chain.head].inputs) job.inputs.push_back(bytes_or_plain(input));
      return lower(op, job);
    } else {
      if (keeps_encoding(op, chain.head))
        return input_of(chain.head, 0).over(lower(op, job_with_inputs(chain, SIZE_MAX)));
      const Job job = job_with_inputs(chain, encoded_inputs(op, chain.head));
      return finished(job, lower(op, job));
    }
  }

  Encoded compute(const Quantize& op, const Chain& chain) {
    return quantized(planner_, op, bytes_or_plain(nodes_[chain.head].inputs[0]));
  }

  Encoded compute(const Dequantize& op, const Chain& chain) {
    const Job job = job_with_inputs(chain);
    Encoded result = job.inputs[0];
    result.pending = op;
    result.scales = job.optional_input(1);
    result.zero_points = job.optional_input(2);
    return result;
  }

  Encoded compute(const DynamicQuantize& op, const Chain& chain) {
    Encoded result = plain(nodes_[chain.head].inputs[0]);
    result.pending = op;
    return result;
  }

  /// Whether the operator only picks among bytes, which then mean what they did.
  template <class T>
  bool keeps_encoding(const T& op, ValueId id) const {
    const Encoded& first = input_of(id, 0);
    if constexpr (std::is_same_v<T, Reshape>) {
      const Shape& shape = types_[id].shape;
      if (first.is_channel_weights() && shape.rank() > 0 && 2 * shape.rank() <= max_graph_rank &&
          shape[0] == first.shape[0])
        return true;
    }
    if constexpr (std::is_same_v<T, Pool>) {
      if (op.kind != Reduction::max) return false;
    }
    const auto is_like_first = [&](ValueId input) {
      const Encoded& value = values_[input];
      return value.is_bytes() && value.dtype == first.dtype && value.dequantize()->scale == first.dequantize()->scale &&
             value.dequantize()->zero_point == first.dequantize()->zero_point;
    };
    return is_one_of<T, Reshape, Permute, Expand, Slice, Concat, Pool> &&
           std::all_of(nodes_[id].inputs.begin(), nodes_[id].inputs.end(), is_like_first);
  }

  /// How many leading inputs the operator has a kernel for as they are stored.
  size_t encoded_inputs(const auto& /*op*/, ValueId /*id*/) const { return 0; }

  size_t encoded_inputs(const Conv& op, ValueId id) const {
    const Encoded& weight = input_of(id, 1);
    return is_integer_conv(id) && (!is_depthwise(op, weight.shape) || has_integer_depthwise(weight)) ? 2 : 0;
  }

  size_t encoded_inputs(const Linear& /*op*/, ValueId id) const {
    const Encoded& x = input_of(id, 0);
    const Encoded& weight = input_of(id, 1);
    return has_integer_product(x, weight) || (weight.is_int4_weights() && x.dequantize() == nullptr) ? 2 : 0;
  }

  size_t encoded_inputs(const Embedding& /*op*/, ValueId id) const {
    const Encoded& table = input_of(id, 0);
    const bool scaled_by_row = !table.scales || (table.scales.rank() == 2 && table.scales.shape[0] == table.shape[0]);
    return table.dequantize() != nullptr && scaled_by_row ? 1 : 0;
  }

  std::span<const Node> nodes_;
  const Signature& signature_;
  std::span<const Type> types_;
  Planner& planner_;
  std::vector<Encoded> values_;
  /// The plain forms of encoded values, made when a user first needs them.
  std::vector<View> decoded_;
  std::vector<bool> is_output_;
};

}  // namespace

Result<Plan> make_plan(const Graph& graph, const Signature& signature, Resources& resources, PackedWeights& packed,
                       const runtime::NamedData& named_data, bool fuses) {
  TAPER_ASSIGN(const std::vector<Type> types, infer_types(graph, signature));
  Planner planner(resources, packed);
  Lowering lowering(graph, signature, types, planner);
  for (const Group& group : fuses ? fuse(graph, types) : one_by_one(graph)) lowering.add(group);
  std::vector<Type> outputs;
  for (ValueId output : graph.outputs) {
    lowering.add_output(output, signature.inputs.size() + signature.sizes.size() + outputs.size());
    outputs.push_back(types[output]);
  }
  return std::move(planner).finish(std::move(outputs), named_data);
}

}  // namespace taper::cpu
