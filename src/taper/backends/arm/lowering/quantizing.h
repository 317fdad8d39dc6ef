#pragma once

// What the quantizer must know, and have done, for its result to run in TOSA's integers.

#include "taper/passes/pass.h"
#include "taper/quantize/constraints.h"

namespace taper::backends::tosa {

quantize::Constraints integer_constraints();

/// Splits operators whose insides need ranges of their own, such as attention, and rewrites those that integers do
/// better in another form.
passes::Pass prepare_for_integers();

}  // namespace taper::backends::tosa
