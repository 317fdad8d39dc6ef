#include "taper/quantize/grid.h"

#include <cfloat>
#include <cmath>

namespace taper::quantize {
namespace {

Grid starting_at(double low, double scale, const Integers& integers) {
  const int64_t zero_point = integers.symmetric ? 0 : integers.min - std::llround(low / scale);
  return {scale, std::clamp(zero_point, integers.min, integers.max)};
}

}  // namespace

Grid grid_over(Interval range, const Integers& integers) {
  // Any grid holds a tensor of zeros. This one also serves if other inputs make it less dead.
  if (range.magnitude() == 0) range = {-1, 1};
  const double scale = integers.symmetric ? range.magnitude() / static_cast<double>(integers.max)
                                          : (range.high - range.low) / integers.steps();
  return starting_at(range.low, valid_scale(scale), integers);
}

Grid fixed_grid(Interval range, const Integers& integers) {
  const double width = integers.symmetric ? 2 * range.magnitude() : range.high - range.low;
  return starting_at(range.low, width / (integers.steps() + 1), integers);
}

float valid_scale(double scale) { return static_cast<float>(std::clamp<double>(scale, 0x1p-60, FLT_MAX)); }

}  // namespace taper::quantize
