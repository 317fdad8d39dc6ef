#include "taper/partition/dequantized.h"

#include "taper/ir/node.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/neighbours.h"
#include "taper/support/host_tensor.h"

namespace taper::partition {

std::optional<Dequantized> Dequantized::of(ir::Value real) {
  if (const auto args = produced_by(real, ops::dequantize_per_tensor); args && args->input.constant() != nullptr)
    return Dequantized{args->input.constant(), {static_cast<float>(args->scale)}, {args->zero_point}};
  const auto args = produced_by(real, ops::dequantize_per_channel);
  if (!args || !args->input.constant() || !args->scales.constant() || !args->zero_points.constant()) return {};
  Dequantized constant{args->input.constant(), {}, {}, args->axis};
  for (int64_t i = 0; i < args->scales.constant()->numel(); ++i) {
    constant.scales.push_back(args->scales.constant()->at<float>(i));
    constant.zero_points.push_back(args->zero_points.constant()->at<int64_t>(i));
  }
  return constant;
}

bool is_weight(ir::Value value) {
  return (ops::is_dequantized(value) ? value.producer()->inputs().front() : value).constant() != nullptr;
}

std::vector<double> real_bias(ir::MaybeValue bias, int64_t channels, std::string_view backend) {
  std::vector<double> reals(channels);
  if (!bias) return reals;
  const std::optional<Dequantized> stored = Dequantized::of(*bias);
  require(stored || bias->constant(), "{} needs a constant bias", backend);
  for (int64_t i = 0; i < channels; ++i) {
    const size_t own = stored && stored->scales.size() > 1 ? i : 0;
    reals[i] = stored ? (stored->integers->at(i) - static_cast<double>(stored->zero_points[own])) * stored->scales[own]
                      : bias->constant()->at(i);
  }
  return reals;
}

}  // namespace taper::partition
