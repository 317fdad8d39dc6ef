#pragma once

#include "taper/quantize/samples.h"
#include "taper/quantize/summary.h"

namespace taper::quantize {

/// Measures quantized graphs against a method's float one, on the first few samples.
class Meter {
 public:
  Meter(const ir::Method& method, const Samples& samples);

  size_t sample_count() const { return expected_.size(); }

  /// The float outputs, or all of them if none is, over the first `sample_count` samples.
  std::vector<OutputNoise> measure(const ir::Graph& graph, size_t sample_count) const;
  double worst_snr_db(const ir::Graph& graph, size_t sample_count) const;

 private:
  const ir::Method& method_;
  const Samples& samples_;
  std::vector<Tensors> expected_;
};

}  // namespace taper::quantize
