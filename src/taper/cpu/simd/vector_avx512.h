#pragma once

#ifndef TAPER_EMULATED_INTRINSICS
#include <immintrin.h>
#endif

#include <cstdint>

// The vector type for AVX-512 F, BW and VL. vector_scalar.h says what each function does.
namespace taper::cpu::TAPER_ISA {

constexpr int lanes = 16;
constexpr int registers = 32;
using Vec = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(64)));

inline Vec splat(float x) { return _mm512_set1_ps(x); }
inline Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
inline Vec min(Vec a, Vec b) { return _mm512_min_ps(a, b); }
inline Vec max(Vec a, Vec b) { return _mm512_max_ps(a, b); }
inline Vec clamp(Vec x, Vec low, Vec high) { return min(high, max(low, x)); }
inline Vec sqrt(Vec x) { return _mm512_sqrt_ps(x); }

inline Vec zip_low(Vec a, Vec b) {
  return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
inline Vec zip_high(Vec a, Vec b) {
  return __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

inline unsigned short first_lanes(int count) { return (1U << count) - 1; }
inline Vec load_first(const float* source, int count) { return _mm512_maskz_loadu_ps(first_lanes(count), source); }
inline void store_first(float* target, Vec x, int count) { _mm512_mask_storeu_ps(target, first_lanes(count), x); }

inline __m512i native(Ints x) { return reinterpret_cast<__m512i>(x); }

inline Ints load_bytes(const uint8_t* source, int count) {
  return reinterpret_cast<Ints>(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), source)));
}
inline void store_bytes(uint8_t* target, Ints x, int count) {
  _mm_mask_storeu_epi8(target, first_lanes(count), _mm512_cvtepi32_epi8(native(x)));
}

inline Ints settled(Ints x) {
#ifndef TAPER_EMULATED_INTRINSICS
  asm volatile("" : : "v"(x));
#endif
  return x;
}

inline Ints load_byte_pairs(const uint8_t* source) {
  return reinterpret_cast<Ints>(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(source))));
}
inline Ints add_pairs(Ints sums, Ints a, Ints b) {
#ifdef TAPER_EMULATED_INTRINSICS
  return reinterpret_cast<Ints>(_mm512_add_epi32(native(sums), _mm512_madd_epi16(native(a), native(b))));
#else
  Ints products;  // As in vector_avx2.h.
  asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(a), "v"(b));
  return sums;
#endif
}
inline Ints multiply_byte_pairs(Ints small, Ints b) {
  return reinterpret_cast<Ints>(_mm512_maddubs_epi16(native(small), native(b)));
}

#ifdef TAPER_QUADS
constexpr bool quads_are_signed = false;
inline Ints add_quads(Ints sums, Ints a, Ints b) {
  return reinterpret_cast<Ints>(_mm512_dpbusd_epi32(native(sums), native(a), native(b)));
}
#endif

}  // namespace taper::cpu::TAPER_ISA
