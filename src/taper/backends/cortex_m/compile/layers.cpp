// Linear layers and convolutions.

#include <algorithm>
#include <cmath>

#include "taper/backends/cortex_m/compile/window.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/partition/dequantized.h"

namespace taper::backends::cortex_m {
namespace {

using To = Translation;
using partition::Dequantized;

/// Its output channels are along axis 0.
Dequantized weight_of(ir::Value real) {
  sizes_of(real.shape());
  std::optional<Dequantized> weight = Dequantized::of(real);
  require(weight && weight->integers->dtype() == DType::i8, "the Cortex-M kernels need a constant int8 weight");
  require(std::ranges::all_of(weight->zero_points, [](int64_t point) { return point == 0; }),
          "the Cortex-M kernels' weights have no zero points");
  require(weight->scales.size() == 1 || weight->axis == 0,
          "the Cortex-M kernels' weights have a scale for each output channel, not for each index of axis {}",
          weight->axis);
  for (const float scale : weight->scales)
    require(scale > 0 && std::isnormal(scale), "the Cortex-M kernels cannot use the scale {}", scale);
  return std::move(*weight);
}

/// A layer's parameters, followed by its tables.
Data with_tables(const To& to, Data parameters, const Grid& input, const Dequantized& weight, ir::MaybeValue bias) {
  const int64_t outputs = weight.integers->shape()[0], depth = weight.integers->numel() / outputs;
  const std::vector<double> reals = partition::real_bias(bias, outputs, "a Cortex-M kernel");
  std::vector<int32_t> biases, multipliers;
  std::vector<int8_t> shifts;
  for (int64_t channel = 0; channel < outputs; ++channel) {
    int64_t sum = 0, magnitude = 0;
    for (const int8_t tap : std::span(weight.integers->data<int8_t>() + channel * depth, depth)) {
      sum += tap;
      magnitude += std::abs(tap);
    }
    const double unit = double{input.scale} * weight.scales[weight.scales.size() > 1 ? channel : 0];
    const double own = std::nearbyint(reals[channel] / unit);
    require(std::abs(own) + static_cast<double>(UINT8_MAX * magnitude) <= INT32_MAX,
            "the sums of channel {} may not fit in 32 bits", channel);
    biases.push_back(static_cast<int32_t>(static_cast<int64_t>(own) - input.zero_point * sum));
    const Rescale rescale = to.rescale_from(unit);
    multipliers.push_back(rescale.multiplier);
    shifts.push_back(static_cast<int8_t>(rescale.shift));
  }
  append<int32_t>(parameters, biases);
  append<int32_t>(parameters, multipliers);
  append<int8_t>(parameters, shifts);
  return parameters;
}

/// Multiplies the innermost axis of `order` by the weight.
View matrix_product(To& to, const Operand& x, const Order& order, const Dequantized& weight, ir::MaybeValue bias) {
  const int64_t depth = x.integers.shape[order.back()];
  const Linear layer{narrow(x.integers.count() / depth), narrow(depth), narrow(weight.integers->shape()[0]),
                     to.limits()};
  return to.compute(KernelId::linear, with_tables(to, data_of(layer), x.grid, weight, bias),
                    {to.arranged(x.integers, order), to.constant(*weight.integers)}, order);
}

View linear(To& to, const ops::Linear& args) {
  const auto& [input, weight, bias] = args;
  const Operand x = to.operand(input);
  return matrix_product(to, x, partition::ending_with(x.integers.order(), {input.rank() - 1}), weight_of(weight), bias);
}

bool is_pointwise(const Slide& slide) { return slide.taps == 1 && slide.stride == 1 && slide.padding == 0; }

View convolution(To& to, const ops::Convolution& args) {
  // Only a transposed convolution has an output padding.
  const auto& [input, real_weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  require(!transposed, "the Cortex-M kernels have no transposed convolution");
  require(input.rank() <= 4, "the Cortex-M kernels convolve over one or two axes, not {}", input.rank() - 2);
  const Operand x = to.operand(input);
  const Dequantized weight = weight_of(real_weight);
  const Sizes shape = sizes_of(real_weight.shape());
  const Window window =
      window_over(x.integers.shape, to.result_shape(), {shape.begin() + 2, shape.end()}, stride, padding, dilation);
  const Order order = channels_last(input.rank());
  if (groups == 1 && is_pointwise(window.rows) && is_pointwise(window.columns))
    return matrix_product(to, x, order, weight, bias);

  const Convolution layer{window, narrow(shape[0]), narrow(groups), x.grid.zero_point, to.limits()};
  Data parameters = with_tables(to, data_of(layer), x.grid, weight, bias);
  const View image = to.arranged(x.integers, order), filters = to.constant(*weight.integers);
  if (groups == window.channels && groups == layer.outputs) {
    return to.compute(KernelId::depthwise, std::move(parameters),
                      {image, to.arranged(filters, partition::ending_with(order, {0}))}, order);
  }
  return to.compute(KernelId::convolution, std::move(parameters), {image, to.arranged(filters, order)}, order,
                    filters.count() / layer.outputs);
}

}  // namespace

std::vector<Rule> layer_rules() { return {rule(ops::linear, linear), rule(ops::convolution, convolution)}; }

}  // namespace taper::backends::cortex_m
