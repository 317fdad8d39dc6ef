#pragma once

#include "taper/backends/cortex_m/compile/translation.h"

namespace taper::backends::cortex_m {

using partition::channels_last;

/// How a window slides over an [N, C, H, W] or an [N, C, W] input. The lists have an entry for each spatial axis.
inline Window window_over(const Sizes& input, const Sizes& result, const Sizes& taps, const Sizes& stride,
                          const Sizes& padding, const Sizes& dilation) {
  const auto slide = [&](size_t axis) {
    narrow(result[axis + 2] * narrow(stride[axis]));
    narrow(narrow(taps[axis]) * int64_t{narrow(dilation[axis])});
    return Slide{narrow(input[axis + 2]), narrow(result[axis + 2]), narrow(taps[axis]),
                 narrow(stride[axis]),    narrow(padding[axis]),    narrow(dilation[axis])};
  };
  return {narrow(input[0]), narrow(input[1]), taps.size() == 2 ? slide(0) : Slide{1, 1, 1, 1, 0, 1},
          slide(taps.size() - 1)};
}

}  // namespace taper::backends::cortex_m
