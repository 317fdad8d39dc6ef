#pragma once

#include "taper/backends/arm/tosa/graph.h"
#include "taper/ir/graph.h"
#include "taper/ops/core/quantization.h"

namespace taper::backends::tosa {

/// Integers that stand for `(integer - zero_point) * scale`. By default, for themselves in int32.
struct Grid {
  Element type = Element::i32;
  double scale = 1;
  int64_t zero_point = 0;

  /// Refuses a grid that TOSA's activations cannot have.
  static Grid of(const ops::PerTensor& args);

  bool operator==(const Grid&) const = default;
  double min() const;
  double max() const;
  double real(double integer) const { return (integer - static_cast<double>(zero_point)) * scale; }
  /// The nearest integer that the type holds. NaN gives the zero point.
  double nearest(double real) const;
};

}  // namespace taper::backends::tosa
