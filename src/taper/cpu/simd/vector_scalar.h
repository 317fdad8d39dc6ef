#pragma once

#include <cstdint>

// The vector type for any CPU. It uses no intrinsics: the compiler maps its four lanes to whatever the baseline
// instruction set has, which may be scalar registers.
namespace taper::cpu::TAPER_ISA {

constexpr int lanes = 4;
constexpr int registers = 16;
using Vec = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));

inline Vec splat(float x) { return Vec{x, x, x, x}; }
inline Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
/// On every instruction set, `min` and `max` give `b` if either is NaN.
inline Vec min(Vec a, Vec b) { return a < b ? a : b; }
inline Vec max(Vec a, Vec b) { return a > b ? a : b; }
/// NaN stays NaN.
inline Vec clamp(Vec x, Vec low, Vec high) { return min(high, max(low, x)); }
inline Vec sqrt(Vec x) {
  return Vec{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}

/// Interleave the lower, or the upper, halves of two vectors.
inline Vec zip_low(Vec a, Vec b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); }
inline Vec zip_high(Vec a, Vec b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); }

/// These touch only the first `count` floats, which are at least one and fewer than `lanes`. The other lanes load as
/// zero.
inline Vec load_first(const float* source, int count) {
  Vec x{};
  for (int i = 0; i < count; ++i) x[i] = source[i];
  return x;
}
inline void store_first(float* target, Vec x, int count) {
  for (int i = 0; i < count; ++i) target[i] = x[i];
}

/// The first `count` lanes, from unsigned bytes or to their lowest bytes.
inline Ints load_bytes(const uint8_t* source, int count) {
  Ints x{};
  for (int i = 0; i < count; ++i) x[i] = source[i];
  return x;
}
inline void store_bytes(uint8_t* target, Ints x, int count) {
  for (int i = 0; i < count; ++i) target[i] = static_cast<uint8_t>(x[i]);
}

/// Makes `x` exist as it is. The optimiser would otherwise regroup integer sums until they no longer fit the registers.
inline Ints settled(Ints x) { return x; }

/// Two unsigned bytes for each lane, as 16 bits each.
inline Ints load_byte_pairs(const uint8_t* source) {
  Ints x{};
  for (int i = 0; i < lanes; ++i) x[i] = source[2 * i] | source[2 * i + 1] << 16;
  return x;
}

/// Adds to each lane the two products of signed 16 bits. `a` is the same in all lanes.
inline Ints add_pairs(Ints sums, Ints a, Ints b) {
  using Unsigned = uint32_t __attribute__((vector_size(16)));
  const auto low = [](Ints x) { return ((x & 0xffff) ^ 0x8000) - 0x8000; };
  const Ints products = low(a) * low(b) + (a >> 16) * (b >> 16);
  return reinterpret_cast<Ints>(reinterpret_cast<Unsigned>(sums) + reinterpret_cast<Unsigned>(products));
}

/// In each half of a lane, the sum of the two products of a small unsigned byte and a signed one.
inline Ints multiply_byte_pairs(Ints small, Ints b) {
  using Shorts = int16_t __attribute__((vector_size(16)));
  const auto x = reinterpret_cast<Shorts>(small);
  const auto y = reinterpret_cast<Shorts>(b);
  return reinterpret_cast<Ints>((x & 0xff) * (((y & 0xff) ^ 0x80) - 0x80) + (x >> 8) * (y >> 8));
}

}  // namespace taper::cpu::TAPER_ISA
