#include "taper/onnx/writer/quantization.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/neighbours.h"

namespace taper::onnx {
namespace {

struct Limits {
  int64_t min, max;
};

Limits limits_of(DType dtype) {
  switch (dtype) {
    case DType::i8: return {INT8_MIN, INT8_MAX};
    case DType::u8: return {0, UINT8_MAX};
    case DType::i16: return {INT16_MIN, INT16_MAX};
    case DType::u16: return {0, UINT16_MAX};
    default: refuse("ONNX quantizes to 8 or 16 bits, not to {}", dtype);
  }
}

Terms with_parameters(const Term& x, const ops::PerTensor& grid, Translation& to) {
  return {x, to.scalar(grid.scale, DType::f32), to.scalar(static_cast<double>(grid.zero_point), grid.dtype)};
}

Term quantize(Term x, const ops::PerTensor& grid, Translation& to) {
  // QuantizeLinear saturates only at the ends of the dtype.
  if (const Limits limits = limits_of(grid.dtype); grid.min != limits.min || grid.max != limits.max) {
    const auto real = [&](int64_t level) {
      return to.scalar(static_cast<double>(level - grid.zero_point) * grid.scale, DType::f32);
    };
    x = to.emit("Clip", {x, real(grid.min), real(grid.max)});
  }
  return to.emit(grid.dtype, "QuantizeLinear", with_parameters(x, grid, to));
}

Term dequantize(const Term& x, const ops::PerTensor& grid, Translation& to) {
  if (grid.dtype == DType::i32) {
    require(grid.zero_point == 0, "ONNX dequantizes int32 only with a zero point of 0");
  } else {
    limits_of(grid.dtype);
  }
  return to.emit(DType::f32, "DequantizeLinear", with_parameters(x, grid, to));
}

Term dequantize(const ops::PerChannel& args, Translation& to) {
  const HostTensor *scales = args.scales.constant(), *zero_points = args.zero_points.constant();
  require(scales != nullptr && zero_points != nullptr, "the scales and the zero points are not constants");
  if (args.dtype != DType::i32) limits_of(args.dtype);
  return to.emit(
      DType::f32, "DequantizeLinear",
      {to[args.input], to.constant(scales->converted(DType::f32)), to.constant(zero_points->converted(args.dtype))},
      {{"axis", args.axis}});
}

Term embedding(const ops::QuantizedEmbedding& args, Translation& to) {
  const HostTensor* scales = args.scales.constant();
  require(scales != nullptr && args.scales.dim(1) == 1, "the table does not have one constant scale for each row");
  const Shape rows = {scales->numel()};
  const HostTensor zero_points = HostTensor::from_values<int64_t>(DType::i8, rows, ir::Ints(scales->numel()));
  const Term table =
      to.emit(DType::f32, "DequantizeLinear",
              {to[args.weight], to.constant(scales->reshaped(rows)), to.constant(zero_points)}, {{"axis", int64_t{0}}});
  return to.emit("Gather", {table, to[args.indices]});
}

/// The scale of each output channel, or one for all. Empty unless the weight is quantized with constant scales.
std::vector<double> weight_scales(ir::Value weight) {
  if (const auto whole = ir::produced_by(weight, ops::dequantize_per_tensor)) return {whole->scale};
  const auto channels = ir::produced_by(weight, ops::dequantize_per_channel);
  std::vector<double> scales;
  const HostTensor* stored = channels ? channels->scales.constant() : nullptr;
  for (int64_t i = 0; stored != nullptr && i < stored->numel(); ++i) scales.push_back(stored->at(i));
  return scales;
}

}  // namespace

Term on_grid_of_operand(const Term& x, ir::Value operand, Translation& to) {
  std::optional<ops::PerTensor> grid = ir::produced_by(operand, ops::dequantize_per_tensor);
  if (!grid || grid->dtype == DType::i32) return x;
  // The values are on the grid already, so they need no clipping.
  return dequantize(to.emit(grid->dtype, "QuantizeLinear", with_parameters(x, *grid, to)), *grid, to);
}

Term on_grid_of_result(const Term& x, ir::Value result, Translation& to) {
  const ir::Node* user = ops::only_user(*result.producer());
  // Rounding and clamping both keep the order of numbers, so to round before a clamp as well changes nothing.
  if (user != nullptr && (user->is(ops::relu) || user->is(ops::clamp))) user = ops::only_user(*user);
  const auto grid = user != nullptr ? user->as(ops::quantize_per_tensor) : std::nullopt;
  return grid ? dequantize(quantize(x, *grid, to), *grid, to) : x;
}

Term bias_of_layer(ir::Value input, ir::Value weight, const ir::MaybeValue& bias, Translation& to) {
  if (!bias) return {};
  const HostTensor* reals = bias->constant();
  const auto grid = ir::produced_by(input, ops::dequantize_per_tensor);
  if (!to.dialect().integer_biases || to.is_trial() || reals == nullptr || !grid) return to[*bias];
  std::vector<double> scales = weight_scales(weight);
  const bool per_channel = scales.size() != 1;
  if (per_channel && std::ssize(scales) != reals->numel()) return to[*bias];

  // The product is taken in float32, as the vendors take it when they check it.
  for (double& scale : scales) scale = static_cast<float>(scale) * static_cast<float>(grid->scale);
  std::vector<double> levels;
  for (int64_t i = 0; i < reals->numel(); ++i) {
    levels.push_back(std::nearbyint(reals->at(i) / scales[per_channel ? i : 0]));
    if (!(std::abs(levels.back()) <= INT32_MAX)) return to[*bias];
  }
  const Shape shape = per_channel ? reals->shape() : Shape{};
  const std::vector<double> zeros(scales.size());
  return to.emit(DType::f32, "DequantizeLinear",
                 {to.constant(HostTensor::from_values<double>(DType::i32, reals->shape(), levels)),
                  to.constant(HostTensor::from_values<double>(DType::f32, shape, scales)),
                  to.constant(HostTensor::from_values<double>(DType::i32, shape, zeros))},
                 {{"axis", int64_t{0}}});
}

Terms translate_quantization(const ir::Node& node, Translation& to) {
  if (const auto args = node.as(ops::quantize_per_tensor)) return {quantize(to[args->input], *args, to)};
  if (const auto args = node.as(ops::dequantize_per_tensor)) return {dequantize(to[args->input], *args, to)};
  if (const auto args = node.as(ops::dequantize_per_channel)) return {dequantize(*args, to)};
  if (const auto args = node.as(ops::embedding_int8)) return {embedding(*args, to)};
  return {};
}

}  // namespace taper::onnx
