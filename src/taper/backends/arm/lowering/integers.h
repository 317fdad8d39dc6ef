#pragma once

#include "taper/backends/arm/lowering/rules.h"

namespace taper::backends::tosa {

/// `function` of each element, on `grid`, by a table. An int16 table interpolates between 513 points.
Placed looked_up(To& to, const Quantized& x, const Grid& grid, const std::function<double(double)>& function);

}  // namespace taper::backends::tosa
