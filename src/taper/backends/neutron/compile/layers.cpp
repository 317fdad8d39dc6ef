// Convolutions and products.

#include <cmath>

#include "taper/backends/neutron/compile/window.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/partition/dequantized.h"

namespace taper::backends::neutron {
namespace {

using To = Translation;
using ir::Value;
using partition::Dequantized;

/// The multiply-adds of one step of the i.MX RT700's NPU. It rounds the input channels up to these.
constexpr int64_t macs = 8;
constexpr int64_t max_filter_size = 65535;

/// The weight as the graph has it, whose output channels are along `axis`. It is quantized for the place that they
/// will have in TFLite.
Id weight_of(To& to, Value real, int64_t axis, int32_t tflite_axis) {
  const std::optional<Dequantized> weight = Dequantized::of(real);
  require(weight && weight->integers->dtype() == DType::i8, "Neutron needs a constant int8 weight");
  require(std::ranges::all_of(weight->zero_points, [](int64_t point) { return point == 0; }),
          "Neutron's weights have no zero points");
  require(weight->scales.size() == 1 || weight->axis == axis,
          "Neutron's weights have a scale for each output channel, not for each index of axis {}", weight->axis);
  for (const float scale : weight->scales)
    require(scale > 0 && std::isnormal(scale), "Neutron cannot use the scale {}", scale);
  return to.constant(*weight->integers, {weight->scales, 0, weight->scales.size() > 1 ? tflite_axis : 0});
}

/// In steps of the sums that it is added to.
Id bias_of(To& to, ir::MaybeValue bias, Id input, Id weight, int64_t channels) {
  Quantization sums{to.quantization(weight).scales};
  std::vector<double> integers = partition::real_bias(bias, channels, "Neutron");
  const double input_scale = to.quantization(input).scale();
  for (int64_t i = 0; i < channels; ++i) {
    integers[i] = std::nearbyint(integers[i] / (input_scale * sums.scales[sums.scales.size() > 1 ? i : 0]));
    require(std::abs(integers[i]) <= INT32_MAX, "the bias of channel {} does not fit in Neutron's 32 bits", i);
  }
  for (float& scale : sums.scales) scale *= to.quantization(input).scale();
  return to.constant(HostTensor::from_values<double>(DType::i32, {channels}, integers), sums);
}

/// A convolution over two axes.
struct Planar {
  Id image;
  /// The graph's, with a height of 1 added if it had none.
  Id weight;
  Id bias;
  Window window;
  /// NHWC.
  Sizes result;
};

Id depthwise(To& to, const Planar& layer, Sliding sliding) {
  const Id filter = to.transposed(layer.weight, {1, 2, 3, 0});
  return to.add(Op::DEPTHWISE_CONV_2D, {sliding.image, filter, layer.bias}, layer.result, to.result_quantization(),
                sliding.attributes);
}

/// Neutron has no groups, so each is a convolution of its own.
Id in_groups(To& to, const Planar& layer, Sliding sliding, int64_t groups) {
  const Id filter = to.transposed(layer.weight, channels_last());
  const int64_t inputs = to.shape(filter)[3], outputs = layer.result[3] / groups;
  std::vector<Id> parts;
  for (int64_t group = 0; group < groups; ++group) {
    parts.push_back(to.add(
        Op::CONV_2D,
        {to.narrowed(sliding.image, 3, group * inputs, inputs), to.narrowed(filter, 0, group * outputs, outputs),
         to.narrowed(layer.bias, 0, group * outputs, outputs)},
        {layer.result[0], layer.result[1], layer.result[2], outputs}, to.result_quantization(), sliding.attributes));
  }
  return to.joined(parts, 3);
}

/// TFLite knows only two ways to crop the result. For any other it computes more, which is then sliced.
Id transposed_convolution(To& to, const Planar& layer) {
  const auto& [taps, stride, padding, dilation] = layer.window;
  Sizes whole = layer.result, starts(4);
  bool is_same = true;
  for (size_t i = 0; i < 2; ++i) {
    require(dilation[i] == 1, "Neutron's transposed convolution has no dilation");
    require(stride[i] <= 2 && stride[i] <= taps[i] && padding[i] < taps[i],
            "Neutron's transposed convolution takes a stride of up to 2 and up to the kernel, and padding below the "
            "kernel");
    const int64_t size = to.shape(layer.image)[i + 1], wanted = layer.result[i + 1];
    is_same = is_same && wanted == size * stride[i] && padding[i] == tflite::same_padding(wanted, taps[i], stride[i]);
    starts[i + 1] = padding[i];
    whole[i + 1] = std::max((size - 1) * stride[i] + taps[i], padding[i] + wanted);
  }
  if (is_same) whole = layer.result;
  const Id result = to.add(
      Op::TRANSPOSE_CONV, {to.integers(whole), to.transposed(layer.weight, {1, 2, 3, 0}), layer.image, layer.bias},
      whole, to.result_quantization(),
      {.padding = is_same ? tflite::Padding::same : tflite::Padding::valid, .stride = {stride[0], stride[1]}});
  return to.sliced(result, starts, layer.result);
}

/// With a height of 1 before the last of `count` entries, if the list is one short of that.
Sizes with_height(Sizes list, size_t count, int64_t height = 1) {
  if (list.size() < count) list.insert(list.end() - 1, height);
  return list;
}

Placed convolution(To& to, const ops::Convolution& args) {
  // The output padding shows in the result's shape.
  const auto& [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  require(!transposed || groups == 1, "Neutron's transposed convolution has no groups");
  const Placed x = to.operand(input);
  const Sizes filter = with_height(sizes_of(weight.shape()), 4);
  const int64_t depth = filter[transposed ? 0 : 1];
  const int64_t filter_size = filter[2] * filter[3] * ((depth + macs - 1) / macs * macs);
  require(filter_size <= max_filter_size,
          "Neutron takes up to {} weights for an output channel, with the input channels rounded up to a multiple of "
          "{}, not {}",
          max_filter_size, macs, filter_size);

  const bool is_depthwise = groups > 1 && depth == 1;
  Planar layer{
      .image = to.arranged(to.viewed(x, with_height(to.shape_of(x), 4)), channels_last()).id,
      .weight = to.reshaped(weight_of(to, weight, transposed ? 1 : 0, is_depthwise ? 3 : 0), filter),
      .window = {{filter[2], filter[3]}, with_height(stride, 2), with_height(padding, 2, 0), with_height(dilation, 2)},
      .result = permuted(with_height(to.result_shape(), 4), channels_last())};
  layer.bias = bias_of(to, bias, layer.image, layer.weight, layer.result[3]);
  if (transposed) return to.viewed({transposed_convolution(to, layer), channels_last()}, to.result_shape());

  Sliding sliding = prepare_window(to, layer.image, layer.window, to.quantization(layer.image).zero_point, true);
  sliding.attributes.activation = to.take_activation();
  const Id result = is_depthwise ? depthwise(to, layer, sliding) : in_groups(to, layer, sliding, groups);
  return to.viewed({result, channels_last()}, to.result_shape());
}

/// Where the rows were transposed only to be flattened, as an image is before a classifier, the weight's columns move
/// instead. Gives the rows and the weight.
std::pair<Id, Id> without_transpose(To& to, Id rows, Id weight) {
  const tflite::Operator* flatten = to.producer(rows, Op::RESHAPE);
  const tflite::Operator* transpose = flatten != nullptr ? to.producer(flatten->inputs[0], Op::TRANSPOSE) : nullptr;
  if (transpose == nullptr) return {rows, weight};
  const Id source = transpose->inputs[0];
  const Sizes axes = to.integers_in(transpose->inputs[1]), moved = to.shape(flatten->inputs[0]);
  const Sizes matrix = to.shape(weight), flat = to.shape(rows);
  for (int64_t front = 0; front < std::ssize(axes) && (front == 0 || axes[front - 1] == front - 1); ++front) {
    Sizes columns(moved.begin() + front, moved.end());
    if (tflite::product(columns) != matrix[1]) continue;
    Sizes within{0};
    for (const int64_t axis : std::span(axes).subspan(front)) within.push_back(axis - front + 1);
    columns.insert(columns.begin(), matrix[0]);
    return {to.reshaped(source, flat),
            to.reshaped(to.transposed(to.reshaped(weight, columns), ops::inverse_permutation(within)), matrix)};
  }
  return {rows, weight};
}

Placed linear(To& to, const ops::Linear& args) {
  const auto& [input, weight, bias] = args;
  Placed x = to.operand(input);
  x = to.arranged(x, ending_with(x.order, {input.rank() - 1}));
  const Id matrix = weight_of(to, weight, 0, 0);
  const int64_t outputs = to.shape(matrix)[0], depth = to.shape(matrix)[1];
  const int64_t count = tflite::product(to.shape(x.id)) / depth;
  const auto [rows, filter] = without_transpose(to, to.reshaped(x.id, {count, depth}), matrix);
  const Id result = to.add(Op::FULLY_CONNECTED, {rows, filter, bias_of(to, bias, rows, filter, outputs)},
                           {count, outputs}, to.result_quantization(), {to.take_activation()});
  return {to.reshaped(result, permuted(to.result_shape(), x.order)), x.order};
}

Placed matmul(To& to, const ops::MatMul& args) {
  const auto& [a, b] = args;
  const Sizes& shape = to.result_shape();
  const int64_t batch = tflite::product({shape.begin(), shape.end() - 2});
  const auto stacked = [&](Value real) {
    const Placed x = to.arranged(to.operand(real), row_major(real.rank()));
    const int64_t rows = real.dim(-2).value(), columns = real.dim(-1).value();
    require(to.quantization(x.id).zero_point == 0, "Neutron multiplies matrices only with zero points of 0");
    require(real.numel() == batch * rows * columns, "Neutron does not broadcast matrices");
    return to.reshaped(x.id, {batch, rows, columns});
  };
  const Id result = to.add(Op::BATCH_MATMUL, {stacked(a), stacked(b)}, {batch, shape.end()[-2], shape.back()},
                           to.result_quantization());
  return {to.reshaped(result, shape), row_major(std::ssize(shape))};
}

}  // namespace

std::vector<Rule> layer_rules() {
  return {rule(ops::convolution, convolution), rule(ops::linear, linear), rule(ops::matmul, matmul),
          rule(ops::bmm, matmul)};
}

}  // namespace taper::backends::neutron
