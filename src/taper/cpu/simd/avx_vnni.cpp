#ifdef __x86_64__
#define TAPER_ISA avx_vnni
#define TAPER_QUADS
#include "taper/cpu/simd/vector_avx2.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/dot.h"

namespace taper::cpu {

extern constinit const DotKernels avx_vnni_dot = avx_vnni::dot_kernels<avx_vnni::QuadDot>;

}  // namespace taper::cpu
#endif
