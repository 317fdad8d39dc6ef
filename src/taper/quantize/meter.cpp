#include "taper/quantize/meter.h"

#include <algorithm>
#include <cmath>

#include "taper/inspect/gap/gap.h"

namespace taper::quantize {
namespace {

/// Their outputs are kept, and a search runs them many times.
constexpr size_t max_samples = 8;

}  // namespace

Meter::Meter(const ir::Method& method, const Samples& samples) : method_(method), samples_(samples) {
  reference::Caller caller(method, *method.graph);
  for (size_t i = 0; i < std::min(samples.size(), max_samples); ++i) expected_.push_back(call_with(samples[i], caller));
}

std::vector<OutputNoise> Meter::measure(const ir::Graph& graph, size_t sample_count) const {
  const Tensors& first = expected_.front();
  std::vector<inspect::Gap> gaps(first.size());
  std::vector<bool> same_shapes(first.size(), true);
  reference::Caller caller(method_, graph);
  for (size_t sample = 0; sample < sample_count; ++sample) {
    const Tensors outputs = call_with(samples_[sample], caller);
    for (size_t i = 0; i < outputs.size(); ++i) {
      same_shapes[i] = same_shapes[i] && outputs[i].shape() == expected_[sample][i].shape();
      if (same_shapes[i]) gaps[i].add(expected_[sample][i], outputs[i]);
    }
  }
  const bool has_floats =
      std::any_of(first.begin(), first.end(), [](const HostTensor& output) { return is_float(output.dtype()); });
  std::vector<OutputNoise> outputs;
  for (size_t i = 0; i < gaps.size(); ++i) {
    const bool comparable = same_shapes[i] && gaps[i].non_finite_mismatches() == 0;
    if (is_float(first[i].dtype()) || !has_floats) outputs.push_back({i, comparable ? gaps[i].snr_db() : -HUGE_VAL});
  }
  return outputs;
}

double Meter::worst_snr_db(const ir::Graph& graph, size_t sample_count) const {
  double worst = HUGE_VAL;
  for (const OutputNoise& output : measure(graph, sample_count)) worst = std::min(worst, output.snr_db);
  return worst;
}

}  // namespace taper::quantize
