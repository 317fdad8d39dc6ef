#include "taper/quantize/sensitivity.h"

namespace taper::quantize {

SensitivityOrder::SensitivityOrder(std::span<const ir::Node* const> layers, Trial trial) : trial_(std::move(trial)) {
  if (!layers.empty()) sets_by_snr_.emplace(0, layers);
}

const ir::Node* SensitivityOrder::next() {
  while (!sets_by_snr_.empty()) {
    const std::span<const ir::Node* const> noisiest = sets_by_snr_.extract(sets_by_snr_.begin()).mapped();
    if (noisiest.size() == 1) return noisiest.front();
    for (const auto half : {noisiest.first(noisiest.size() / 2), noisiest.subspan(noisiest.size() / 2)})
      sets_by_snr_.emplace(trial_(half), half);
  }
  return nullptr;
}

}  // namespace taper::quantize
