#pragma once

// Four 32-bit integers at a time. The kernels are written once, over these few operations, which Helium and plain C++
// compute to the same bits. Arithmetic wraps. An operation that is given a `First` touches only those lanes' memory.

#include "taper/backends/cortex_m/format/parameters.h"

#ifdef __ARM_FEATURE_MVE
#include "taper/backends/cortex_m/kernels/lanes_helium.h"
#else
#include "taper/backends/cortex_m/kernels/lanes_plain.h"
#endif

namespace taper::backends::cortex_m {

/// The result's integers for sums that `multipliers` and `shifts` rescale.
inline Lanes rescaled(Lanes sums, Lanes multipliers, Lanes shifts, const Limits& limits) {
  const Lanes steps = rounded_off<Rescale::fraction_bits>(high_product(shifted(sums, shifts), multipliers));
  return min(max(steps + splat(limits.zero_point), splat(limits.min)), splat(limits.max));
}

inline Lanes rescaled(Lanes sums, const Rescale& rescale, const Limits& limits) {
  return rescaled(sums, splat(rescale.multiplier), splat(rescale.shift), limits);
}

}  // namespace taper::backends::cortex_m
