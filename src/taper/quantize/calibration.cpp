#include "taper/quantize/calibration.h"

#include <cmath>
#include <numeric>

#include "taper/ops/neighbours.h"
#include "taper/quantize/progress.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::quantize {
namespace {

using ir::Node;
using ir::Value;

std::span<const float> floats_of(const HostTensor& tensor) {
  return {tensor.data<float>(), static_cast<size_t>(tensor.numel())};
}

Interval estimate(const Histogram& histogram, RangeMethod method, const Settings& settings) {
  if (method == RangeMethod::percentile) return histogram.percentile(settings.options.percentile);
  if (method == RangeMethod::min_max) return histogram.extremes();
  if (settings.scheme != Scheme::int16x8) return histogram.least_error(settings.activations());
  // In 16 bits, rounding costs so little that the likeliest error is an input that goes beyond the samples.
  return {2 * histogram.extremes().low, 2 * histogram.extremes().high};
}

}  // namespace

void Calibration::ChannelSums::add(const HostTensor& tensor, int64_t axis) {
  const std::span<const int64_t> sizes = tensor.shape().span().subspan(axis);
  const int64_t run = std::accumulate(sizes.begin() + 1, sizes.end(), int64_t{1}, std::multiplies());
  sums.resize(sizes.front());
  for (const float *next = tensor.data<float>(), *end = next + tensor.numel(); next != end; count += run) {
    for (double& sum : sums) {
      sum += std::reduce(next, next + run, 0.0);
      next += run;
    }
  }
}

Calibration::Calibration(const ir::Method& method, const Plan& plan, const Samples& samples) {
  for (const Plan::Group& group : plan.groups()) {
    for (const Value member : group.members) histograms_[member];
  }
  reference::Caller caller(method, *method.graph);
  const Progress progress("calibrating", samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    observe(plan, samples[i], caller);
    progress.show(i + 1);
  }
}

void Calibration::observe(const Plan& plan, const Sample& sample, reference::Caller& caller) {
  std::unordered_set<Value> seen;
  call_with(sample, caller, [&](const Node& node, const Tensors& inputs, const Tensors& results) {
    if (!plan.runs_in_integers(node)) return;
    const auto watch = [&](Value value, const HostTensor& tensor) {
      const auto found = histograms_.find(value);
      if (found == histograms_.end() || !seen.insert(value).second) return;
      found->second.add(floats_of(tensor));
      require(!found->second.has_nan(),
              "{} meets NaN, which integers cannot hold; mend the sample or the model, or "
              "name the node in --keep-float",
              node);
    };
    const ir::Values operands = node.inputs();
    for (size_t i = 0; i < operands.size(); ++i) watch(operands[i], inputs[i]);
    watch(node.result(), results.front());
    if (const std::optional<Layer> layer = Layer::of(node)) channels_[&node].add(inputs.front(), layer->channel_axis);
  });
}

Grid Calibration::grid_of(const Plan::Group& group, const Settings& settings) const {
  if (group.fixed) return fixed_grid(*group.fixed, settings.activations());
  Histogram all;
  for (const Value member : group.members) all.add(histograms_.at(member));
  // An output's largest values are the ones that its reader cares about.
  const bool keeps_extremes =
      settings.scheme == Scheme::int8 && std::ranges::any_of(group.members, ops::is_graph_output);
  Integers integers = settings.activations();
  integers.symmetric |= group.symmetric;
  return grid_over(estimate(all, keeps_extremes ? RangeMethod::min_max : settings.ranges, settings), integers);
}

std::vector<double> Calibration::input_means(const Node& layer) const {
  const ChannelSums& channels = channels_.at(&layer);
  std::vector<double> means;
  // One more than the count shrinks a mean of few values, which is mostly noise, towards 0.
  for (const double sum : channels.sums)
    means.push_back(std::isfinite(sum) ? sum / static_cast<double>(channels.count + 1) : 0);
  return means;
}

Grid grid_of_constant(const HostTensor& constant, const Integers& integers) {
  Histogram histogram;
  histogram.add(floats_of(constant));
  require(!histogram.has_nan(), "a constant holds NaN, which integers cannot; name the node in --keep-float");
  return grid_over(histogram.extremes(), integers);
}

}  // namespace taper::quantize
