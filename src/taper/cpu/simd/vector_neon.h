#pragma once

#include <arm_neon.h>

#include <cstdint>

// The vector type for AArch64. vector_scalar.h says what each function does.
namespace taper::cpu::TAPER_ISA {

constexpr int lanes = 4;
constexpr int registers = 32;
using Vec = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));

inline Vec splat(float x) { return vdupq_n_f32(x); }
inline Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
/// Arm's own minimum gives NaN if either is NaN. Its other one gives the number, but only if the NaN is quiet.
inline Vec min(Vec a, Vec b) { return a < b ? a : b; }
inline Vec max(Vec a, Vec b) { return a > b ? a : b; }
inline Vec clamp(Vec x, Vec low, Vec high) { return vminq_f32(high, vmaxq_f32(low, x)); }
inline Vec sqrt(Vec x) { return vsqrtq_f32(x); }

inline Vec zip_low(Vec a, Vec b) { return vzip1q_f32(a, b); }
inline Vec zip_high(Vec a, Vec b) { return vzip2q_f32(a, b); }

inline Vec load_first(const float* source, int count) {
  return Vec{source[0], count > 1 ? source[1] : 0, count > 2 ? source[2] : 0, 0};
}
inline void store_first(float* target, Vec x, int count) {
  target[0] = x[0];
  if (count > 1) target[1] = x[1];
  if (count > 2) target[2] = x[2];
}

inline Ints load_bytes(const uint8_t* source, int count) {
  uint32_t bytes = 0;
  if (count == lanes) __builtin_memcpy(&bytes, source, lanes);
  for (int i = 0; i < count % lanes; ++i) bytes |= uint32_t{source[i]} << (8 * i);
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}
inline void store_bytes(uint8_t* target, Ints x, int count) {
  const uint8x8_t narrow = vqtbl1_u8(vreinterpretq_u8_s32(x), vcreate_u8(0x0c080400));
  const uint32_t bytes = vget_lane_u32(vreinterpret_u32_u8(narrow), 0);
  if (count == lanes) __builtin_memcpy(target, &bytes, lanes);
  for (int i = 0; i < count % lanes; ++i) target[i] = static_cast<uint8_t>(bytes >> (8 * i));
}

inline Ints settled(Ints x) {
  asm volatile("" : : "w"(x));
  return x;
}

inline Ints load_byte_pairs(const uint8_t* source) { return vreinterpretq_s32_u16(vmovl_u8(vld1_u8(source))); }
// GCC would first copy a[0] to every lane, so the instructions that multiply by one lane are spelled out.
inline Ints add_pairs(Ints sums, Ints a, Ints b) {
  const int16x8_t pairs = vreinterpretq_s16_s32(b);
  const int16x8_t apart = __builtin_shufflevector(pairs, pairs, 0, 2, 4, 6, 1, 3, 5, 7);
  asm("smlal %0.4s, %1.4h, %2.h[0]\n\tsmlal2 %0.4s, %1.8h, %2.h[1]" : "+&w"(sums) : "w"(apart), "x"(a[0]));
  return sums;
}
inline Ints multiply_byte_pairs(Ints small, Ints b) {
  const int8x16_t x = vreinterpretq_s8_s32(small);
  const int8x16_t y = vreinterpretq_s8_s32(b);
  return vreinterpretq_s32_s16(vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y)));
}

#ifdef TAPER_QUADS
constexpr bool quads_are_signed = true;
/// `a` is the same in all lanes.
inline Ints add_quads(Ints sums, Ints a, Ints b) {
  asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(b), "w"(a[0]));
  return sums;
}
#endif

#ifdef TAPER_SQUARES
/// `a` and `b` each hold two runs of eight signed bytes. Adds the dot products a0 b0, a0 b1, a1 b0 and a1 b1.
inline Ints add_square(Ints sums, Ints a, Ints b) {
  return vmmlaq_s32(sums, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b));
}
/// Two words from each place.
inline Ints load_halves(const float* low, const float* high) {
  return vreinterpretq_s32_f32(vcombine_f32(vld1_f32(low), vld1_f32(high)));
}
inline Ints low_halves(Ints a, Ints b) { return __builtin_shufflevector(a, b, 0, 1, 4, 5); }
inline Ints high_halves(Ints a, Ints b) { return __builtin_shufflevector(a, b, 2, 3, 6, 7); }
#endif

}  // namespace taper::cpu::TAPER_ISA
