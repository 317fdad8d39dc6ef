#pragma once

#include <cstdint>

// The numbers of these enumerators are part of the blob format: add new ones just before `count`.
namespace taper::cpu {

/// A function of one element `x` and up to two parameters, `a` and `b`.
enum class UnaryKind : uint8_t {
  clamp,  ///< min(max(x, a), b), which covers ReLU and hardtanh.
  abs,
  neg,
  square,
  sqrt,
  rsqrt,
  reciprocal,
  floor,
  ceil,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  erf,
  tanh,
  sigmoid,
  silu,
  gelu,
  gelu_tanh,
  hardsigmoid,
  hardswish,
  leaky_relu,  ///< x above 0, else a * x.
  elu,         ///< x above 0, else a * (exp(x) - 1).
  count,
};

/// A function of two elements, `x` and `y`.
enum class BinaryKind : uint8_t {
  add,
  sub,
  mul,
  div,
  minimum,
  maximum,
  pow,
  prelu,  ///< x above 0, else x * y.
  count,
};

/// How many elements become one.
enum class Reduction : uint8_t { sum, mean, max, min, count };

}  // namespace taper::cpu
