#pragma once

#include <algorithm>
#include <cstdint>

#include "taper/base/dtype.h"

namespace taper::quantize {

struct Interval {
  double low = 0;
  double high = 0;

  double magnitude() const { return std::max(-low, high); }
  bool operator==(const Interval&) const = default;
};

/// The integers that hold a tensor.
struct Integers {
  DType dtype;
  int64_t min, max;
  /// The zero point is 0.
  bool symmetric;

  double steps() const { return static_cast<double>(max - min); }
};

/// The real numbers that the integers stand for: (integer - zero_point) * scale.
struct Grid {
  double scale = 1;
  int64_t zero_point = 0;

  bool operator==(const Grid&) const = default;
};

/// The finest grid that spans `range`, which must hold 0. Its scale is a normal float32, whatever the range.
Grid grid_over(Interval range, const Integers& integers);
/// The grid of a range whose upper end is left out.
Grid fixed_grid(Interval range, const Integers& integers);

/// The nearest float32 that is positive, and far enough from 0 that the product of two is still normal.
float valid_scale(double scale);

/// To the nearest integer, ties to even, for magnitudes below 2^22. Unlike `std::nearbyint`, it is never a call.
inline float rounded(float x) { return (x + 0x1.8p23F) - 0x1.8p23F; }

}  // namespace taper::quantize
