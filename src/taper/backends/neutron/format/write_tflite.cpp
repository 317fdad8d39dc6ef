#include <map>
#include <unordered_map>

#include "taper/backends/neutron/format/tflite.h"
#include "taper/support/error.h"

namespace taper::backends::neutron::tflite {
namespace {

using flatbuffers::Offset;

constexpr uint32_t schema_version = 3;
constexpr size_t data_alignment = 16;
/// What a FlatBuffer holds, less ample room for the tables.
constexpr size_t max_data_bytes = size_t{1} << 30;

/// The first version of the operator that takes int8.
int32_t version_of(Op op) {
  switch (op) {
    case Op::RESHAPE:
    case Op::PRELU:
    case Op::HARD_SWISH:
    case Op::QUANTIZE:
    case Op::RELU_N1_TO_1: return 1;
    case Op::CONV_2D:
    case Op::DEPTHWISE_CONV_2D:
    case Op::TRANSPOSE_CONV:
    case Op::RESIZE_BILINEAR: return 3;
    case Op::FULLY_CONNECTED: return 4;
    default: return 2;
  }
}

class Writer {
 public:
  explicit Writer(const Model& model) : model_(model) { buffers_.push_back(wire::CreateBuffer(out_)); }

  std::vector<std::byte> write() {
    std::vector<Offset<wire::Tensor>> tensors;
    for (const Tensor& each : model_.tensors) tensors.push_back(tensor(each));
    std::vector<Offset<wire::Operator>> operators;
    for (const Operator& each : model_.operators) {
      const uint32_t index = code_index(each.op);
      const auto [kind, fields] = options(each);
      operators.push_back(wire::CreateOperatorDirect(out_, index, &each.inputs, &each.outputs, kind, fields));
    }
    const std::vector subgraphs{
        wire::CreateSubgraphDirect(out_, &tensors, &model_.inputs, &model_.outputs, &operators, "main")};
    wire::FinishModelBuffer(out_,
                            wire::CreateModelDirect(out_, schema_version, &codes_, &subgraphs, "Taper", &buffers_));
    const auto* start = reinterpret_cast<const std::byte*>(out_.GetBufferPointer());
    return {start, start + out_.GetSize()};
  }

 private:
  uint32_t buffer(Bytes data) {
    if (data.empty()) return 0;
    const auto [entry, is_new] = buffer_with_.try_emplace(text_of(data), buffers_.size());
    if (is_new) {
      require(out_.GetSize() + data.size() <= max_data_bytes, "a TFLite model cannot hold over 1 GiB of weights");
      out_.ForceVectorAlignment(data.size(), 1, data_alignment);
      const auto bytes = out_.CreateVector(reinterpret_cast<const uint8_t*>(data.data()), data.size());
      buffers_.push_back(wire::CreateBuffer(out_, bytes));
    }
    return entry->second;
  }

  Offset<wire::Tensor> tensor(const Tensor& tensor) {
    const auto& [scales, zero_point, axis] = tensor.quantization;
    const std::vector<int64_t> zero_points(scales.size(), zero_point);
    const std::vector<int32_t> shape(tensor.shape.begin(), tensor.shape.end());
    const uint32_t data = buffer(tensor.data.bytes);
    const Offset<wire::Quantization> quantization =
        scales.empty() ? 0 : wire::CreateQuantizationDirect(out_, &scales, &zero_points, axis);
    return wire::CreateTensorDirect(out_, &shape, tensor.dtype == DType::i8 ? wire::Type::int8 : wire::Type::int32,
                                    data, tensor.name.c_str(), quantization);
  }

  uint32_t code_index(Op op) {
    const auto [entry, is_new] = code_of_.try_emplace(op, codes_.size());
    if (is_new) codes_.push_back(wire::CreateOperatorCode(out_, static_cast<int8_t>(op), 0, version_of(op), op));
    return entry->second;
  }

  std::pair<wire::Options, Offset<void>> options(const Operator& op) {
    using Kind = wire::Options;
    const Attributes& a = op.attributes;
    const auto y = [](const Pair& pair) { return static_cast<int32_t>(pair[0]); };
    const auto x = [](const Pair& pair) { return static_cast<int32_t>(pair[1]); };
    const auto convolution = [&] {
      return wire::CreateConvolution(out_, a.padding, x(a.stride), y(a.stride), a.activation, x(a.dilation),
                                     y(a.dilation));
    };
    const Sizes& result = model_.tensors[op.outputs[0]].shape;
    switch (op.op) {
      case Op::CONV_2D: return {Kind::convolution, convolution().Union()};
      case Op::TRANSPOSE_CONV: return {Kind::transposed_convolution, convolution().Union()};
      case Op::DEPTHWISE_CONV_2D: {
        const auto multiplier = static_cast<int32_t>(result[3] / model_.tensors[op.inputs[0]].shape[3]);
        return {Kind::depthwise, wire::CreateDepthwise(out_, a.padding, x(a.stride), y(a.stride), multiplier,
                                                       a.activation, x(a.dilation), y(a.dilation))
                                     .Union()};
      }
      case Op::AVERAGE_POOL_2D:
      case Op::MAX_POOL_2D:
        return {Kind::pool,
                wire::CreatePool(out_, a.padding, x(a.stride), y(a.stride), x(a.window), y(a.window), a.activation)
                    .Union()};
      case Op::FULLY_CONNECTED: return {Kind::fully_connected, wire::CreateFused(out_, a.activation).Union()};
      case Op::ADD: return {Kind::add, wire::CreateFused(out_, a.activation).Union()};
      case Op::SUB: return {Kind::sub, wire::CreateFused(out_, a.activation).Union()};
      case Op::MUL: return {Kind::mul, wire::CreateFused(out_, a.activation).Union()};
      case Op::SOFTMAX: return {Kind::softmax, wire::CreateFactor(out_, a.factor).Union()};
      case Op::LEAKY_RELU: return {Kind::leaky_relu, wire::CreateFactor(out_, a.factor).Union()};
      case Op::CONCATENATION: return {Kind::concatenation, wire::CreateConcatenation(out_, a.axis).Union()};
      case Op::RESIZE_BILINEAR:
        return {Kind::bilinear, wire::CreateBilinear(out_, a.align_corners, a.half_pixel_centers).Union()};
      case Op::RESHAPE: {
        const std::vector<int32_t> shape(result.begin(), result.end());
        return {Kind::reshape, wire::CreateReshapeDirect(out_, &shape).Union()};
      }
      case Op::MEAN:
      case Op::SUM:
      case Op::REDUCE_MAX:
      case Op::REDUCE_MIN: return {Kind::reduction, wire::CreateReduction(out_, /*keep_dims=*/true).Union()};
      case Op::RESIZE_NEAREST_NEIGHBOR: return {Kind::nearest, wire::CreateDefaults(out_).Union()};
      case Op::MIRROR_PAD: return {Kind::mirror_pad, wire::CreateDefaults(out_).Union()};
      case Op::BATCH_MATMUL: return {Kind::batch_matmul, wire::CreateDefaults(out_).Union()};
      default: return {};
    }
  }

  const Model& model_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset<wire::Buffer>> buffers_;
  std::unordered_map<std::string_view, uint32_t> buffer_with_;
  std::vector<Offset<wire::OperatorCode>> codes_;
  std::map<Op, uint32_t> code_of_;
};

}  // namespace

std::vector<std::byte> write(const Model& model) { return Writer(model).write(); }

}  // namespace taper::backends::neutron::tflite
