#include "taper/ops/core/movement.h"
#include "taper/ops/core/normalization.h"
#include "taper/ops/core/reduction.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

/// How many of the last axes a mean is over, if it is over no others.
std::optional<int64_t> last_axes_of(const Reduce& args) {
  const int64_t rank = args.input.rank();
  return args.axes.front() == rank - std::ssize(args.axes) ? std::optional(std::ssize(args.axes)) : std::nullopt;
}

/// `v`, if the root divides `x` by its square root: x / sqrt(v), x * rsqrt(v) or x * (1 / sqrt(v)).
MaybeValue radicand_of(const Node& root, Value other) {
  if (root.is(mul)) {
    if (const auto inverse_root = produced_by(other, rsqrt)) return inverse_root->input;
    const auto inverse = produced_by(other, reciprocal);
    if (!inverse) return std::nullopt;
    other = inverse->input;
  }
  const auto square_root = produced_by(other, sqrt);
  return square_root ? MaybeValue(square_root->input) : std::nullopt;
}

Values find_rms_norm(const Node& root) {
  // In half precision the squares can overflow, and the whole operator would not.
  if ((!root.is(mul) && !root.is(div)) || is_half(root.result().dtype())) return {};
  const Binary args = Op<Binary>::unpack(root.arguments());
  for (const auto& [x, other] : either_order(args)) {
    const MaybeValue radicand = root.is(mul) || x == args.a ? radicand_of(root, other) : std::nullopt;
    const auto offset = radicand ? as_offset(*radicand) : std::nullopt;
    const auto average = offset ? produced_by(offset->term, mean) : std::nullopt;
    const auto square = average ? produced_by(average->input, mul) : std::nullopt;
    if (!square || square->a != x || square->b != x || !last_axes_of(*average)) continue;
    return {rms_norm({x, *last_axes_of(*average), {}, offset->number})};
  }
  return {};
}

/// Layer norm is the RMS norm of the input less its mean.
Values find_layer_norm(const Node& root) {
  const auto norm = root.as(rms_norm);
  const auto centered = norm ? produced_by(norm->input, sub) : std::nullopt;
  const auto average = centered ? produced_by(centered->b, mean) : std::nullopt;
  if (!average || average->input != centered->a || last_axes_of(*average) != norm->axes) return {};
  return {layer_norm({centered->a, norm->axes, norm->weight, {}, norm->eps})};
}

/// The operand as a norm's weight or bias, if it has one element for each normalized one.
MaybeValue as_parameter(Value operand, Value input, int64_t axes) {
  const Dims shape = sub_shape(input.shape(), input.rank() - axes, input.rank());
  const int64_t leading = operand.rank() - axes;
  if (!operand.constant() || leading < 0 || operand.rank() > input.rank() ||
      operand.shape() != joined(Dims(leading, 1), shape))
    return std::nullopt;
  return view({operand, shape});
}

Values absorb_parameter(const Node& root) {
  if (!root.is(mul) && !root.is(add)) return {};
  for (const auto& [normalized, operand] : either_order(Op<Binary>::unpack(root.arguments()))) {
    if (auto norm = only_from(normalized, rms_norm); norm && root.is(mul) && !norm->weight) {
      norm->weight = as_parameter(operand, norm->input, norm->axes);
      if (norm->weight) return {rms_norm(*norm)};
    }
    if (auto norm = only_from(normalized, layer_norm); norm && !norm->bias && (root.is(add) || !norm->weight)) {
      MaybeValue& parameter = root.is(add) ? norm->bias : norm->weight;
      parameter = as_parameter(operand, norm->input, norm->axes);
      if (parameter) return {layer_norm(*norm)};
    }
  }
  return {};
}

}  // namespace

Pass recognize_norms() {
  return pattern_pass("recognize-norms", "Finds RMS norm and layer norm that are written out",
                      {find_rms_norm, find_layer_norm, absorb_parameter});
}

}  // namespace taper::passes
