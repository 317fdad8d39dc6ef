#pragma once

#include <cstdint>
#include <vector>

#include "taper/base/status.h"
#include "taper/cpu/simd/kernels.h"

namespace taper::cpu {

/// For any CPU.
extern const Kernels scalar_kernels;

/// The table of a CPU that also has a better integer dot product.
inline Kernels with_dot(Kernels kernels, const DotKernels& dot, const char* name) {
  kernels.dot = dot;
  kernels.name = name;
  return kernels;
}

/// The kernel tables that this CPU can run, from the plainest to the fastest.
std::vector<const Kernels*> runnable_kernels();

/// The fastest of them that the environment variable TAPER_MAX_ISA allows.
Result<const Kernels*> best_kernels();

/// The floats that one core's level 2 cache holds. Blocks are sized from it; results do not depend on it.
int64_t cache_floats();

}  // namespace taper::cpu
