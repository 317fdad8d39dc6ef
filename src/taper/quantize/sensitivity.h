#pragma once

#include <functional>
#include <map>
#include <span>

#include "taper/quantize/layer.h"

namespace taper::quantize {

/// Gives layers in the order of the noise that each alone adds to the outputs, the worst first.
///
/// A set of layers is at least as noisy as any one of them, so it halves the noisiest set until that is one layer.
/// Finding a few among n takes some log n runs each, where trying every layer would take n.
class SensitivityOrder {
 public:
  /// The outputs' SNR when only these layers are quantized.
  using Trial = std::function<double(std::span<const ir::Node* const> layers)>;

  /// The layers must outlive it.
  SensitivityOrder(std::span<const ir::Node* const> layers, Trial trial);

  /// Null once it has given them all.
  const ir::Node* next();

 private:
  Trial trial_;
  std::multimap<double, std::span<const ir::Node* const>> sets_by_snr_;
};

}  // namespace taper::quantize
