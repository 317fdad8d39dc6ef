#include "taper/backends/xnnpack/compile/fusion.h"

#include <algorithm>

namespace taper::backends::xnnpack {
namespace {

bool has_filter(Op op) {
  return op == Op::fully_connected || op == Op::convolution || op == Op::depthwise_convolution ||
         op == Op::transposed_convolution;
}

/// Whether a ratio of scales is in [2^low, 2^8), which XNNPACK's fixed-point multipliers cover.
bool in_range(double ratio, int low) { return ratio >= std::ldexp(1, low) && ratio < 255; }

class Fuser {
 public:
  explicit Fuser(Graph& graph) : graph_(graph) {}

  void run() {
    for (const auto step :
         {&Fuser::fuse_clamp, &Fuser::use_integers, &Fuser::keep_integer_filter, &Fuser::decode_constant}) {
      survey();
      for (Node& node : graph_.nodes) (this->*step)(node);
    }
    survey();
  }

 private:
  /// Drops the dead nodes, and finds each value's producer and number of uses.
  void survey() {
    uses_.assign(graph_.values.size(), 0);
    for (const Id output : graph_.outputs) ++uses_[output];
    const auto is_dead = [&](const Node& node) { return node.output == no_id || uses_[node.output] == 0; };
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      for (const Id input : node->inputs) {
        if (input != no_id && !is_dead(*node)) ++uses_[input];
      }
    }
    std::erase_if(graph_.nodes, is_dead);
    producers_.assign(graph_.values.size(), nullptr);
    for (Node& node : graph_.nodes) producers_[node.output] = &node;
  }

  const Encoding& encoding(Id id) const { return graph_.values[id].encoding; }

  /// The node that computes `node`'s operand, if nothing else needs that.
  Node* private_producer(const Node& node) const {
    return uses_[node.inputs.front()] == 1 ? producers_[node.inputs.front()] : nullptr;
  }

  void absorb(Node& producer, Node& user) {
    producer.output = std::exchange(user.output, no_id);
    producers_[producer.output] = &producer;
  }

  /// What `id` was converted from, or else itself.
  Id source_of(Id id) const {
    const Node* producer = producers_[id];
    return producer != nullptr && producer->op == Op::convert ? producer->inputs.front() : id;
  }

  void fuse_clamp(Node& clamp) {
    Node* producer = clamp.op == Op::clamp ? private_producer(clamp) : nullptr;
    if (producer == nullptr || !takes_bounds(producer->op)) return;
    const float low = std::clamp(producer->low, clamp.low, clamp.high);
    const float high = std::clamp(producer->high, clamp.low, clamp.high);
    producer->low = low;
    producer->high = high;
    absorb(*producer, clamp);
  }

  /// Whether it is a constant of symmetric int8, with one scale or one for each output channel.
  bool is_integer_filter(Op op, Id id) const {
    const Encoding& filter = encoding(id);
    const bool fits = filter.type == Datatype::qint8
                          ? filter.zero_point == 0
                          : filter.type == Datatype::qcint8 && filter.axis == (op == Op::depthwise_convolution ? 3 : 0);
    return fits && graph_.values[id].data;
  }

  /// The bias in units of the accumulator, unless it would not fit there beside the products.
  std::optional<Value> integer_bias(Id bias, float input_scale, const Value& filter) const {
    const HostTensor real = decoded(graph_.values[bias]);
    Value result{{filter.encoding.is_per_channel() ? Datatype::qcint32 : Datatype::qint32}, graph_.values[bias].dims};
    for (const float scale : filter.encoding.scales) result.encoding.scales.push_back(input_scale * scale);
    const int64_t largest_sum = shape_of(filter).numel() / real.numel() * 255 * 128;
    std::vector<double> integers;
    for (int64_t i = 0; i < real.numel(); ++i) {
      const float scale = result.encoding.scales[i % result.encoding.scales.size()];
      integers.push_back(std::nearbyint(real.at(i) / scale));
      if (!std::isnormal(scale) || !(std::abs(integers.back()) <= static_cast<double>(INT32_MAX - largest_sum)))
        return std::nullopt;
    }
    result.data = SharedBytes::of(HostTensor::from_values<double>(DType::i32, real.shape(), integers));
    return result;
  }

