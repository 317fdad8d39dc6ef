// Convolution by plain loops over the taps that meet the input, for windows that lie mostly in padding or in the gaps
// of a transposed stride.
#pragma once

#include "taper/kernels/drivers/window.h"

namespace taper::kernels {

/// Writes to the vector `out` the sum of each window, plus the one element of `bias`. `image` and `filter` have
/// the channels on their first axis, and each channel is dense.
void sum_windows(const Window& window, bool transposed, const View& image, const View& filter, const View& bias,
                 const View& out);

}  // namespace taper::kernels
