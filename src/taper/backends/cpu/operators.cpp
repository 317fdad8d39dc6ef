// The engine's form of each core operator that it has. Every rule unpacks all of its operator's arguments by a
// structured binding, so a new argument stops this file compiling until it is used or refused.
#include <algorithm>
#include <cmath>
#include <functional>

#include "taper/backends/cpu/translation.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/normalization.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/core/recurrence.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/core/resize.h"
#include "taper/support/host_tensor.h"

namespace taper::backends {
namespace {

using cpu::BinaryKind;
using cpu::Reduction;
using cpu::UnaryKind;
using cpu::ValueId;
using ValueIds = std::vector<ValueId>;
using To = CpuTranslation;

/// An operand of arithmetic.
ValueId floats(To& to, const ir::MaybeValue& value) {
  if (value) require(value->dtype() == DType::f32, "the engine computes in float32, not {}", value->dtype());
  return to.operand(value);
}

cpu::Pair pair_of(const ir::Ints& list) { return {list.at(0), list.at(1)}; }

cpu::Sliding sliding_of(const ir::Ints& stride, const ir::Ints& padding, const ir::Ints& dilation) {
  return {pair_of(stride), pair_of(dilation), pair_of(padding), pair_of(padding)};
}

ValueId apply(To& to, UnaryKind kind, ir::Value x, double a = 0, double b = 0) {
  return to.add(cpu::Unary{kind, static_cast<float>(a), static_cast<float>(b)}, {floats(to, x)});
}

template <UnaryKind kind>
ValueId unary(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  return apply(to, kind, input);
}

ValueId relu(To& to, const ops::Unary& args) {
  const auto& [input] = args;
  return apply(to, UnaryKind::clamp, input, 0, INFINITY);
}

ValueId clamp(To& to, const ops::Clamp& args) {
  const auto& [input, min, max] = args;
  return apply(to, UnaryKind::clamp, input, min, max);
}

ValueId gelu(To& to, const ops::Gelu& args) {
  const auto& [input, approximate] = args;
  return apply(to, approximate ? UnaryKind::gelu_tanh : UnaryKind::gelu, input);
}

template <UnaryKind kind, class Args>
ValueId with_parameter(To& to, const Args& args) {
  const auto& [input, parameter] = args;
  return apply(to, kind, input, parameter);
}

template <BinaryKind kind, class Args = ops::Binary>
ValueId binary(To& to, const Args& args) {
  const auto& [a, b] = args;
  return to.add(cpu::Binary{kind}, {floats(to, a), floats(to, b)});
}

/// The exponents that PyTorch also treats apart.
ValueId pow(To& to, const ops::Binary& args) {
  const auto& [base, exponent] = args;
  const double power = exponent.constant() != nullptr && exponent.rank() == 0 ? exponent.constant()->at(0) : NAN;
  if (power == 2) return apply(to, UnaryKind::square, base);
  if (power == 3) return to.add(cpu::Binary{BinaryKind::mul}, {apply(to, UnaryKind::square, base), to.operand(base)});
  if (power == 0.5) return apply(to, UnaryKind::sqrt, base);
  if (power == -0.5) return apply(to, UnaryKind::rsqrt, base);
  if (power == -1) return apply(to, UnaryKind::reciprocal, base);
  return binary<BinaryKind::pow>(to, args);
}

template <bool logarithm>
ValueId softmax(To& to, const ops::Softmax& args) {
  const auto& [input, axis] = args;
  return to.add(cpu::Softmax{axis, logarithm}, {floats(to, input)});
}

ValueId attention(To& to, const ops::Attention& args) {
  const auto& [query, key, value, mask, causal, scale] = args;
  return to.add(cpu::Attention{static_cast<float>(scale), causal},
                {floats(to, query), floats(to, key), floats(to, value),
                 mask && mask->dtype() == DType::boolean ? to.operand(mask) : floats(to, mask)});
}

ValueId convolution(To& to, const ops::Convolution& args) {
  const auto& [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  require(input.rank() == 4, "the engine convolves over 2 axes, not {}", input.rank() - 2);
  const cpu::Sliding sliding = sliding_of(stride, padding, dilation);
  return to.add(
      transposed ? cpu::Op(cpu::TransposedConv{sliding, pair_of(output_padding), groups}) : cpu::Conv{sliding, groups},
      {floats(to, input), floats(to, weight), floats(to, bias)});
}

ValueId linear(To& to, const ops::Linear& args) {
  const auto& [input, weight, bias] = args;
  return to.add(cpu::Linear{}, {floats(to, input), floats(to, weight), floats(to, bias)});
}

ValueId matmul(To& to, const ops::MatMul& args) {
  const auto& [a, b] = args;
  return to.add(cpu::MatMul{}, {floats(to, a), floats(to, b)});
}

ValueId layer_norm(To& to, const ops::LayerNorm& args) {
  const auto& [input, axes, weight, bias, eps] = args;
  return to.add(cpu::Norm{axes, static_cast<float>(eps), true},
                {floats(to, input), floats(to, weight), floats(to, bias)});
}

ValueId rms_norm(To& to, const ops::RmsNorm& args) {
  const auto& [input, axes, weight, eps] = args;
  return to.add(cpu::Norm{axes, static_cast<float>(eps), false}, {floats(to, input), floats(to, weight)});
}

ValueId group_norm(To& to, const ops::GroupNorm& args) {
  const auto& [input, groups, weight, bias, eps] = args;
  const ir::Dim group_size = floor_div(input.dim(1), groups) * ir::product(std::span(input.shape()).subspan(2));
  ValueId x = to.add(cpu::Reshape{to.sizes({input.dim(0), groups, group_size})}, {floats(to, input)});
  x = to.add(cpu::Norm{1, static_cast<float>(eps), true}, {x});
  x = to.add(cpu::Reshape{to.sizes(input.shape())}, {x});
  const cpu::Reshape along_channels{to.sizes(ops::with_size(ir::Dims(input.rank() - 1, 1), 0, input.dim(1)))};
  if (weight) x = to.add(cpu::Binary{BinaryKind::mul}, {x, to.add(along_channels, {floats(to, weight)})});
  if (bias) x = to.add(cpu::Binary{BinaryKind::add}, {x, to.add(along_channels, {floats(to, bias)})});
  return x;
}

ValueId max_pool(To& to, const ops::MaxPool& args) {
  const auto& [input, kernel, stride, padding, dilation, ceil_mode] = args;
  return to.add(cpu::Pool{Reduction::max, pair_of(kernel), sliding_of(stride, padding, dilation), ceil_mode},
                {floats(to, input)});
}

ValueId avg_pool(To& to, const ops::AvgPool& args) {
  const auto& [input, kernel, stride, padding, ceil_mode, count_include_pad, divisor] = args;
  return to.add(cpu::Pool{Reduction::mean, pair_of(kernel), sliding_of(stride, padding, {1, 1}), ceil_mode,
                          count_include_pad, divisor.value_or(0)},
                {floats(to, input)});
}

ValueId adaptive_avg_pool(To& to, const ops::AdaptivePool& args) {
  const auto& [input, size] = args;
  return to.add(cpu::AdaptivePool{Reduction::mean, {to.size(size.at(0)), to.size(size.at(1))}}, {floats(to, input)});
}

template <cpu::Resize::Mode mode>
ValueId resize(To& to, const ops::Resize& args) {
  const auto& [input, size, align_corners, scales] = args;
  cpu::Resize op{align_corners ? cpu::Resize::Mode::bilinear_align_corners : mode,
                 {to.size(size.at(0)), to.size(size.at(1))}};
  if (scales) op.step = {static_cast<float>(1 / scales->at(0)), static_cast<float>(1 / scales->at(1))};
  return to.add(op, {floats(to, input)});
}

template <Reduction kind>
ValueId reduce(To& to, const ops::Reduce& args) {
  const auto& [input, axes] = args;
  return to.add(cpu::Reduce{kind, axes, true}, {floats(to, input)});
}

ValueId embedding(To& to, const ops::Embedding& args) {
  const auto& [weight, indices] = args;
  return to.add(cpu::Embedding{}, {to.operand(weight), to.operand(indices)});
}

ValueId index_select(To& to, const ops::Gather& args) {
  const auto& [input, axis, index] = args;
  return to.add(cpu::IndexSelect{axis}, {to.operand(input), to.operand(index)});
}

ValueIds recurrence(To& to, const ops::Recurrence& args) {
  const auto& [kind, gates, weight, bias, hidden, cell, projection, reverse] = args;
  using Kind = cpu::Recurrence::Kind;
  static const std::unordered_map<std::string, Kind> kinds{
      {"tanh", Kind::tanh}, {"relu", Kind::relu}, {"gru", Kind::gru}, {"lstm", Kind::lstm}};
  const ValueId both =
      to.add(cpu::Recurrence{kinds.at(kind), reverse}, {floats(to, gates), floats(to, weight), floats(to, bias),
                                                        floats(to, hidden), floats(to, cell), floats(to, projection)});
  const auto part = [&](const ir::Dim& start, const ir::Dims& shape) {
    return to.add(cpu::Reshape{to.sizes(shape)},
                  {to.add(cpu::Slice{0, to.size(start), to.size(ir::product(shape))}, {both})});
  };
  const ir::Dims states{gates.dim(0), gates.dim(1), hidden.dim(1)};
  return {part(0, states), part(ir::product(states), cell ? cell->shape() : ir::Dims{0})};
}

template <class Op>
ValueId to_shape(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  return to.add(Op{to.sizes(shape)}, {to.operand(input)});
}

ValueId permute(To& to, const ops::Permute& args) {
  const auto& [input, axes] = args;
  return to.add(cpu::Permute{axes}, {to.operand(input)});
}

ValueId slice(To& to, const ops::Slice& args) {
  const auto& [input, axis, start, end, step] = args;
  return to.add(cpu::Slice{axis, to.size(start), to.size(ceil_div(end - start, step)), step}, {to.operand(input)});
}

ValueId cat(To& to, const ops::Cat& args) {
  const auto& [inputs, axis] = args;
  std::vector<ValueId> operands;
  for (ir::Value input : inputs) operands.push_back(to.operand(input));
  return to.add(cpu::Concat{axis}, operands);
}

ValueId pad(To& to, const ops::Pad& args) {
  const auto& [input, before, after, value] = args;
  return to.add(cpu::Pad{to.sizes(before), to.sizes(after), static_cast<float>(value)}, {floats(to, input)});
}

ValueId full(To& to, const ops::Full& args) {
  const auto& [shape, value, dtype] = args;
  require(dtype == DType::f32 && ir::is_static(value.dims()), "the engine fills only with a float32 constant");
  return to.add(cpu::Expand{to.sizes(shape)}, {to.add(cpu::Scalar{static_cast<float>(value.as<double>())})});
}

ValueId quantize(To& to, const ops::PerTensor& args) {
  const auto& [input, scale, zero_point, min, max, dtype] = args;
  return to.add(cpu::Quantize{static_cast<float>(scale), zero_point, min, max, dtype}, {floats(to, input)});
}

// Dequantizing does not depend on the integers' range, and their dtype is the input's.

ValueId dequantize(To& to, const ops::PerTensor& args) {
  const auto& [input, scale, zero_point, min, max, dtype] = args;
  return to.add(cpu::Dequantize{static_cast<float>(scale), zero_point}, {to.operand(input)});
}

ValueId dequantize_channels(To& to, const ops::PerChannel& args) {
  const auto& [input, scales, zero_points, axis, min, max, dtype] = args;
  require(scales.constant() != nullptr && zero_points.constant() != nullptr,
          "the engine needs constant scales and zero points");
  Shape shape;
  for (int64_t i = 0; i < input.rank(); ++i) shape.push_back(i == axis ? scales.constant()->numel() : 1);
  const auto weight_of = [&](ir::Value vector) {
    return to.weight(vector.constant()->converted(DType::f32).reshaped(shape));
  };
  const Bytes zeros = zero_points.constant()->bytes();
  const bool symmetric = std::all_of(zeros.begin(), zeros.end(), [](std::byte byte) { return byte == std::byte{0}; });
  return to.add(cpu::Dequantize{},
                {to.operand(input), weight_of(scales), symmetric ? cpu::no_value : weight_of(zero_points)});
}

constexpr cpu::Dequantize::Packing int4_packing = cpu::Dequantize::Packing::high_half_first;

ValueId dequantize_int4(To& to, const ops::Int4Matrix& args) {
  const auto& [weight, scales] = args;
  return to.add(cpu::Dequantize{.packing = int4_packing}, {to.operand(weight), floats(to, scales)});
}

template <cpu::Dequantize::Packing packing>
ValueId quantized_embedding(To& to, const ops::QuantizedEmbedding& args) {
  const auto& [weight, scales, indices] = args;
  const ValueId table = to.add(cpu::Dequantize{.packing = packing}, {to.operand(weight), floats(to, scales)});
  return to.add(cpu::Embedding{}, {table, to.operand(indices)});
}

ValueId fake_quantize_dynamic(To& to, const ops::Dynamic& args) {
  const auto& [input, per_token, min, max, min_scale] = args;
  require(max - min == 255, "the engine quantizes dynamically to 256 levels, not {}", max - min + 1);
  return to.add(cpu::DynamicQuantize{per_token, static_cast<float>(min_scale)}, {floats(to, input)});
}

using Rule = std::pair<const ir::Operator* const, std::function<ValueIds(To&, const ir::Node&)>>;

template <class Args, class Results,
          class Ids = std::conditional_t<std::is_same_v<Results, ir::Value>, ValueId, ValueIds>>
Rule rule(const ir::Op<Args, Results>& op, std::type_identity_t<Ids (*)(To&, const Args&)> translate) {
  return {&op, [&op, translate](To& to, const ir::Node& node) { return ValueIds{translate(to, *node.as(op))}; }};
}

}  // namespace

ValueIds translate_operator(const ir::Node& node, CpuTranslation& to) {
  static const std::unordered_map<const ir::Operator*, Rule::second_type> rules = {
      rule(ops::abs, unary<UnaryKind::abs>),
      rule(ops::neg, unary<UnaryKind::neg>),
      rule(ops::floor, unary<UnaryKind::floor>),
      rule(ops::ceil, unary<UnaryKind::ceil>),
      rule(ops::sqrt, unary<UnaryKind::sqrt>),
      rule(ops::rsqrt, unary<UnaryKind::rsqrt>),
      rule(ops::reciprocal, unary<UnaryKind::reciprocal>),
      rule(ops::exp, unary<UnaryKind::exp>),
      rule(ops::expm1, unary<UnaryKind::expm1>),
      rule(ops::log, unary<UnaryKind::log>),
      rule(ops::log1p, unary<UnaryKind::log1p>),
      rule(ops::sin, unary<UnaryKind::sin>),
      rule(ops::cos, unary<UnaryKind::cos>),
      rule(ops::erf, unary<UnaryKind::erf>),
      rule(ops::tanh, unary<UnaryKind::tanh>),
      rule(ops::sigmoid, unary<UnaryKind::sigmoid>),
      rule(ops::silu, unary<UnaryKind::silu>),
      rule(ops::hardsigmoid, unary<UnaryKind::hardsigmoid>),
      rule(ops::hardswish, unary<UnaryKind::hardswish>),
      rule(ops::relu, relu),
      rule(ops::clamp, clamp),
      rule(ops::gelu, gelu),
      rule(ops::leaky_relu, with_parameter<UnaryKind::leaky_relu>),
      rule(ops::elu, with_parameter<UnaryKind::elu>),
      rule(ops::prelu, binary<BinaryKind::prelu, ops::Prelu>),
      rule(ops::add, binary<BinaryKind::add>),
      rule(ops::sub, binary<BinaryKind::sub>),
      rule(ops::mul, binary<BinaryKind::mul>),
      rule(ops::div, binary<BinaryKind::div>),
      rule(ops::minimum, binary<BinaryKind::minimum>),
      rule(ops::maximum, binary<BinaryKind::maximum>),
      rule(ops::pow, pow),
      rule(ops::softmax, softmax<false>),
      rule(ops::log_softmax, softmax<true>),
      rule(ops::attention, attention),
      rule(ops::convolution, convolution),
      rule(ops::linear, linear),
      rule(ops::matmul, matmul),
      rule(ops::bmm, matmul),
      rule(ops::layer_norm, layer_norm),
      rule(ops::rms_norm, rms_norm),
      rule(ops::group_norm, group_norm),
      rule(ops::max_pool2d, max_pool),
      rule(ops::avg_pool2d, avg_pool),
      rule(ops::adaptive_avg_pool2d, adaptive_avg_pool),
      rule(ops::upsample_nearest2d, resize<cpu::Resize::Mode::nearest>),
      rule(ops::upsample_bilinear2d, resize<cpu::Resize::Mode::bilinear>),
      rule(ops::sum, reduce<Reduction::sum>),
      rule(ops::mean, reduce<Reduction::mean>),
      rule(ops::amax, reduce<Reduction::max>),
      rule(ops::amin, reduce<Reduction::min>),
      rule(ops::embedding, embedding),
      rule(ops::index_select, index_select),
      rule(ops::recurrence, recurrence),
      rule(ops::view, to_shape<cpu::Reshape>),
      rule(ops::expand, to_shape<cpu::Expand>),
      rule(ops::permute, permute),
      rule(ops::slice, slice),
      rule(ops::cat, cat),
      rule(ops::pad, pad),
      rule(ops::full, full),
      rule(ops::quantize_per_tensor, quantize),
      rule(ops::dequantize_per_tensor, dequantize),
      rule(ops::dequantize_per_channel, dequantize_channels),
      rule(ops::dequantize_int4, dequantize_int4),
      rule(ops::embedding_int4, quantized_embedding<int4_packing>),
      rule(ops::embedding_int8, quantized_embedding<cpu::Dequantize::Packing::none>),
      rule(ops::fake_quantize_dynamic, fake_quantize_dynamic),
  };
  const auto found = rules.find(&node.op());
  require(found != rules.end(), "the engine has no kernel for it");
  return found->second(to, node);
}

}  // namespace taper::backends
