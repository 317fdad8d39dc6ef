#pragma once

#include <optional>

#include "taper/ir/sizes/dim.h"

namespace taper::backends::tosa {

/// One axis of one of PyTorch's resizes.
struct ResizedAxis {
  enum class Mode : uint8_t {
    /// `plain_nearest`, except that it ignores the scale where the size stays or doubles.
    nearest,
    plain_nearest,
    nearest_exact,
    bilinear,
    aligned_bilinear,
  };

  Mode mode;
  ir::Dim from, to;
  std::optional<double> scale;
};

/// Output `i` of TOSA's RESIZE reads the position `(i * denominator + offset) / numerator`.
struct Sampling {
  ir::Dim numerator, denominator, offset, border;

  bool operator==(const Sampling&) const = default;
};

/// The parameters that give PyTorch's result at every size in range, which are each tried. They are dynamic only if
/// they must be, and `may_be_dynamic`. Throws an Error that says why there are none.
Sampling sampling_of(const ResizedAxis& axis, bool may_be_dynamic);

}  // namespace taper::backends::tosa
