#pragma once

#include "taper/kernels/drivers/arithmetic.h"

namespace taper::kernels {

/// The weight of a sample at `distance`, in cubic convolution with the parameter `a`.
inline double cubic_weight(double distance, double a = -0.75) {
  const double x = __builtin_fabs(distance);
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((x - 5) * x + 8) * x * a - 4 * a : 0;
}

inline double linear_weight(double distance) { return maximum(0.0, 1 - __builtin_fabs(distance)); }

}  // namespace taper::kernels
