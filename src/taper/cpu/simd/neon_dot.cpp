#ifdef __aarch64__
#define TAPER_ISA neon_dot
#define TAPER_QUADS
#include "taper/cpu/simd/vector_neon.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/dot.h"

namespace taper::cpu {

extern constinit const DotKernels neon_dot_dot = neon_dot::dot_kernels<neon_dot::QuadDot>;

}  // namespace taper::cpu
#endif
