#include "taper/ops/core/quantization.h"

#include "taper/ops/library.h"

namespace taper::ops {
namespace {

void require_parameters(const PerTensor& args) {
  require(args.scale > 0, "expected a positive scale, got {}", args.scale);
}

void require_parameters(const PerChannel& args) {
  require_axis(args.input, args.axis);
  require_type(args.scales, {DType::f64, {args.input.dim(args.axis)}}, "the scales");
  require_type(args.zero_points, {DType::i64, {args.input.dim(args.axis)}}, "the zero points");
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

bool is_quantize(const Operator& op) { return &op == &quantize_per_tensor || &op == &quantize_per_channel; }
bool is_dequantize(const Operator& op) { return &op == &dequantize_per_tensor || &op == &dequantize_per_channel; }

void add_core_quantization(Library& library) {
  library.add({&quantize_per_tensor, &dequantize_per_tensor, &quantize_per_channel, &dequantize_per_channel});
}

}  // namespace taper::ops
