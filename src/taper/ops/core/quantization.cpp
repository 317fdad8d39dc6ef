#include "taper/ops/core/quantization.h"

#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

void require_parameters(const PerTensor& args) {
  require(args.scale > 0 && std::isfinite(args.scale), "expected a positive, finite scale, got {}", args.scale);
}

void require_parameters(const PerChannel& args) {
  require_axis(args.input, args.axis);
  require_type(args.scales, {DType::f64, {args.input.dim(args.axis)}}, "the scales");
  require_type(args.zero_points, {DType::i64, {args.input.dim(args.axis)}}, "the zero points");
}

void require_parameters(const WithParameters& args) {
  require_broadcasts_to(args.scales.shape(), args.input.shape());
  require_broadcasts_to(args.zero_points.shape(), args.input.shape());
}

template <class Args>
Type converted(const Args& args, DType from, DType to) {
  require(is_integer(args.dtype) && args.min <= args.max, "expected a range of integers, got {} from {} to {}",
          args.dtype, args.min, args.max);
  require_type(args.input, {from, args.input.shape()}, "the input");
  require_parameters(args);
  return {to, args.input.shape()};
}

template <class Args>
Type infer_quantize(const Args& args) {
  return converted(args, DType::f32, args.dtype);
}

template <class Args>
Type infer_dequantize(const Args& args) {
  return converted(args, args.dtype, DType::f32);
}

template <class Args>
Arguments with_default_out_dtype(const Args& args) {
  Arguments arguments = args.pack();
  arguments.emplace_back();
  return arguments;
}

/// The float matrix that a grouped weight stands for.
Type grouped_type(Value weight, Value scales, int64_t bits) {
  require_rank(weight, 2);
  require_rank(scales, 2);
  require_type(weight, {bits == 4 ? DType::u8 : DType::i8, weight.shape()}, "the weight");
  require_type(scales, {DType::f32, {weight.dim(0), scales.dim(1)}}, "the scales");
  require(is_static(weight.shape()) && is_static(scales.shape()) && scales.dim(1).value() > 0 &&
              weight.dim(1).value() % scales.dim(1).value() == 0,
          "scales of shape {} do not cut a weight of shape {} into equal groups", scales.shape(), weight.shape());
  return {DType::f32, {weight.dim(0), weight.dim(1) * (8 / bits)}};
}

template <int64_t bits>
Type infer_embedding(const QuantizedEmbedding& args) {
  require_type(args.indices, {DType::i64, args.indices.shape()}, "the indices");
  return {DType::f32, joined(args.indices.shape(), {grouped_type(args.weight, args.scales, bits).shape.back()})};
}

template <int64_t bits>
Arguments embedding_arguments(const QuantizedEmbedding& args) {
  constexpr int64_t half = int64_t{1} << (bits - 1);
  return {args.weight, args.scales, std::nullopt, -half, half - 1, args.indices};
}

Type infer_dynamic(const Dynamic& args) {
  require_type(args.input, {DType::f32, args.input.shape()}, "the input");
  require(args.input.rank() > 0, "dynamic quantization needs a tensor with at least one axis");
  require(args.min < args.max, "expected a range of integers, got {} to {}", args.min, args.max);
  require(args.min_scale > 0, "expected a positive least scale, got {}", args.min_scale);
  return args.input.type();
}

Dims parameter_shape(const Dynamic& args) {
  return args.per_token ? with_size(args.input.shape(), args.input.rank() - 1, 1) : Dims{1};
}

Types infer_parameters(const Dynamic& args) {
  infer_dynamic(args);
  return {{DType::f64, parameter_shape(args)}, {DType::i64, parameter_shape(args)}};
}

/// A scale and a zero point, both in float32.
struct Grid {
  Value scale, zero_point;
};

Grid chosen_grid(const Dynamic& args) {
  const Ints axes = axis_range(args.per_token ? args.input.rank() - 1 : 0, args.input.rank());
  const auto min = static_cast<double>(args.min), max = static_cast<double>(args.max);
  const Value low = clamp({amin({args.input, axes}), -HUGE_VAL, 0});
  const Value high = clamp({amax({args.input, axes}), 0, HUGE_VAL});
  const Value scale = clamp({(high - low) / (max - min), args.min_scale, HUGE_VAL});
  return {scale, clamp({min - round({low / scale}), min, max})};
}

