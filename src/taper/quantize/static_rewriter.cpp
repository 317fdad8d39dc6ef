#include "taper/quantize/static_rewriter.h"

#include "taper/ops/core/convolution.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/quantization.h"
#include "taper/quantize/weight_rewriter.h"

namespace taper::quantize {

using ir::Node;
using ir::Value;

StaticRewriter::StaticRewriter(Plan plan, const Calibration& calibration, const Settings& settings,
                               Rebuilder& rebuilder)
    : plan_(std::move(plan)), calibration_(calibration), settings_(settings), rebuilder_(rebuilder) {
  for (const Plan::Group& group : plan_.groups())
    grids_.push_back(group.members.empty() ? Grid() : calibration.grid_of(group, settings));
}

void StaticRewriter::rewrite(const Node& node) {
  const std::optional<Layer> layer = Layer::of(node);
  rebuilder_.copy(node, layer ? layer_arguments(node, *layer)
                              : Rebuilder::arguments_of(node, [&](Value value) { return operand(value, node); }));
  const Value result = node.result();
  if (plan_.stays_float(result)) return;
  rebuilder_.redirect(result, snapped_[result] = snapped(rebuilder_[result], grid_of(result)));
}

Value StaticRewriter::snapped(Value value, const Grid& grid) const {
  const Integers integers = settings_.activations();
  ops::PerTensor args{value, grid.scale, grid.zero_point, integers.min, integers.max, integers.dtype};
  args.input = ops::quantize_per_tensor(args);
  return ops::dequantize_per_tensor(args);
}

Value StaticRewriter::operand(Value original, const Node& user) {
  if (original.dtype() != DType::f32 || plan_.stays_float(original)) return rebuilder_[original];
  const bool shares = plan_.shares_range(user);
  Integers integers = settings_.activations();
  integers.symmetric |= plan_.needs_symmetric_operands(user);
  if (const HostTensor* constant = original.constant())
    return snapped(rebuilder_[original], shares ? grid_of(user.result()) : grid_of_constant(*constant, integers));
  // The float users of a float value go on reading it as it is.
  Value& value = snapped_[original];
  if (!value) value = snapped(rebuilder_[original], grid_of(original));
  // Only a fixed range can have the wrong zero point.
  if (integers.symmetric && grid_of(original).zero_point != 0)
    return snapped(value, grid_over(*plan_.groups()[plan_.group_of(original)].fixed, integers));
  return shares && grid_of(original) != grid_of(user.result()) ? snapped(value, grid_of(user.result())) : value;
}

ir::Arguments StaticRewriter::layer_arguments(const Node& node, const Layer& layer) {
  const Value input = operand(layer.input, node);

  const double input_scale = ir::produced_by(input, ops::dequantize_per_tensor)->scale;
  const Value result = plan_.final_result(node);
  const double output_scale = plan_.stays_float(result) ? 0 : grid_of(result).scale;
  // In groups, a transposed convolution's weight has no axis of output channels.
  const bool per_channel =
      node.is(ops::linear) ? settings_.constraints.per_channel_linear : !layer.transposed || layer.groups == 1;
  const std::vector<double> means =
      settings_.options.no_bias_correction ? std::vector<double>() : calibration_.input_means(node);
  const IntegerLayer integers =
      integer_layer(layer, {input_scale, output_scale, settings_.activations(), per_channel, means});
  layer.weight.constant()->done_reading();

  const HostTensor scales = HostTensor::from_values<double>(DType::f64, {std::ssize(integers.scales)}, integers.scales);
  const Value weight = dequantized_weight(
      integers.weight, scales, per_channel ? std::optional<int64_t>(layer.transposed ? 1 : 0) : std::nullopt);
  const Value bias = ops::constant(integers.bias);
  std::optional<ops::Convolution> convolution = node.as(ops::convolution);
  if (!convolution) return ops::Linear{input, weight, bias}.pack();
  convolution->input = input;
  convolution->weight = weight;
  convolution->bias = bias;
  return convolution->pack();
}

}  // namespace taper::quantize
