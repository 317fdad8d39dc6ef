#include "taper/ops/core/convolution.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

/// The gated weight is also packed on every call, so it must be well smaller than the image.
constexpr int64_t least_saving = 4;

/// conv(x * gate, w) = conv(x, w * gate), for one image and a gate with one number for each channel.
Values gate_the_weight(const Node& root) {
  std::optional<Convolution> layer = root.as(convolution);
  if (!layer || layer->transposed || layer->groups != 1 || !layer->weight.constant()) return {};
  const auto gated = only_from(layer->input, mul);
  const Dims& shape = layer->input.shape();
  if (!gated || layer->input.dtype() != DType::f32 || !is_static(shape) || shape[0] != 1) return {};
  if (layer->weight.numel().value() * least_saving > layer->input.numel().value()) return {};
  for (const auto& [image, gate] : either_order(*gated)) {
    if (image.shape() != shape || gate.shape() != with_size(Dims(shape.size(), 1), 1, shape[1])) continue;
    layer->input = image;
    layer->weight = layer->weight * gate;
    return {convolution(*layer)};
  }
  return {};
}

}  // namespace

Pass fold_gates() {
  return pattern_pass("fold-gates", "Applies a squeeze-excite gate to the next weight, where that is less work",
                      {gate_the_weight});
}

}  // namespace taper::passes
