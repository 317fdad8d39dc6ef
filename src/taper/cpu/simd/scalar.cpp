#define TAPER_ISA scalar
#include "taper/cpu/simd/vector_scalar.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/table.h"

namespace taper::cpu {

extern constinit const Kernels scalar_kernels = scalar::kernel_table("scalar");

}  // namespace taper::cpu
