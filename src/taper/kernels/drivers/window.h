#pragma once

#include <cstdint>

#include "taper/kernels/drivers/view.h"

namespace taper::kernels {

/// How a window slides along one axis.
struct Slide {
  int64_t input = 1, output = 1, kernel = 1, stride = 1, padding = 0, dilation = 1;

  /// The distance from the first tap to just past the last.
  int64_t reach() const { return (kernel - 1) * dilation + 1; }
  /// Where tap `tap` of window `place` lies in the input. It may be in the padding.
  int64_t position(int64_t place, int64_t tap) const { return place * stride - padding + tap * dilation; }
};

/// A window over the last one, two or three axes of a tensor. Missing axes have the size 1, so loops always see three.
struct Window {
  Slide axes[3];
  int rank = 0;

  /// A list of one number holds for every axis. The output sizes are left to the caller.
  static Result<Window> over(const Shape& input, int rank, const Shape& kernel, const Shape& stride,
                             const Shape& padding, const Shape& dilation);

  /// Works out how many windows fit. `ceil_mode` also counts a last one that starts inside and hangs over the end.
  Status fit(bool ceil_mode);
  std::span<Slide> slides() { return {axes + 3 - rank, axes + 3}; }
  /// `input` with the sizes of its last axes replaced by the window's outputs.
  Shape output_shape(const Shape& input) const;
  int64_t inputs() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t outputs() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
};

}  // namespace taper::kernels