  bool adapt_filter(Op op, std::vector<Id>& inputs, float result_scale) {
    if (!is_integer_filter(op, inputs[1])) return false;
    const float input_scale = encoding(inputs[0]).scales[0];
    for (const float scale : encoding(inputs[1]).scales) {
      if (!in_range(input_scale * scale / result_scale, -32)) return false;
    }
    if (inputs[2] == no_id) return true;
    std::optional<Value> bias = integer_bias(inputs[2], input_scale, graph_.values[inputs[1]]);
    if (!bias) return false;
    inputs[2] = graph_.values.size();
    graph_.values.push_back(std::move(*bias));
    return true;
  }

  /// Whether XNNPACK has the operator for these operands and that result. It may replace a bias.
  bool adapt_to_integers(Op op, std::vector<Id>& inputs, const Encoding& result) {
    if (encoding(inputs[0]).type != Datatype::qint8) return false;
    if (has_filter(op)) return adapt_filter(op, inputs, result.scales[0]);
    const auto all = [&](auto holds) { return std::all_of(inputs.begin(), inputs.end(), holds); };
    if (!all([&](Id id) { return encoding(id).type == Datatype::qint8; })) return false;
    const auto ratio = [&](Id id) { return encoding(id).scales[0] / result.scales[0]; };
    switch (op) {
      case Op::add:
      case Op::subtract: return all([&](Id id) { return in_range(ratio(id), -10); });
      case Op::multiply: return in_range(ratio(inputs[0]) * encoding(inputs[1]).scales[0], -16);
      case Op::global_average_pooling: return in_range(ratio(inputs[0]), -8);
      case Op::clamp:
      case Op::max_pooling:
      case Op::pad:
      case Op::slice:
      case Op::concatenate2:
      case Op::concatenate3:
      case Op::concatenate4:
      case Op::concatenate5: return all([&](Id id) { return encoding(id) == result; });
      default: return false;
    }
  }

  void use_integers(Node& convert) {
    const Encoding result = encoding(convert.output);
    Node* node = convert.op == Op::convert && result.type == Datatype::qint8 ? private_producer(convert) : nullptr;
    if (node == nullptr) return;
    std::vector<Id> inputs = node->inputs;
    for (Id& input : inputs) input = input == no_id ? no_id : source_of(input);
    if (!adapt_to_integers(node->op, inputs, result)) return;
    node->inputs = std::move(inputs);
    // Saturation already does the work of such bounds, and XNNPACK would spend a pass on some.
    if (node->low <= static_cast<float>(INT8_MIN - result.zero_point) * result.scales[0]) node->low = -INFINITY;
    if (node->high >= static_cast<float>(INT8_MAX - result.zero_point) * result.scales[0]) node->high = INFINITY;
    absorb(*node, convert);
  }

  /// A fully connected node with a float32 result reads integer weights as they are, and dynamically quantized rows.
  void keep_integer_filter(Node& node) {
    if (node.op != Op::fully_connected || encoding(node.output).type != Datatype::fp32) return;
    const Id rows = source_of(node.inputs[0]), filter = source_of(node.inputs[1]);
    const bool is_dynamic = encoding(rows).type == Datatype::qdint8;
    if (!is_dynamic && encoding(filter).type != Datatype::qcint4 && !is_integer_filter(node.op, filter)) return;
    if (is_dynamic) node.inputs[0] = rows;
    node.inputs[1] = filter;
    if (Value& value = graph_.values[filter]; value.encoding.is_per_tensor())
      value.encoding = {Datatype::qcint8, std::vector<float>(value.dims[0], value.encoding.scales[0])};
  }

  void decode_constant(Node& convert) {
    const Value& source = graph_.values[convert.inputs.front()];
    if (convert.op != Op::convert || !source.data || encoding(convert.output).type != Datatype::fp32) return;
    graph_.values[std::exchange(convert.output, no_id)].data = SharedBytes::of(decoded(source));
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::vector<Node*> producers_;
};

}  // namespace

void fuse(Graph& graph) { Fuser(graph).run(); }

}  // namespace taper::backends::xnnpack
