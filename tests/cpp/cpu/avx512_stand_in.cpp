// The AVX-512 kernels over SIMDe, a stand-in for the real instructions, so that any CPU tests their logic and tiles.
#ifdef __x86_64__
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/sqrt.h>

#include <cstdint>
#include <cstring>

#define TAPER_ISA avx512_stand_in
#define TAPER_EMULATED_INTRINSICS
#define TAPER_QUADS

// What SIMDe 0.7 lacks or misspells.
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

namespace taper::cpu::TAPER_ISA {

template <size_t size>
void copy_masked(void* target, unsigned mask, const void* source) {
  for (size_t i = 0; i < 16; ++i) {
    if ((mask >> i & 1U) != 0)
      std::memcpy(static_cast<char*>(target) + i * size, static_cast<const char*>(source) + i * size, size);
  }
}

template <class Vector>
Vector load_masked(unsigned mask, const void* source) {
  Vector x{};
  copy_masked<sizeof x / 16>(&x, mask, source);
  return x;
}

template <class Result, class To, class From, class Vector>
Result convert(Vector x) {
  From from[sizeof x / sizeof(From)];
  To to[sizeof x / sizeof(From)];
  std::memcpy(from, &x, sizeof x);
  for (size_t i = 0; i < sizeof x / sizeof(From); ++i) to[i] = static_cast<To>(from[i]);
  Result result;
  std::memcpy(&result, to, sizeof result);
  return result;
}

inline __m512 _mm512_maskz_loadu_ps(unsigned mask, const float* source) { return load_masked<__m512>(mask, source); }
inline __m128i _mm_maskz_loadu_epi8(unsigned mask, const void* source) { return load_masked<__m128i>(mask, source); }
inline void _mm512_mask_storeu_ps(float* target, unsigned mask, __m512 x) { copy_masked<4>(target, mask, &x); }
inline void _mm_mask_storeu_epi8(void* target, unsigned mask, __m128i x) { copy_masked<1>(target, mask, &x); }
inline __m512i _mm512_cvtepu8_epi32(__m128i x) { return convert<__m512i, int32_t, uint8_t>(x); }
inline __m512i _mm512_cvtepu8_epi16(__m256i x) { return convert<__m512i, int16_t, uint8_t>(x); }
inline __m128i _mm512_cvtepi32_epi8(__m512i x) { return convert<__m128i, uint8_t, int32_t>(x); }

}  // namespace taper::cpu::TAPER_ISA

#include "taper/cpu/simd/vector_avx512.h"

// The kernels need the vector type first.
#include "taper/cpu/simd/table.h"

namespace taper::cpu {

extern constinit const Kernels avx512_stand_in_kernels = avx512_stand_in::kernel_table("avx512_stand_in");
extern constinit const DotKernels avx512_vnni_stand_in_dot = avx512_stand_in::dot_kernels<avx512_stand_in::QuadDot>;

}  // namespace taper::cpu
#endif
