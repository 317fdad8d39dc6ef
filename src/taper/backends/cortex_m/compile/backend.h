#pragma once

#include "taper/partition/backend.h"
#include "taper/quantize/constraints.h"

namespace taper::backends::cortex_m {

/// Compiles int8 operators for the kernels in `../kernels`.
std::shared_ptr<const partition::Backend> backend();

quantize::Constraints quantization_constraints();

}  // namespace taper::backends::cortex_m
