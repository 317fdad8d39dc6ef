#pragma once

#include "taper/cpu/simd/kernels.h"

// What the kernels build on one instruction set's vector_*.h, which is included first.
//
// The kernels are compiled once for each instruction set, in the namespace TAPER_ISA. They call no inline function
// from outside it, the standard library's included, for the reason that kernels.h gives.

/// For the loops over an array of accumulators, which stays in registers only if they are unrolled.
#define TAPER_UNROLL _Pragma("GCC unroll 32")

namespace taper::cpu::TAPER_ISA {

using Bits = uint32_t __attribute__((vector_size(sizeof(Vec))));
using UnalignedVec [[gnu::aligned(4)]] = Vec;

constexpr float infinity = __builtin_inff();

constexpr int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }
constexpr int64_t vectors_for(int64_t count) { return (count + lanes - 1) / lanes; }

template <int n>
struct Constant {
  static constexpr int value = n;
};

/// Calls `body` with `n`, which is from 1 to `most`, as a Constant.
template <int most, class Body>
void with_constant(int64_t n, Body body) {
  if (n == most) return body(Constant<most>{});
  if constexpr (most > 1) with_constant<most - 1>(n, body);
}

/// Cuts `count` items into the fewest tiles of at most `most`, as evenly as can be, because a very short tile has too
/// few accumulators to hide their latency. Calls `body(size, begin, end)` for each run of tiles of one Constant size.
template <int most, class Body>
void for_even_tiles(int64_t count, Body body) {
  const int64_t tiles = (count + most - 1) / most;
  for (int64_t begin = 0, size = (count + tiles - 1) / tiles; begin < count; --size) {
    const int64_t end = begin == 0 ? (count - tiles * (size - 1)) * size : count;
    with_constant<most>(size, [&](auto constant) { body(constant, begin, end); });
    begin = end;
  }
}

/// Hides how a counter or a pointer moves. The optimiser would derive more addresses from it than there are registers.
template <class T>
T opaque(T position) {
  asm volatile("" : "+r"(position));
  return position;
}

/// The lanes of a vector that are in use: all of them, or the first `count`, which for First are not all.
struct Whole {};
struct First {
  int count;
};
struct Part {
  int count;
};

inline Vec load(const float* source, Whole /*used*/ = {}) { return *reinterpret_cast<const UnalignedVec*>(source); }
inline void store(float* target, Vec x, Whole /*used*/ = {}) { *reinterpret_cast<UnalignedVec*>(target) = x; }
inline Vec load(const float* source, First used) { return load_first(source, used.count); }
inline void store(float* target, Vec x, First used) { store_first(target, x, used.count); }
inline Vec load(const float* source, Part used) {
  return used.count == lanes ? load(source) : load_first(source, used.count);
}
inline void store(float* target, Vec x, Part used) {
  used.count == lanes ? store(target, x) : store_first(target, x, used.count);
}

/// Bytes, one in each lane.
inline Ints load(const uint8_t* source, Whole /*used*/) { return load_bytes(source, lanes); }
inline void store(uint8_t* target, Ints x, Whole /*used*/) { store_bytes(target, x, lanes); }
inline Ints load(const uint8_t* source, Part used) { return load_bytes(source, used.count); }
inline void store(uint8_t* target, Ints x, Part used) { store_bytes(target, x, used.count); }

inline Ints bits_of(Vec x) { return reinterpret_cast<Ints>(x); }
inline Vec from_bits(Ints x) { return reinterpret_cast<Vec>(x); }
inline Vec to_float(Ints x) { return __builtin_convertvector(x, Vec); }
/// Wraps on overflow.
inline Ints add(Ints a, Ints b) {
  return reinterpret_cast<Ints>(reinterpret_cast<Bits>(a) + reinterpret_cast<Bits>(b));
}

/// The lanes in use when `left` floats remain.
inline Part up_to(int64_t left) { return {static_cast<int>(min(left, lanes))}; }

/// `x`, with `filler` in the lanes that are not in use.
inline Vec padded(Vec x, float /*filler*/, Whole /*used*/) { return x; }
inline Vec padded(Vec x, float filler, Part used) {
  Ints lane{};
  TAPER_UNROLL for (int i = 0; i < lanes; ++i) lane[i] = i;
  return lane < used.count ? x : splat(filler);
}

/// Calls `body(index, used)` for each vector of `count` floats.
template <class Body>
[[gnu::flatten]] inline void for_vectors(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) body(i, Whole{});
  if (i < count) body(i, Part{static_cast<int>(count - i)});
}

/// Combines the lanes of `x`.
template <class Combine>
float fold(Vec x, Combine combine) {
  TAPER_UNROLL for (int width = lanes; width > 1; width /= 2) x = combine(zip_low(x, x), zip_high(x, x));
  return x[0];
}

}  // namespace taper::cpu::TAPER_ISA
