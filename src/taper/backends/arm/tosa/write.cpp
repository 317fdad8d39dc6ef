#include <algorithm>

#include "taper/backends/arm/tosa/file.h"
#include "taper/support/error.h"
#include "taper/support/text.h"
#include "taper/wire/tosa_generated.h"

namespace taper::backends::tosa {
namespace {

using flatbuffers::Offset;
using Data = Offset<flatbuffers::Vector<uint8_t>>;

constexpr uint32_t propagate_nan = 1;
constexpr uint32_t single_rounding = 1;
constexpr size_t data_alignment = 8;
constexpr size_t int48_bytes = 6;

class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph), names_(graph.tensors.size()) {}

  std::vector<std::byte> write() {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) declare(graph_.inputs[i], fmt::format("input_{}", i));
    for (size_t i = 0; i < graph_.outputs.size(); ++i) declare(graph_.outputs[i], fmt::format("output_{}", i));
    for (const Operator* each : live_operators()) add(*each);

    const auto main = out_.CreateString("main");
    const auto block = wire::CreateBlock(out_, main, out_.CreateVector(operators_), out_.CreateVector(tensors_),
                                         names(graph_.inputs), names(graph_.outputs), out_.CreateVector(sizes_));
    const auto region = wire::CreateRegion(out_, main, out_.CreateVector(&block, 1));
    const bool draft = graph_.has_shape_operators();
    const auto version = wire::CreateVersion(out_, 1, draft ? 1 : 0, 0, draft);
    wire::FinishFileBuffer(out_, wire::CreateFile(out_, version, out_.CreateVector(&region, 1)));
    const Bytes bytes = std::as_bytes(std::span(out_.GetBufferPointer(), out_.GetSize()));
    return {bytes.begin(), bytes.end()};
  }

 private:
  std::vector<const Operator*> live_operators() const {
    std::vector<bool> needed(graph_.tensors.size());
    for (const Id id : graph_.outputs) needed[id] = true;
    std::vector<const Operator*> live;
    for (auto each = graph_.operators.rbegin(); each != graph_.operators.rend(); ++each) {
      if (!needed[each->output]) continue;
      for (const Id id : each->inputs) needed[id] = true;
      live.push_back(&*each);
    }
    std::ranges::reverse(live);
    return live;
  }

  void declare(Id id, const std::string& name) {
    const Tensor& tensor = graph_.tensors[id];
    names_[id] = out_.CreateString(name);
    const Data data = tensor.data ? elements(*tensor.data, tensor.type) : Data();
    const bool is_sizes = tensor.type == Element::sizes;
    if (is_sizes) {
      sizes_.push_back(wire::CreateSizes(out_, names_[id], static_cast<uint32_t>(tensor.shape[0]), data));
    } else {
      tensors_.push_back(
          wire::CreateTensor(out_, names_[id], ints(tensor.shape), static_cast<uint32_t>(tensor.type), data));
    }
    if (tensor.data) add({is_sizes ? Op::const_shape : Op::constant, {}, id});
  }

  void add(const Operator& each) {
    const auto inputs = names(each.inputs), outputs = names({each.output});
    const auto number = static_cast<uint8_t>(each.op);
    operators_.push_back(wire::CreateOperator(out_, number, number, attribute(each).o, inputs, outputs));
  }

  Offset<flatbuffers::Vector<Offset<flatbuffers::String>>> names(const std::vector<Id>& ids) {
    std::vector<Offset<flatbuffers::String>> offsets;
    for (const Id id : ids) {
      if (names_[id].IsNull()) declare(id, fmt::format("t{}", id));
      offsets.push_back(names_[id]);
    }
    return out_.CreateVector(offsets);
  }

  Offset<flatbuffers::Vector<int32_t>> ints(const Ints& values) {
    return out_.CreateVector(std::vector<int32_t>(values.begin(), values.end()));
  }

  Data elements(const HostTensor& tensor, Element type) {
    std::vector<std::byte> packed;
    for (int64_t i = 0; type == Element::i48 && i < tensor.numel(); ++i) {
      const Bytes low = tensor.bytes().subspan(i * sizeof(int64_t), int48_bytes);
      packed.insert(packed.end(), low.begin(), low.end());
    }
    const Bytes bytes = type == Element::i48 ? packed : tensor.bytes();
    require(out_.GetSize() + bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE / 16 * 15,
            "a TOSA file holds under 2 GB; quantize the model, or cut it with --skip-delegate-node-ids");
    out_.ForceVectorAlignment(bytes.size(), 1, data_alignment);
    return out_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }

  Data number(double value, Element type) {
    return elements(HostTensor::from_values<double>(dtype_of(type), {1}, std::span(&value, 1)), type);
  }

  /// Each vector is made in a statement of its own, so that the bytes do not depend on the C++ compiler.
  Offset<void> window(const Operator& each, Element result) {
    const auto& given = each.attributes;
    const auto pad = ints(given.pad);
    const auto stride = ints(given.stride);
    const auto accumulator = static_cast<uint32_t>(result);
    if (each.op == Op::transpose_conv2d)
      return wire::CreateTransposedConvolution(out_, pad, stride, false, accumulator).Union();
    if (given.kernel.empty())
      return wire::CreateConvolution(out_, pad, stride, ints(given.dilation), false, accumulator).Union();
    const auto sum = static_cast<uint32_t>(result == Element::f32 ? result : Element::i32);
    const uint32_t last = each.op == Op::max_pool2d ? propagate_nan : sum;
    return wire::CreatePool(out_, ints(given.kernel), stride, pad, last).Union();
  }

  Offset<void> attribute(const Operator& each) {
    const auto& given = each.attributes;
    const Element result = graph_.tensors[each.output].type;
    if (!given.stride.empty()) return window(each, result);
    switch (each.op) {
      case Op::clamp: {
        const Data min = number(given.min, result);
        return wire::CreateClamp(out_, min, number(given.max, result), propagate_nan).Union();
      }
      case Op::arithmetic_right_shift: return wire::CreateShift(out_, given.round).Union();
      case Op::maximum:
      case Op::minimum: return wire::CreateMode(out_, propagate_nan).Union();
      case Op::resize: return wire::CreateMode(out_, static_cast<uint32_t>(given.mode)).Union();
      case Op::reduce_max:
      case Op::reduce_min: return wire::CreateAxis(out_, static_cast<int32_t>(given.axes[0]), propagate_nan).Union();
      case Op::transpose: return wire::CreateTranspose(out_, ints(given.axes)).Union();
      case Op::rescale: {
        const Tensor& multipliers = graph_.tensors[each.inputs[1]];
        return wire::CreateRescale(out_, multipliers.type == Element::i32, single_rounding, multipliers.shape[0] > 1)
            .Union();
      }
      default: break;
    }
    if (given.axes.empty()) return wire::CreateNoAttribute(out_).Union();
    return wire::CreateAxis(out_, static_cast<int32_t>(given.axes[0])).Union();
  }

  const Graph& graph_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset<flatbuffers::String>> names_;
  std::vector<Offset<wire::Tensor>> tensors_;
  std::vector<Offset<wire::Sizes>> sizes_;
  std::vector<Offset<wire::Operator>> operators_;
};

}  // namespace

std::vector<std::byte> serialize(const Graph& graph) { return Writer(graph).write(); }

}  // namespace taper::backends::tosa
