#ifdef __x86_64__
#define TAPER_ISA avx512
#include "taper/cpu/simd/vector_avx512.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/table.h"

namespace taper::cpu {

extern constinit const Kernels avx512_kernels = avx512::kernel_table("avx512");

}  // namespace taper::cpu
#endif
