#include "taper/backends/neutron/compile/window.h"

#include "taper/ops/core/convolution.h"

namespace taper::backends::neutron {

Sizes window_counts(const Sizes& image, const Window& window) {
  Sizes counts;
  for (size_t i = 0; i < 2; ++i) {
    counts.push_back(
        ops::window_count(image[i + 1], window.taps[i], window.stride[i], window.padding[i], window.dilation[i], false)
            .value());
  }
  return counts;
}

Sliding prepare_window(Builder& to, Id image, const Window& window, int64_t integer, bool may_pad) {
  constexpr int64_t max_size = 4096;
  const auto& [taps, stride, padding, dilation] = window;
  const Sizes shape = to.shape(image), counts = window_counts(shape, window);
  Sizes widths(8);
  bool is_same = may_pad;
  for (size_t i = 0; i < 2; ++i) {
    const int64_t largest = std::max({taps[i], stride[i], dilation[i]});
    require(largest <= max_size, "Neutron takes a kernel, a stride and a dilation of up to {}, not {}", max_size,
            largest);
    const int64_t size = shape[i + 1], extent = (taps[i] - 1) * dilation[i] + 1;
    is_same = is_same && counts[i] == (size + stride[i] - 1) / stride[i] &&
              padding[i] == tflite::same_padding(size, extent, stride[i]);
    widths[2 * i + 2] = padding[i];
    widths[2 * i + 3] = std::max<int64_t>((counts[i] - 1) * stride[i] + extent - size - padding[i], 0);
  }
  is_same = is_same && widths != Sizes(8);
  return {is_same ? image : to.padded(image, widths, integer),
          {.padding = is_same ? tflite::Padding::same : tflite::Padding::valid,
           .stride = {stride[0], stride[1]},
           .dilation = {dilation[0], dilation[1]},
           .window = {taps[0], taps[1]}}};
}

}  // namespace taper::backends::neutron
