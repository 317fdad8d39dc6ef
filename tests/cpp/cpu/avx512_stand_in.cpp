// The AVX-512 kernels over SIMDe, a stand-in for the real instructions, so that any CPU tests their logic and tiles.
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/sqrt.h>

#define TAPER_ISA avx512_stand_in
#define TAPER_EMULATED_INTRINSICS

namespace taper::cpu::TAPER_ISA {

// SIMDe 0.7 has no masked loads and stores.
inline simde__m512 _mm512_maskz_loadu_ps(simde__mmask16 mask, const float* source) {
  simde__m512 x{};
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) x[i] = source[i];
  }
  return x;
}
inline void _mm512_mask_storeu_ps(float* target, simde__mmask16 mask, simde__m512 x) {
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) target[i] = x[i];
  }
}

}  // namespace taper::cpu::TAPER_ISA

#include "taper/cpu/simd/vector_avx512.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/table.h"

namespace taper::cpu {

extern constinit const Kernels avx512_stand_in_kernels = avx512_stand_in::kernel_table("avx512_stand_in");

}  // namespace taper::cpu
