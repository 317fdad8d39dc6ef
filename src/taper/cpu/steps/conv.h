#pragma once

#include "taper/cpu/steps/product.h"

namespace taper::cpu {

/// A convolution as a product: a row for each output pixel, a column for each output channel, and a matrix for each
/// group.
Product conv_product(const Conv& op, const Job& job);

View lower_depthwise(const Conv& op, const Job& job);
/// A convolution and the depthwise convolution of its result, which is never stored whole.
View lower_depthwise_after(const Conv& producer, const Job& producer_job, const Conv& op, const Job& job);
/// Integer depthwise convolution sums in float32, which is exact for all but huge windows.
bool has_integer_depthwise(const Encoded& weight);
View lower_winograd(const Conv& op, const Job& job);

}  // namespace taper::cpu
