#pragma once

#include "taper/cpu/steps/product.h"

namespace taper::cpu {

/// A convolution as a product: a row for each output pixel, a column for each output channel, and a matrix for each
/// group.
Product conv_product(const Conv& op, const Job& job);

View lower_depthwise(const Conv& op, const Job& job);
View lower_winograd(const Conv& op, const Job& job);

}  // namespace taper::cpu
