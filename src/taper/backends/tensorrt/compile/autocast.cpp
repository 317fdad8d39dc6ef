#include "taper/backends/tensorrt/compile/autocast.h"

#include <algorithm>
#include <cmath>

#include "taper/ir/builder.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/core/resize.h"
#include "taper/passes/rewrite.h"
#include "taper/support/host_tensor.h"

namespace taper::backends::tensorrt {
namespace {

using ir::Node;
using ir::Value;

constexpr float largest_half = 65504;

bool is_any_of(const Node& node, std::initializer_list<const ir::Operator*> operators) {
  return std::ranges::count(operators, &node.op()) > 0;
}

bool is_product(const Node& node) {
  return is_any_of(node, {&ops::convolution, &ops::linear, &ops::matmul, &ops::bmm});
}

/// These cannot overflow by much. `mul` can, as the square in a norm.
bool may_follow(const Node& node) {
  return is_any_of(
      node, {&ops::add, &ops::relu, &ops::leaky_relu, &ops::clamp, &ops::sigmoid, &ops::tanh, &ops::silu, &ops::gelu,
             &ops::hardsigmoid, &ops::hardswish, &ops::max_pool2d, &ops::avg_pool2d, &ops::upsample_nearest2d,
             &ops::upsample_bilinear2d, &ops::view, &ops::permute, &ops::slice, &ops::expand, &ops::cat});
}

/// The float16 value that this one is a cast of, if any.
Value half_behind(Value value) {
  const auto widening = ir::produced_by(value, ops::cast);
  return widening && widening->input.dtype() == DType::f16 ? widening->input : Value();
}

/// False for a mask of the largest float, or of infinity.
bool fits_half(const HostTensor& tensor) {
  return std::all_of(tensor.data<float>(), tensor.data<float>() + tensor.numel(),
                     [](float element) { return std::abs(element) <= largest_half; });
}

bool may_narrow(Value operand, const Node& user) {
  if (operand.constant() != nullptr) return fits_half(*operand.constant());
  const bool is_quantized = operand.producer() != nullptr && ops::is_dequantize(operand.producer()->op());
  return is_product(user) ? !is_quantized : static_cast<bool>(half_behind(operand));
}

ir::Values narrow(const Node& root) {
  if (root.results().size() != 1 || root.result().dtype() != DType::f32) return {};
  // Its softmax stays in float32, and a later round narrows its two products.
  if (root.is(ops::attention)) return root.op().decompose(root.arguments());
  if (!is_product(root) && !may_follow(root)) return {};
  if (!std::ranges::all_of(root.inputs(), [&](Value operand) { return may_narrow(operand, root); })) return {};
  ir::Arguments arguments = root.arguments();
  for (ir::Argument& argument : arguments) {
    for (Value& value : argument.values())
      value = half_behind(value) ? half_behind(value) : ops::cast({value, DType::f16});
  }
  ir::Types types = root.op().infer(arguments);
  const ir::Values results = ir::Builder::current().add(root.op(), std::move(arguments), std::move(types));
  // The cast is often dropped, and the inspector pairs this value in its place.
  ir::Builder::current().graph().add_origins(results.front(), root.result().origins());
  return {ops::cast({results.front(), DType::f32})};
}

}  // namespace

passes::Pass autocast() {
  return passes::pattern_pass("autocast", "Computes products, and what follows them, in float16", {narrow});
}

}  // namespace taper::backends::tensorrt
