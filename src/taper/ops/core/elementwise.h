#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

struct Unary {
  Value input;
  TAPER_ARGUMENTS(input)
};
extern const Op<Unary> neg, abs, sign, floor, ceil, round, trunc, bitwise_not;
/// Of floats only.
extern const Op<Unary> exp, expm1, log, log1p, sqrt, rsqrt, reciprocal, sin, cos, tan, erf;
extern const Op<Unary> log2, log10, asin, acos, atan, sinh, cosh, asinh, acosh, atanh;

/// The operands have one dtype, and broadcast.
struct Binary {
  Value a, b;
  TAPER_ARGUMENTS(a, b)
};
extern const Op<Binary> add, sub, mul, pow, minimum, maximum, remainder, fmod, floor_divide, trunc_divide;
/// Of floats only.
extern const Op<Binary> div, atan2;
/// Of integers only.
extern const Op<Binary> shift_left, shift_right;
/// On bools these are the logical operators.
extern const Op<Binary> bitwise_and, bitwise_or, bitwise_xor;
/// These give bools.
extern const Op<Binary> eq, ne, lt, le, gt, ge;

struct Where {
  Value condition, if_true, if_false;
  TAPER_ARGUMENTS(condition, if_true, if_false)
};
extern const Op<Where> where;

struct Cast {
  Value input;
  DType dtype;
  TAPER_ARGUMENTS(input, dtype)
};
extern const Op<Cast> cast;

/// The type of a float function's result.
template <class Args>
Type same_float(const Args& args) {
  require_float(args.input);
  return args.input.type();
}

}  // namespace taper::ops
