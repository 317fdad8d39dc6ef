#pragma once

#include <immintrin.h>

// The vector type for AVX2 with FMA. vector_scalar.h says what each function does.
namespace taper::cpu::TAPER_ISA {

constexpr int lanes = 8;
constexpr int registers = 16;
using Vec = float __attribute__((vector_size(32)));

inline Vec splat(float x) { return _mm256_set1_ps(x); }
inline Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
inline Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
inline Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
inline Vec sqrt(Vec x) { return _mm256_sqrt_ps(x); }

inline Vec zip_low(Vec a, Vec b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
inline Vec zip_high(Vec a, Vec b) { return __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15); }

inline __m256i first_lanes(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
inline Vec load_first(const float* source, int count) { return _mm256_maskload_ps(source, first_lanes(count)); }
inline void store_first(float* target, Vec x, int count) { _mm256_maskstore_ps(target, first_lanes(count), x); }

}  // namespace taper::cpu::TAPER_ISA
