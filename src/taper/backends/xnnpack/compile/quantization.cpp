// Quantize and dequantize nodes become conversions. Fusion then finds the operators that can run on the integers.
#include "taper/ops/core/quantization.h"

#include <algorithm>
#include <bit>

#include "taper/backends/xnnpack/compile/translation.h"
#include "taper/ops/core/matrix.h"
#include "taper/partition/quantized_node.h"

namespace taper::backends::xnnpack {
namespace {

using To = Translation;

std::pair<int64_t, int64_t> range_of(DType dtype) {
  return dtype == DType::i8 ? std::pair(INT8_MIN, INT8_MAX) : std::pair(0, UINT8_MAX);
}

void require_usable(const std::vector<float>& scales) {
  for (const float scale : scales) require(scale > 0 && std::isnormal(scale), "XNNPACK cannot use the scale {}", scale);
}

Encoding encoding_of(const ops::PerTensor& args) {
  Encoding encoding = xnnpack::encoding_of(args.dtype);
  encoding.scales = {static_cast<float>(args.scale)};
  encoding.zero_point = static_cast<int32_t>(args.zero_point);
  require_usable(encoding.scales);
  return encoding;
}

/// What XNNPACK asks of the integers that flow between nodes.
void require_activation(const ops::PerTensor& args) {
  require(size_of(args.dtype) == 1, "XNNPACK's activations are int8 or uint8, not {}", args.dtype);
  const auto [min, max] = range_of(args.dtype);
  require(args.zero_point >= min && args.zero_point <= max, "XNNPACK cannot use the zero point {}", args.zero_point);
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

Placed dequantize(To& to, const ops::PerTensor& args) {
  if (args.input.constant() == nullptr) {
    require_activation(args);
    require(partition::has_one_reading(args), "XNNPACK cannot read one tensor with two scales");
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
  require_usable(encoding.scales);
  return {to.read_as(to.stored(input).id, encoding), row_major(input.rank())};
}

/// XNNPACK's kernels read groups in blocks of this many.
constexpr int64_t group_unit = 32;

Encoding encoding_of(const ops::Int4Matrix& args) {
  const HostTensor& scales = *args.scales.constant();
  const int64_t groups = scales.shape()[1];
  Encoding encoding{groups == 1 ? Datatype::qcint4 : Datatype::qbint4};
  if (groups > 1) encoding.group_size = static_cast<int32_t>(2 * args.weight.dim(1).value() / groups);
  encoding.scales.assign(scales.data<float>(), scales.data<float>() + scales.numel());
  require_usable(encoding.scales);
  return encoding;
}

/// XNNPACK has the first of each pair in the low half.
SharedBytes with_halves_swapped(const HostTensor& pairs) {
  HostTensor swapped = HostTensor::allocate(DType::u8, pairs.shape());
  std::transform(pairs.data<uint8_t>(), pairs.data<uint8_t>() + pairs.numel(), swapped.mutable_data<uint8_t>(),
                 [](uint8_t pair) { return std::rotl(pair, 4); });
  pairs.done_reading();
  return SharedBytes::of(swapped);
}

Placed dequantize_int4(To& to, const ops::Int4Matrix& args) {
  const auto& [weight, scales] = args;
  require(weight.constant() != nullptr && scales.constant() != nullptr, "XNNPACK has 4-bit integers only in weights");
  const SharedBytes data = to.is_trial() ? SharedBytes() : with_halves_swapped(*weight.constant());
  return {to.constant(encoding_of(args), to.result_shape(), data), row_major(2)};
}

/// Whether XNNPACK multiplies dynamically quantized rows by this weight.
bool suits_dynamic_rows(ir::Value weight) {
  if (!is_weight(weight)) return false;
  if (const auto args = produced_by(weight, ops::dequantize_per_tensor))
    return args->dtype == DType::i8 && args->zero_point == 0;
  if (const auto args = produced_by(weight, ops::dequantize_per_channel))
    return args->dtype == DType::i8 && args->axis == 0;
  const auto args = produced_by(weight, ops::dequantize_int4);
  return args && (args->scales.dim(1) == 1 || mod(weight.dim(1), args->scales.dim(1) * group_unit) == 0);
}

/// XNNPACK cannot convert such integers back, so this depends on who reads them. It gives each row a range of its own
/// even where the source has one for the tensor, as ExecuTorch does: that is only ever finer.
Placed quantize_dynamically(To& to, const ir::Node& node) {
  const auto [input, per_token, min, max, min_scale] = *node.as(ops::fake_quantize_dynamic);
  require(max - min == UINT8_MAX, "XNNPACK quantizes dynamically to 256 levels, not {}", max - min + 1);
  const auto reads_integers = [&](const ir::Use& use) {
    const auto linear = use.node->as(ops::linear);
    return linear && use.operand == 0 && suits_dynamic_rows(linear->weight);
  };
  const std::span<const ir::Use> uses = node.result().uses();
  require(!uses.empty() && std::all_of(uses.begin(), uses.end(), reads_integers),
          "XNNPACK quantizes dynamically only for a linear layer with symmetric int8 weights, or int4 ones in groups "
          "of a multiple of {}",
          group_unit);
  Placed x = to.floats(input);
  x = to.arranged(x, ending_with(x.order, {x.rank() - 1}));
  return {to.converted(x.id, {.type = Datatype::qdint8, .axis = 1}), x.order};
}

}  // namespace

std::vector<Rule> quantization_rules() {
  return {rule(ops::quantize_per_tensor, quantize),
          rule(ops::dequantize_per_tensor, dequantize),
          rule(ops::dequantize_per_channel, dequantize_channels),
          rule(ops::dequantize_int4, dequantize_int4),
          {&ops::fake_quantize_dynamic, quantize_dynamically}};
}

}  // namespace taper::backends::xnnpack
