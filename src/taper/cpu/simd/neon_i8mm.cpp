#ifdef __aarch64__
#define TAPER_ISA neon_i8mm
#define TAPER_QUADS
#define TAPER_SQUARES
#include "taper/cpu/simd/vector_neon.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/dot.h"

namespace taper::cpu {

extern constinit const DotKernels neon_i8mm_dot = neon_i8mm::dot_kernels<neon_i8mm::SquareDot>;

}  // namespace taper::cpu
#endif
