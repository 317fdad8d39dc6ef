#include <cmath>

#include "taper/ops/core/convolution.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"
#include "taper/support/host_tensor.h"

namespace taper::passes {
namespace {

/// A weight with other users is copied by a fold. Past this many elements that costs more than the fold saves.
constexpr int64_t max_copied_elements = 1 << 20;

/// A convolution or a linear layer whose result has one use.
class Layer {
 public:
  static std::optional<Layer> producing(Value value) {
    Layer layer;
    layer.result_ = value;
    layer.convolution_ = only_from(value, convolution);
    layer.linear_ = only_from(value, linear);
    // In half precision a fold would round differently.
    const bool exact_enough = is_float(value.dtype()) && !is_half(value.dtype());
    return exact_enough && (layer.convolution_ || layer.linear_) ? std::optional(layer) : std::nullopt;
  }

  /// The operand as one finite constant for each channel, if that is what it is.
  MaybeValue per_channel(Value operand) const {
    const HostTensor* tensor = operand.constant();
    if (tensor == nullptr || operand.rank() > result_.rank() || !channels().is_static()) return std::nullopt;
    const int64_t axis = operand.rank() - (convolution_ ? result_.rank() - 1 : 1);
    const bool along_channels = axis >= 0 && operand.dim(axis) == channels() && operand.numel() == channels();
    if (!along_channels && tensor->numel() != 1) return std::nullopt;
    for (int64_t i = 0; i < tensor->numel(); ++i) {
      if (!std::isfinite(tensor->at(i))) return std::nullopt;
    }
    return expand({view({operand, {operand.numel()}}), {channels()}});
  }

  Values scaled(Value scale) const {
    const Value w = weight();
    if (!w.constant() || (bias() && !bias()->constant())) return {};
    if (!w.has_one_use() && w.constant()->numel() > max_copied_elements) return {};
    const MaybeValue new_bias = bias() ? MaybeValue(*bias() * scale) : std::nullopt;
    if (!convolution_ || !convolution_->transposed) return {rebuilt(w * along_axis(scale, 0, w.rank()), new_bias)};

    const int64_t groups = convolution_->groups;
    const Value grouped =
        view({w, {groups, floor_div(w.dim(0), groups), w.dim(1), product(sub_shape(w.shape(), 2, w.rank()))}});
    return {rebuilt(view({grouped * view({scale, {groups, 1, w.dim(1), 1}}), w.shape()}), new_bias)};
  }

  Values shifted(Value shift) const {
    if (bias() && !bias()->constant()) return {};
    return {rebuilt(weight(), bias() ? *bias() + shift : shift)};
  }

 private:
  Value weight() const { return convolution_ ? convolution_->weight : linear_->weight; }
  MaybeValue bias() const { return convolution_ ? convolution_->bias : linear_->bias; }
  const Dim& channels() const { return result_.dim(convolution_ ? 1 : -1); }

  Value rebuilt(Value weight, MaybeValue bias) const {
    if (linear_) return linear({linear_->input, weight, bias});
    Convolution args = *convolution_;
    args.weight = weight;
    args.bias = bias;
    return convolution(args);
  }

  Value result_;
  std::optional<Convolution> convolution_;
  std::optional<Linear> linear_;
};

Values fold_into_layer(const Node& root) {
  if (!root.is(mul) && !root.is(add) && !root.is(sub)) return {};
  const Binary args = Op<Binary>::unpack(root.arguments());
  for (const auto& [result, operand] : either_order(args)) {
    const std::optional<Layer> layer = Layer::producing(result);
    const MaybeValue constants = layer ? layer->per_channel(operand) : std::nullopt;
    if (!constants || (root.is(sub) && result != args.a)) continue;
    return root.is(mul) ? layer->scaled(*constants) : layer->shifted(root.is(sub) ? -*constants : *constants);
  }
  return {};
}

}  // namespace

Pass fold_batch_norm() {
  return pattern_pass("fold-batch-norm",
                      "Folds batch norm, and any constant scale or shift of channels, into the layer before",
                      {fold_into_layer});
}

}  // namespace taper::passes
