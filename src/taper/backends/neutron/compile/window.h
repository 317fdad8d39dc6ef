#pragma once

#include "taper/backends/neutron/compile/translation.h"

namespace taper::backends::neutron {

using partition::channels_last;

/// A convolution's or a pool's window. Each list has the height's entry, then the width's.
struct Window {
  Sizes taps, stride, padding, dilation;
};

/// An image that a window is about to slide over, and the attributes of the operator that slides it.
struct Sliding {
  Id image;
  Attributes attributes;
};

/// Refuses a window beyond Neutron's limits. TFLite's own padding serves where it is the same as the window's and
/// `may_pad` allows it. Otherwise the image is padded first, with `integer`.
Sliding prepare_window(Builder& to, Id image, const Window& window, int64_t integer, bool may_pad);

/// How many windows fit along the height and the width of an NHWC image.
Sizes window_counts(const Sizes& image, const Window& window);

}  // namespace taper::backends::neutron
