#pragma once

#include "taper/quantize/constraints.h"

namespace taper::backends::neutron {

/// The only ranges in which Neutron gives the results of sigmoid and softmax, and of tanh.
constexpr quantize::Interval probabilities{0, 1}, tanh_range{-1, 1};

quantize::Grid fixed_grid(quantize::Interval range);

quantize::Constraints quantization_constraints();

}  // namespace taper::backends::neutron
