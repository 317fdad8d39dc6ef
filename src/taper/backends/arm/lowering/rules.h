#pragma once

#include "taper/backends/arm/lowering/translation.h"
#include "taper/partition/rule.h"

namespace taper::backends::tosa {

using To = Translation;

/// In a quantized node a rule gives integers on the result's grid.
using Rule = partition::Rule<Translation, Placed>;
using Rules = std::vector<Rule>;
inline constexpr Rule::Maker rule;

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

/// TOSA's windows must end exactly where their padded input does. This cuts off the end of the channels-last `image`
/// where no window reaches it, and sets the padding after each axis of `window`, which holds that before.
///
/// Where that cut depends on a dynamic size, the padding must come first. `filler` is its value, if it has one and is
/// the same on both sides.
Id fitted_to_windows(To& to, Id image, const Ints& extents, const ir::Dims& counts, std::optional<double> filler,
                     Attributes& window);

}  // namespace taper::backends::tosa
