#include "taper/backends/tensorrt/compile/limits.h"

#include "taper/ops/core/indexing.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/core/sorting.h"

namespace taper::backends::tensorrt {
namespace {

constexpr int64_t largest_top_k = 3840;

bool is_zero(const HostTensor& tensor) {
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    if (tensor.at(i) != 0) return false;
  }
  return true;
}

void require_symmetric(DType dtype, bool has_zero_point) {
  require(dtype == DType::i8, "TensorRT quantizes to int8, not to {}", dtype);
  require(!has_zero_point, "TensorRT needs symmetric quantization, and the zero point is not 0");
}

void check_integers(const ir::Node& node) {
  if (node.is(ops::quantize_per_tensor) || node.is(ops::dequantize_per_tensor)) {
    const ops::PerTensor args = ops::quantize_per_tensor.unpack(node.arguments());
    return require_symmetric(args.dtype, args.zero_point != 0);
  }
  if (const auto args = node.as(ops::dequantize_per_channel)) {
    const HostTensor* zero_points = args->zero_points.constant();
    return require_symmetric(args->dtype, zero_points != nullptr && !is_zero(*zero_points));
  }
  if (node.is(ops::embedding_int8)) return;
  for (const ir::Values& values : {node.inputs(), node.results()}) {
    for (const ir::Value value : values) require(value.dtype() != DType::i8, "TensorRT has int8 only for quantization");
  }
}

}  // namespace

const onnx::Dialect& dialect() {
  static const onnx::Dialect tensorrt = {
      .vendor = "TensorRT",
      .dtypes = {DType::f32, DType::f16, DType::i64, DType::i32, DType::i8, DType::boolean},
      .max_rank = 8,
      .dynamic_sizes = true,
      .keeps_nan = true,
      .missing_operators = {"BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"}};
  return tensorrt;
}

void check_node(const ir::Node& node) {
  check_integers(node);
  if (const auto args = node.as(ops::max_pool2d))
    require(args->dilation == ir::Ints{1, 1}, "TensorRT's pooling has no dilation");
  if (const auto args = node.as(ops::topk)) {
    require(args->count.range().max <= largest_top_k, "TensorRT finds up to {} elements, not {}", largest_top_k,
            args->count.range().max);
  }
  const auto put = node.as(ops::index_put);
  require(!node.is(ops::scatter_add) && !(put && put->accumulate), "TensorRT's scatter only overwrites");
  onnx::check_node(node, dialect());
}

}  // namespace taper::backends::tensorrt
