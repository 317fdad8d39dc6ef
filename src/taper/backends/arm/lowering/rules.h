#pragma once

#include "taper/backends/arm/lowering/translation.h"

namespace taper::backends::tosa {

using To = Translation;

/// How one core operator is translated. In a quantized node it gives integers on the result's grid. A rule unpacks all
/// of its operator's arguments by a structured binding, so a new argument stops it compiling until that is used or
/// refused.
using Rule = std::pair<const ir::Operator*, std::function<Placed(To&, const ir::Node&)>>;
using Rules = std::vector<Rule>;

template <class Args>
Rule rule(const ir::Op<Args>& op, std::type_identity_t<Placed (*)(To&, const Args&)> translate) {
  return {&op,
          [translate](To& to, const ir::Node& node) { return translate(to, ir::Op<Args>::unpack(node.arguments())); }};
}

// For nodes that are not quantized.
Rules float_rules();
// For quantized nodes.
Rules integer_rules();
Rules integer_norm_rules();
// For both.
Rules layer_rules();
Rules movement_rules();
Rules pooling_rules();
Rules resize_rules();

/// The order of an image in TOSA: the channels come last.
inline Order channels_last(int64_t rank) { return ending_with(row_major(rank), {1}); }

/// TOSA's windows must end exactly where their padded input does. This cuts off the end of the channels-last `image`
/// where no window reaches it, and sets the padding after each axis of `window`, which holds that before.
///
/// Where that cut depends on a dynamic size, the padding must come first. `filler` is its value, if it has one and is
/// the same on both sides.
Id fitted_to_windows(To& to, Id image, const Ints& extents, const ir::Dims& counts, std::optional<double> filler,
                     Attributes& window);

}  // namespace taper::backends::tosa
