#ifdef __x86_64__
#define TAPER_ISA avx512_vnni
#define TAPER_QUADS
#include "taper/cpu/simd/vector_avx512.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/dot.h"

namespace taper::cpu {

extern constinit const DotKernels avx512_vnni_dot = avx512_vnni::dot_kernels<avx512_vnni::QuadDot>;

}  // namespace taper::cpu
#endif
