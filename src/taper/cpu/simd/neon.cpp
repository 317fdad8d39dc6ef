#ifdef __aarch64__
#define TAPER_ISA neon
#include "taper/cpu/simd/vector_neon.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/table.h"

namespace taper::cpu {

extern constinit const Kernels neon_kernels = neon::kernel_table("neon");

}  // namespace taper::cpu
#endif
