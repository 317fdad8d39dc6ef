// Products, norms, pooling and resizing.

#include <algorithm>
#include <cmath>

#include "taper/ir/sizes/bindings.h"
#include "taper/onnx/writer/quantization.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/normalization.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/core/resize.h"
#include "taper/partition/nearest.h"

namespace taper::onnx {
namespace {

using ir::Dims;
using ir::Ints;

constexpr int64_t most_adaptive_windows = 32;
/// A nearest resize of a larger axis is tried only so far.
constexpr int64_t longest_tried_axis = 1 << 14;

Ints concatenated(Ints front, const Ints& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

void require_floats(ir::Value input) {
  require(is_float(input.dtype()), "ONNX's runtimes take only floats here, not {}", input.dtype());
}

Term convolution(const ops::Convolution& args, Translation& to) {
  const auto& [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  require_floats(input);
  require(is_static(weight.shape()) && input.dim(1).is_static(), "the channels or the kernel have a dynamic size");
  const Shape kernel = static_shape(weight.shape());
  Attributes attributes = {{"kernel_shape", Ints(kernel.begin() + 2, kernel.end())},
                           {"strides", stride},
                           {"pads", concatenated(padding, padding)},
                           {"dilations", dilation},
                           {"group", groups}};
  if (transposed) {
    for (size_t i = 0; i < stride.size(); ++i)
      require(output_padding[i] < stride[i], "ONNX's runtimes need an output padding that is less than the stride");
    attributes.push_back({"output_padding", output_padding});
  }
  return to.emit(transposed ? "ConvTranspose" : "Conv", {to[input], to[weight], bias_of_layer(input, weight, bias, to)},
                 std::move(attributes));
}

/// Gemm takes the weight as it is stored, and the bias too, but only a matrix of inputs.
Term linear(const ops::Linear& args, ir::Value result, Translation& to) {
  const auto& [input, weight, bias] = args;
  require_floats(input);
  const auto product = [&](const Term& rows) {
    return to.emit("Gemm", {rows, to[args.weight], bias_of_layer(args.input, args.weight, args.bias, to)},
                   {{"transB", int64_t{1}}});
  };
  if (input.rank() == 2) return product(to[input]);
  const Dims matrix = {ir::product(ops::sub_shape(input.shape(), 0, input.rank() - 1)), weight.dim(1)};
  const Term rows = on_grid_of_operand(to.reshape(to[input], matrix), input, to);
  const Term shaped = to.reshape(on_grid_of_result(product(rows), result, to), result.shape());
  const bool is_quantized_next = result.has_one_use() && result.uses().front().node->is(ops::quantize_per_tensor);
  return is_quantized_next ? shaped : on_grid_of_result(shaped, result, to);
}

Term matmul(const ops::MatMul& args, Translation& to) {
  require_floats(args.a);
  return to.emit("MatMul", {to[args.a], to[args.b]});
}

Term layer_norm(const ops::LayerNorm& args, Translation& to) {
  const auto& [input, axes, weight, bias, eps] = args;
  const Dims normalized = ops::sub_shape(input.shape(), input.rank() - axes, input.rank());
  require(is_static(normalized), "it normalizes a dynamic size");
  const Shape shape = static_shape(normalized);
  const auto parameter = [&](const ir::MaybeValue& given, double neutral) {
    if (given) return to[*given];
    const std::vector<double> values(shape.numel(), neutral);
    return to.constant(HostTensor::from_values<double>(args.input.dtype(), shape, values));
  };
  return to.emit("LayerNormalization", {to[input], parameter(weight, 1), parameter(bias, 0)},
                 {{"axis", input.rank() - axes}, {"epsilon", static_cast<float>(eps)}});
}

/// How much more padding each axis needs at its end, for the windows that `ceil_mode` adds. The vendors disagree about
/// ONNX's own attribute.
Ints overhang(const ops::MaxPool& window, ir::Value result) {
  Ints extra(2);
  for (int64_t i = 0; window.ceil_mode && i < 2; ++i) {
    const ir::Dim& size = window.input.dim(i + 2);
    if (window.stride[i] == 1) continue;
    require(size.is_static(), "the padding that ceil_mode adds depends on the dynamic size {}", size);
    const int64_t reach =
        (result.dim(i + 2).value() - 1) * window.stride[i] + (window.kernel[i] - 1) * window.dilation[i] + 1;
    extra[i] = std::max<int64_t>(reach - size.value() - 2 * window.padding[i], 0);
  }
  return extra;
}

Attributes window_attributes(const Ints& kernel, const Ints& stride, const Ints& padding, const Ints& extra) {
  const Ints after = {padding[0] + extra[0], padding[1] + extra[1]};
  require(after[0] < kernel[0] && after[1] < kernel[1], "ONNX's runtimes need padding that is less than the kernel");
  return {{"kernel_shape", kernel}, {"strides", stride}, {"pads", concatenated(padding, after)}};
}

Term max_pool(const ops::MaxPool& args, ir::Value result, Translation& to) {
  require_floats(args.input);
  Attributes attributes = window_attributes(args.kernel, args.stride, args.padding, overhang(args, result));
  attributes.push_back({"dilations", args.dilation});
  return to.emit("MaxPool", {to[args.input]}, std::move(attributes));
}

Term average_pool(const ops::AvgPool& args, ir::Value result, Translation& to) {
  auto [input, kernel, stride, padding, ceil_mode, counts_padding, divisor] = args;
  require_floats(input);
  const Ints extra = overhang({input, kernel, stride, padding, {1, 1}, ceil_mode}, result);
  const Ints none = {0, 0};
  Term x = to[input];
  if (divisor) {
    counts_padding = true;
  } else if (counts_padding && extra != none) {
    // The padding counts and the overhang does not, so the padding becomes part of the input.
    const Ints sides = concatenated(none, padding);
    if (padding != none)
      x = on_grid_of_operand(to.emit("Pad", {x, to.integers(concatenated(sides, sides))}), input, to);
    padding = none;
    counts_padding = false;
  }
  Attributes attributes = window_attributes(kernel, stride, padding, extra);
  attributes.push_back({"count_include_pad", int64_t{counts_padding}});
  const Term average = to.emit("AveragePool", {x}, std::move(attributes));
  if (!divisor) return average;
  const double factor = static_cast<double>(kernel[0] * kernel[1]) / static_cast<double>(*divisor);
  return to.emit("Mul", {average, to.scalar(factor, average.dtype)});
}

Term adaptive_pool(const ops::AdaptivePool& args, Translation& to) {
  require_floats(args.input);
  if (args.size == Dims{1, 1}) return to.emit("GlobalAveragePool", {to[args.input]});
  require(is_static(args.size) && is_static(ops::sub_shape(args.input.shape(), 2, 4)),
          "its windows have dynamic sizes");
  const auto fits = [&](int64_t i) { return args.size[i] != 0 && mod(args.input.dim(i + 2), args.size[i]) == 0; };
  require(!fits(0) || !fits(1), "its windows are all alike, so it is an average pool");
  // Each row of windows, and then each column, is a slice of its own.
  Term x = to[args.input];
  for (int64_t axis = 2; axis < 4; ++axis) {
    const int64_t from = args.input.dim(axis).value(), count = args.size[axis - 2].value();
    require(count <= most_adaptive_windows, "it has over {} uneven windows along an axis", most_adaptive_windows);
    const Term axes = to.integers({axis});
    Terms means;
    for (int64_t i = 0; i < count; ++i) {
      const Term start = to.integers({i * from / count}), end = to.integers({((i + 1) * from + count - 1) / count});
      means.push_back(to.emit("ReduceMean", {to.emit("Slice", {x, start, end, axes}), axes}));
    }
    x = to.emit("Concat", means, {{"axis", axis}});
  }
  return x;
}

Term resize(ir::Value input, ir::Value result, Attributes attributes, Translation& to) {
  require_floats(input);
  return to.emit("Resize", {to[input], {}, {}, to.sizes(result.shape())}, std::move(attributes));
}

Term bilinear(const ops::Resize& args, ir::Value result, Translation& to) {
  require(!args.scales, "ONNX's runtimes disagree about a scale factor that is not the ratio of the sizes");
  const char* mapping = args.align_corners ? "align_corners" : "half_pixel";
  return resize(args.input, result, {{"mode", "linear"}, {"coordinate_transformation_mode", mapping}}, to);
}

/// Which pixel is nearest depends on rounding, so this picks by PyTorch's formula unless that only repeats them.
Term nearest(const ops::Resize& args, ir::Value result, Translation& to) {
  const auto only_repeats = [&](int64_t i) {
    const ir::Dim& from = args.input.dim(i + 2);
    const int64_t factor = *example_value(args.size[i]) / std::max<int64_t>(*example_value(from), 1);
    const int64_t longest = std::min(from.range().max, longest_tried_axis);
    return args.size[i] == from * factor && partition::only_repeats(longest, longest * factor);
  };
  if (!args.scales && only_repeats(0) && only_repeats(1)) {
    return resize(args.input, result,
                  {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}},
                  to);
  }
  Term x = to[args.input];
  for (int64_t i = 0; i < 2; ++i) {
    require(args.input.dim(i + 2).is_static() && args.size[i].is_static(),
            "it resizes a dynamic size by a factor that is not whole, or that PyTorch applies unevenly");
    const int64_t from = args.input.dim(i + 2).value(), count = args.size[i].value();
    const std::optional<double> scale = args.scales ? std::optional((*args.scales)[i]) : std::nullopt;
    Ints picks;
    for (int64_t at = 0; at < count; ++at) picks.push_back(partition::nearest_source(at, from, count, scale));
    if (i > 0) x = on_grid_of_operand(x, args.input, to);
    x = to.emit("Gather", {x, to.integers(picks)}, {{"axis", i + 2}});
  }
  return x;
}

Term grid_sample(const ops::GridSample& args, Translation& to) {
  const auto& [input, grid, interpolation, padding, align_corners] = args;
  require(interpolation == 0, "only bilinear sampling is sure to be PyTorch's");
  const char* padding_mode = padding == 0 ? "zeros" : padding == 1 ? "border" : "reflection";
  return to.emit("GridSample", {to[input], to[grid]},
                 {{"mode", "linear"}, {"padding_mode", padding_mode}, {"align_corners", int64_t{align_corners}}});
}

}  // namespace

Terms translate_layers(const ir::Node& node, Translation& to) {
  if (const auto args = node.as(ops::convolution)) return {convolution(*args, to)};
  if (const auto args = node.as(ops::linear)) return {linear(*args, node.result(), to)};
  if (const auto args = node.as(ops::matmul)) return {matmul(*args, to)};
  if (const auto args = node.as(ops::bmm)) return {matmul(*args, to)};
  if (const auto args = node.as(ops::layer_norm)) return {layer_norm(*args, to)};
  if (const auto args = node.as(ops::max_pool2d)) return {max_pool(*args, node.result(), to)};
  if (const auto args = node.as(ops::avg_pool2d)) return {average_pool(*args, node.result(), to)};
  if (const auto args = node.as(ops::adaptive_avg_pool2d)) return {adaptive_pool(*args, to)};
  if (const auto args = node.as(ops::upsample_bilinear2d)) return {bilinear(*args, node.result(), to)};
  if (const auto args = node.as(ops::upsample_nearest2d)) return {nearest(*args, node.result(), to)};
  if (const auto args = node.as(ops::grid_sampler_2d)) return {grid_sample(*args, to)};
  return {};
}

}  // namespace taper::onnx
