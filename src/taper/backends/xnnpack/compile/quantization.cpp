// Quantize and dequantize nodes become conversions. Fusion then finds the operators that can run on the integers.
#include "taper/ops/core/quantization.h"

#include "taper/backends/xnnpack/compile/translation.h"

namespace taper::backends::xnnpack {
namespace {

using To = Translation;

std::pair<int64_t, int64_t> range_of(DType dtype) {
  return dtype == DType::i8 ? std::pair(INT8_MIN, INT8_MAX) : std::pair(0, UINT8_MAX);
}

Encoding encoding_of(const ops::PerTensor& args) {
  Encoding encoding = xnnpack::encoding_of(args.dtype);
  encoding.scales = {static_cast<float>(args.scale)};
  encoding.zero_point = static_cast<int32_t>(args.zero_point);
  return encoding;
}

/// What XNNPACK asks of the integers that flow between nodes.
void require_activation(const ops::PerTensor& args) {
  require(size_of(args.dtype) == 1, "XNNPACK's activations are int8 or uint8, not {}", args.dtype);
  const auto [min, max] = range_of(args.dtype);
  require(args.zero_point >= min && args.zero_point <= max && std::isnormal(static_cast<float>(args.scale)),
          "XNNPACK cannot use the scale {} and the zero point {}", args.scale, args.zero_point);
}

Placed quantize(To& to, const ops::PerTensor& args) {
  const auto& [input, scale, zero_point, min, max, dtype] = args;
  require_activation(args);
  Placed x = to.floats(input);
  if (std::pair(min, max) != range_of(dtype)) {
    x = to.map({.op = Op::clamp,
                .low = static_cast<float>(static_cast<double>(min - zero_point) * scale),
                .high = static_cast<float>(static_cast<double>(max - zero_point) * scale)},
               x);
  }
  return {to.converted(x.id, encoding_of(args)), x.order};
}

/// In XNNPACK a scale belongs to the tensor, so all who write and read one must agree on it.
void require_one_reading(const ops::PerTensor& args) {
  const auto require_same = [&](const std::optional<ops::PerTensor>& other) {
    require(!other || encoding_of(*other) == encoding_of(args), "XNNPACK cannot read one tensor with two scales");
  };
  require_same(produced_by(args.input, ops::quantize_per_tensor));
  for (const ir::Use& use : args.input.uses()) require_same(use.node->as(ops::dequantize_per_tensor));
}

Placed dequantize(To& to, const ops::PerTensor& args) {
  if (args.input.constant() == nullptr) {
    require_activation(args);
    require_one_reading(args);
  }
  const Placed x = to.stored(args.input);
  return {to.read_as(x.id, encoding_of(args)), x.order};
}

Placed dequantize_channels(To& to, const ops::PerChannel& args) {
  // The range only describes the integers.
  const auto& [input, scales, zero_points, axis, min, max, dtype] = args;
  require(input.constant() != nullptr && scales.constant() != nullptr && zero_points.constant() != nullptr,
          "XNNPACK has a scale for each channel only in weights");
  require(dtype == DType::i8 || dtype == DType::i32, "XNNPACK's channels are int8 or int32, not {}", dtype);
  Encoding encoding{.type = dtype == DType::i8 ? Datatype::qcint8 : Datatype::qcint32, .axis = static_cast<int>(axis)};
  for (int64_t i = 0; i < scales.constant()->numel(); ++i) {
    require(zero_points.constant()->at(i) == 0, "XNNPACK's channels have no zero points");
    encoding.scales.push_back(scales.constant()->at<float>(i));
  }
  return {to.read_as(to.stored(input).id, encoding), row_major(input.rank())};
}

}  // namespace

std::vector<Rule> quantization_rules() {
  return {rule(ops::quantize_per_tensor, quantize), rule(ops::dequantize_per_tensor, dequantize),
          rule(ops::dequantize_per_channel, dequantize_channels)};
}

}  // namespace taper::backends::xnnpack
