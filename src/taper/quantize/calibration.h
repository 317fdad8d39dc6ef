#pragma once

#include <unordered_map>

#include "taper/quantize/histogram.h"
#include "taper/quantize/plan.h"
#include "taper/quantize/samples.h"
#include "taper/quantize/settings.h"

namespace taper::quantize {

/// What the float graph's values looked like on the samples. Its size does not depend on their number.
class Calibration {
 public:
  /// Runs every sample, and watches the values that `plan` quantizes.
  Calibration(const ir::Method& method, const Plan& plan, const Samples& samples);

  /// For a group of that plan, or of one that keeps more in float.
  Grid grid_of(const Plan::Group& group, const Settings& settings) const;
  /// The mean of each channel of a layer's input.
  std::vector<double> input_means(const ir::Node& layer) const;

 private:
  struct ChannelSums {
    std::vector<double> sums;
    int64_t count = 0;

    void add(const HostTensor& tensor, int64_t axis);
  };

  void observe(const Plan& plan, const Sample& sample, reference::Caller& caller);

  std::unordered_map<ir::Value, Histogram> histograms_;
  std::unordered_map<const ir::Node*, ChannelSums> channels_;
};

/// The grid that spans a constant's finite elements.
Grid grid_of_constant(const HostTensor& constant, const Integers& integers);

}  // namespace taper::quantize