/// The integers, still in float32.
Value steps(Value x, const Grid& grid, int64_t min, int64_t max) {
  return clamp(
      {round({x * reciprocal({grid.scale})}) + grid.zero_point, static_cast<double>(min), static_cast<double>(max)});
}

Value decompose_dynamic(const Dynamic& args) {
  const Grid grid = chosen_grid(args);
  return dequantize_with(steps(args.input, grid, args.min, args.max), grid.scale, grid.zero_point);
}

Values decompose_parameters(const Dynamic& args) {
  const Grid grid = chosen_grid(args);
  const Dims shape = parameter_shape(args);
  return {cast({view({grid.scale, shape}), DType::f64}), cast({view({grid.zero_point, shape}), DType::i64})};
}

Value decompose_quantize_with(const WithParameters& args) {
  const Grid grid{cast({args.scales, DType::f32}), cast({args.zero_points, DType::f32})};
  return cast({steps(args.input, grid, args.min, args.max), args.dtype});
}

}  // namespace

constexpr Op<PerTensor> quantize_per_tensor({"quantized_decomposed.quantize_per_tensor", infer_quantize,
                                             "quantized_decomposed::quantize_per_tensor.out"});
constexpr Op<PerTensor> dequantize_per_tensor({"quantized_decomposed.dequantize_per_tensor", infer_dequantize,
                                               "quantized_decomposed::dequantize_per_tensor.out",
                                               with_default_out_dtype});
constexpr Op<PerChannel> quantize_per_channel({"quantized_decomposed.quantize_per_channel", infer_quantize,
                                               "quantized_decomposed::quantize_per_channel.out"});
constexpr Op<PerChannel> dequantize_per_channel({"quantized_decomposed.dequantize_per_channel", infer_dequantize,
                                                 "quantized_decomposed::dequantize_per_channel.out",
                                                 with_default_out_dtype});

constexpr Op<Int4Matrix> dequantize_int4({
    .name = "taper.dequantize_int4",
    .infer = [](const Int4Matrix& args) { return grouped_type(args.weight, args.scales, 4); },
    .decompose =
        [](const Int4Matrix& args) {
          return embedding_int4({args.weight, args.scales, arange({args.weight.dim(0)})});
        },
});
constexpr Op<QuantizedEmbedding> embedding_int4({"quantized_decomposed.embedding_4bit", infer_embedding<4>,
                                                 "quantized_decomposed::embedding_4bit.out", embedding_arguments<4>});
constexpr Op<QuantizedEmbedding> embedding_int8({"quantized_decomposed.embedding_byte", infer_embedding<8>,
                                                 "quantized_decomposed::embedding_byte.out", embedding_arguments<8>});

// These are plain arithmetic once decomposed, which every back end and runtime takes.
constexpr Op<Dynamic> fake_quantize_dynamic({.name = "taper.fake_quantize_dynamic",
                                             .infer = infer_dynamic,
                                             .decompose = decompose_dynamic});
constexpr Op<Dynamic, Values> choose_parameters({.name = "taper.choose_parameters",
                                                 .infer = infer_parameters,
                                                 .decompose = decompose_parameters});
constexpr Op<WithParameters> quantize_with({.name = "taper.quantize_with",
                                            .infer = infer_quantize,
                                            .decompose = decompose_quantize_with});

Value dequantize_with(Value input, Value scales, Value zero_points) {
  return (cast({input, DType::f32}) - cast({zero_points, DType::f32})) * cast({scales, DType::f32});
}

bool is_quantize(const Operator& op) { return &op == &quantize_per_tensor || &op == &quantize_per_channel; }

bool is_dequantize(const Operator& op) {
  return &op == &dequantize_per_tensor || &op == &dequantize_per_channel || &op == &dequantize_int4 ||
         &op == &fake_quantize_dynamic;
}

bool is_quantized_embedding(const Operator& op) { return &op == &embedding_int4 || &op == &embedding_int8; }

void add_core_quantization(Library& library) {
  library.add({&quantize_per_tensor, &dequantize_per_tensor, &quantize_per_channel, &dequantize_per_channel,
               &dequantize_int4, &embedding_int4, &embedding_int8, &fake_quantize_dynamic, &choose_parameters,
               &quantize_with});
}

}  // namespace taper::ops
