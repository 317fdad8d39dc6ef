#include <algorithm>
#include <cstring>

#include "taper/backends/xnnpack/format/blob.h"
#include "taper/backends/xnnpack/format/framing.h"
#include "taper/support/error.h"

namespace taper::backends::xnnpack {
namespace {

using flatbuffers::Offset;

class Writer {
 public:
  Writer(const Graph& graph, const StoreConstant& store) : graph_(graph), store_(store) {
    constants_.push_back(wire::CreateConstant(out_));
  }

  std::vector<std::byte> write() {
    std::vector<Id> arguments = graph_.inputs;
    arguments.insert(arguments.end(), graph_.outputs.begin(), graph_.outputs.end());
    std::vector<Offset<wire::Value>> values;
    std::vector<bool> is_written(graph_.values.size());
    const auto write_once = [&](Id id, uint32_t argument) {
      if (id != no_id && !is_written[id]) values.push_back(value(id, argument));
      if (id != no_id) is_written[id] = true;
    };
    for (uint32_t i = 0; i < arguments.size(); ++i) write_once(arguments[i], i);

    std::vector<Offset<wire::Node>> nodes;
    for (const Node& node : graph_.nodes) {
      for (const Id input : node.inputs) write_once(input, no_id);
      write_once(node.output, no_id);
      write_once(node.indices, no_id);
      const Offset<wire::Bounds> bounds = node.has_bounds() || node.op == Op::clamp
                                              ? wire::CreateBounds(out_, node.low, node.high)
                                              : Offset<wire::Bounds>();
      nodes.push_back(wire::CreateNode(out_, node.op, fields(node), node.debug_id, bounds));
    }
    wire::FinishGraphBuffer(out_, wire::CreateGraphDirect(out_, "0", &nodes, &values, arguments.size(), &graph_.inputs,
                                                          &graph_.outputs, &constants_));
    return framed();
  }

 private:
  std::vector<std::byte> framed() const {
    Header header;
    header.graph_size = out_.GetSize();
    header.constants_offset = align_up(header.graph_offset + header.graph_size, 16);
    std::vector<std::byte> blob(header.constants_offset);
    std::memcpy(blob.data(), &header, sizeof(header));
    std::memcpy(blob.data() + header.graph_offset, out_.GetBufferPointer(), header.graph_size);
    return blob;
  }

  uint32_t constant(const SharedBytes& data) {
    constants_.push_back(wire::CreateConstantDirect(out_, UINT64_MAX, data.bytes.size(), store_(data).c_str()));
    return constants_.size() - 1;
  }

  uint32_t scales(const Encoding& encoding, DType dtype) {
    return constant(
        SharedBytes::of(HostTensor::from_values(dtype, {std::ssize(encoding.scales)}, std::span(encoding.scales))));
  }

  std::pair<wire::Scaling, Offset<void>> scaling(const Encoding& encoding) {
    // The runtime reads the inline list even where a constant holds the scales.
    const std::vector<float> none;
    const size_t count = encoding.scales.size();
    if (encoding.is_per_tensor())
      return {wire::Scaling::PerTensor, wire::CreatePerTensor(out_, encoding.scales[0], encoding.zero_point).Union()};
    if (encoding.is_per_channel()) {
      return {wire::Scaling::PerChannel,
              wire::CreatePerChannelDirect(out_, &none, encoding.axis, scales(encoding, DType::f32), count).Union()};
    }
    if (encoding.type == Datatype::qdint8)
      return {wire::Scaling::PerRow, wire::CreatePerRow(out_, encoding.axis).Union()};
    if (encoding.type != Datatype::qbint4) return {};
    return {
        wire::Scaling::PerGroup,
        wire::CreatePerGroupDirect(out_, &none, 0, encoding.group_size, scales(encoding, DType::bf16), count).Union()};
  }

  Offset<wire::Value> value(Id id, uint32_t argument) {
    const auto& [encoding, dims, data] = graph_.values[id];
    const uint32_t flags = argument == no_id ? 0 : argument < graph_.inputs.size() ? flag_input : flag_output;
    const Offset<wire::Tensor> tensor = wire::CreateTensorDirect(out_, encoding.type, dims.size(), &dims,
                                                                 data ? constant(*data) : 0, argument, flags, id);
    const auto [kind, parameters] = scaling(encoding);
    if (kind == wire::Scaling::NONE) return wire::CreateValue(out_, wire::AnyTensor::Tensor, tensor.Union());
    return wire::CreateValue(out_, wire::AnyTensor::QuantizedTensor,
                             wire::CreateQuantizedTensor(out_, tensor, kind, parameters).Union());
  }

  Offset<void> fields(const Node& node) {
    const auto in = [&](size_t index) { return index < node.inputs.size() ? node.inputs[index] : no_id; };
    const Window& w = node.window;
    const Id result = node.output;
    const uint32_t flags = node.flags;
    switch (table_of(node.op)) {
      case Table::unary: return wire::CreateUnary(out_, in(0), result, flags).Union();
      case Table::parametric_unary:
        return wire::CreateParametricUnary(out_, node.parameter, in(0), result, flags).Union();
      case Table::binary: return wire::CreateBinary(out_, in(0), in(1), result, flags).Union();
      case Table::linear: return wire::CreateLinear(out_, in(0), in(1), in(2), result, flags).Union();
      case Table::convolution:
        return wire::CreateConvolution(out_, w.pad_before[0], w.pad_after[1], w.pad_after[0], w.pad_before[1],
                                       w.size[0], w.size[1], w.stride[0], w.stride[1], w.dilation[0], w.dilation[1],
                                       w.group_inputs, w.group_outputs, w.groups, w.extra[0], w.extra[1], in(0), in(1),
                                       in(2), result, flags)
            .Union();
      case Table::pooling:
        return wire::CreatePooling(out_, w.pad_before[0], w.pad_after[1], w.pad_after[0], w.pad_before[1], w.size[0],
                                   w.size[1], w.stride[0], w.stride[1], w.dilation[0], w.dilation[1], in(0), result,
                                   flags)
            .Union();
      case Table::rearrangement:
        return wire::CreateRearrangementDirect(out_, node.list.size(), &node.list, in(0), result, flags).Union();
      case Table::resize: return wire::CreateResize(out_, node.list[0], node.list[1], in(0), result, flags).Union();
      case Table::padding:
        return wire::CreatePaddingDirect(out_, &node.list, &node.second_list, node.parameter, in(0), result, flags)
            .Union();
      case Table::concatenation:
        return wire::CreateConcatenation(out_, node.list[0], in(0), in(1), in(2), in(3), result, flags, in(4)).Union();
      case Table::slice:
        return wire::CreateSliceDirect(out_, node.list.size(), &node.list, &node.second_list, in(0), result, flags)
            .Union();
      case Table::argmax_pooling:
        return wire::CreateArgMaxPooling(out_, w.pad_before[0], w.pad_after[1], w.pad_after[0], w.pad_before[1],
                                         w.size[0], w.size[1], in(0), result, node.indices, flags)
            .Union();
      case Table::attention:
        return wire::CreateAttention(out_, in(0), in(1), in(2), in(3), in(4), result, flags).Union();
      case Table::unknown: break;
    }
    refuse("XNNPACK has no operator number {}", static_cast<int>(node.op));
  }

  const Graph& graph_;
  const StoreConstant& store_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset<wire::Constant>> constants_;
};

}  // namespace

std::vector<std::byte> write_blob(const Graph& graph, const StoreConstant& store) {
  return Writer(graph, store).write();
}

}  // namespace taper::backends::xnnpack
