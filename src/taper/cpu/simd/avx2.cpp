#ifdef __x86_64__
#define TAPER_ISA avx2
#include "taper/cpu/simd/vector_avx2.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/table.h"

namespace taper::cpu {

extern constinit const Kernels avx2_kernels = avx2::kernel_table("avx2");

}  // namespace taper::cpu
#endif
