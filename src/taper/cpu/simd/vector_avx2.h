#pragma once

#include <immintrin.h>

#include <cstdint>

// The vector type for AVX2 with FMA. vector_scalar.h says what each function does.
namespace taper::cpu::TAPER_ISA {

constexpr int lanes = 8;
constexpr int registers = 16;
using Vec = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));

inline Vec splat(float x) { return _mm256_set1_ps(x); }
inline Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
inline Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
inline Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
inline Vec clamp(Vec x, Vec low, Vec high) { return min(high, max(low, x)); }
inline Vec sqrt(Vec x) { return _mm256_sqrt_ps(x); }

inline Vec zip_low(Vec a, Vec b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
inline Vec zip_high(Vec a, Vec b) { return __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15); }

inline __m256i first_lanes(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
inline Vec load_first(const float* source, int count) { return _mm256_maskload_ps(source, first_lanes(count)); }
inline void store_first(float* target, Vec x, int count) { _mm256_maskstore_ps(target, first_lanes(count), x); }

inline __m256i native(Ints x) { return reinterpret_cast<__m256i>(x); }

inline Ints load_bytes(const uint8_t* source, int count) {
  uint64_t bytes = 0;
  if (count == lanes) __builtin_memcpy(&bytes, source, lanes);
  for (int i = 0; i < count % lanes; ++i) bytes |= uint64_t{source[i]} << (8 * i);
  return reinterpret_cast<Ints>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(static_cast<int64_t>(bytes))));
}
inline void store_bytes(uint8_t* target, Ints x, int count) {
  const __m256i halves = _mm256_shuffle_epi8(native(x), _mm256_set1_epi32(0x0c080400));
  const __m128i bytes = _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  if (count == lanes) return _mm_storel_epi64(reinterpret_cast<__m128i*>(target), bytes);
  for (int i = 0; i < count; ++i) target[i] = static_cast<uint8_t>(_mm_cvtsi128_si64(bytes) >> (8 * i));
}

inline Ints settled(Ints x) {
  asm volatile("" : : "x"(x));
  return x;
}

inline Ints load_byte_pairs(const uint8_t* source) {
  return reinterpret_cast<Ints>(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
}
/// A tile leaves one register free. The compiler finds the way to manage with that only if it sees both steps as one.
inline Ints add_pairs(Ints sums, Ints a, Ints b) {
  Ints products;
  asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(a), "x"(b));
  return sums;
}
inline Ints multiply_byte_pairs(Ints small, Ints b) {
  return reinterpret_cast<Ints>(_mm256_maddubs_epi16(native(small), native(b)));
}

#ifdef TAPER_QUADS
/// Whether `add_quads` takes the bytes of `a` as signed.
constexpr bool quads_are_signed = false;
/// Adds to each lane the four products of a byte of `a` and a signed one of `b`.
inline Ints add_quads(Ints sums, Ints a, Ints b) {
  return reinterpret_cast<Ints>(_mm256_dpbusd_avx_epi32(native(sums), native(a), native(b)));
}
#endif

}  // namespace taper::cpu::TAPER_ISA
