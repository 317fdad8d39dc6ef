#include "taper/backends/arm/lowering/grid.h"

#include <algorithm>
#include <cmath>

namespace taper::backends::tosa {

Grid Grid::of(const ops::PerTensor& args) {
  require(args.dtype == DType::i8 || args.dtype == DType::i16, "TOSA's activations are int8 or int16, not {}",
          args.dtype);
  const Grid grid{*element_of(args.dtype), args.scale, args.zero_point};
  require(args.scale > 0 && std::isnormal(args.scale), "TOSA cannot use the scale {}", args.scale);
  require(args.dtype == DType::i8 ? args.zero_point >= INT8_MIN && args.zero_point <= INT8_MAX : args.zero_point == 0,
          "TOSA's {} activations cannot have the zero point {}", args.dtype, args.zero_point);
  return grid;
}

double Grid::min() const { return -max() - 1; }
double Grid::max() const { return type == Element::i8 ? INT8_MAX : type == Element::i16 ? INT16_MAX : INT32_MAX; }

double Grid::nearest(double real) const {
  const double steps = std::isnan(real) ? 0 : std::nearbyint(real / scale);
  return std::clamp(steps + static_cast<double>(zero_point), min(), max());
}

}  // namespace taper::backends::tosa
