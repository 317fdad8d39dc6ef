
#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

template <const Op<Unary>& op>
Value of_same(Value self) {
  return op({self});
}

template <const Op<Unary>& op>
Value rounding(Value self) {
  return is_float(self.dtype()) ? op({self}) : self;
}

template <const Op<Binary>& op>
Value arithmetic(const Operand& self, const Operand& other) {
  return promoted(op, self, other);
}

template <const Op<Binary>& op>
Value comparison(const Operand& self, const Operand& other) {
  return compared(op, self, other);
}

template <const Op<Binary>& op>
Value logical(Value self, Value other) {
  return op({cast({self, DType::boolean}), cast({other, DType::boolean})});
}

template <const Op<Binary>& op>
Value with_alpha(const Operand& self, const Operand& other, const Operand& alpha) {
  if (alpha.known() == 1) return promoted(op, self, other);
  const DType dtype = result_type(self, other);
  const DType inner = compute_type(dtype);
  return cast({op({self.to(inner), mul({other.to(inner), alpha.to(inner)})}), dtype});
}

Value divide(const Operand& self, const Operand& other, const std::optional<std::string>& mode) {
  if (!mode) return promoted_to_float(div, self, other);
  require(mode == "floor" || mode == "trunc", "expected the rounding mode 'floor' or 'trunc', got '{}'", *mode);
  return promoted(mode == "floor" ? floor_divide : trunc_divide, self, other);
}

/// Unlike other arithmetic, a remainder rounds a number to the precision of a half tensor.
template <const Op<Binary>& op>
Value remainder_of(const Operand& self, const Operand& other) {
  const DType dtype = result_type(self, other);
  return op({self.to(dtype), other.to(dtype)});
}

/// Spelt out for integers, because stock ExecuTorch's kernel gives those the sign of the dividend.
Value floored_remainder(const Operand& self, const Operand& other) {
  const DType dtype = result_type(self, other);
  if (is_float(dtype)) return remainder_of<remainder>(self, other);
  const Value divisor = other.to(dtype);
  const Value rest = fmod({self.to(dtype), divisor});
  return choose(unequal(rest, 0) & ne({rest < 0, divisor < 0}), rest + divisor, rest);
}

void add_unary(Library& library) {
  library.define("neg|negative(self)", of_same<neg>);
  library.define("abs|absolute(self)", of_same<abs>);
  library.define("sign|sgn(self)", of_same<sign>);
  library.define("floor(self)", rounding<floor>);
  library.define("ceil(self)", rounding<ceil>);
  library.define("round(self)", rounding<round>);
  library.define("trunc|fix(self)", rounding<trunc>);
  library.define("exp(self)", of_float<exp>);
  library.define("expm1|special_expm1(self)", of_float<expm1>);
  library.define("log(self)", of_float<log>);
  library.define("log1p|special_log1p(self)", of_float<log1p>);
  library.define("sqrt(self)", of_float<sqrt>);
  library.define("rsqrt(self)", of_float<rsqrt>);
  library.define("reciprocal(self)", of_float<reciprocal>);
  library.define("sin(self)", of_float<sin>);
  library.define("cos(self)", of_float<cos>);
  library.define("tan(self)", of_float<tan>);
  library.define("erf|special_erf(self)", of_float<erf>);
  library.define("square(self)", [](Value self) { return power(self, 2); });
}

void add_binary(Library& library) {
  library.define("add.Tensor|add.Scalar(self, other, alpha=1)", with_alpha<add>);
  library.define("sub.Tensor|sub.Scalar|subtract.Tensor|subtract.Scalar(self, other, alpha=1)", with_alpha<sub>);
  library.define("rsub.Tensor|rsub.Scalar(self, other, alpha=1)",
                 [](const Operand& self, const Operand& other, const Operand& alpha) {
                   return with_alpha<sub>(other, self, alpha);
                 });
  library.define("mul.Tensor|mul.Scalar|multiply.Tensor|multiply.Scalar(self, other)", arithmetic<mul>);
  library.define(
      "div.Tensor|div.Scalar|div.Tensor_mode|div.Scalar_mode|divide.Tensor|divide.Scalar|divide.Tensor_mode|"
      "divide.Scalar_mode|true_divide.Tensor|true_divide.Scalar(self, other, rounding_mode=None)",
      divide);
  library.define("floor_divide|floor_divide.Scalar(self, other)", arithmetic<floor_divide>);
  library.define("remainder.Tensor|remainder.Scalar|remainder.Scalar_Tensor(self, other)", floored_remainder);
  library.define("fmod.Tensor|fmod.Scalar(self, other)", remainder_of<fmod>);
  library.define("pow.Tensor_Tensor|pow.Tensor_Scalar|pow.Scalar(self, exponent)", power);
  library.define("minimum|min.other(self, other)", arithmetic<minimum>);
  library.define("maximum|max.other(self, other)", arithmetic<maximum>);
}

void add_logic(Library& library) {
  library.define("eq.Tensor|eq.Scalar(self, other)", comparison<eq>);
  library.define("ne.Tensor|ne.Scalar|not_equal.Tensor|not_equal.Scalar(self, other)", comparison<ne>);
  library.define("lt.Tensor|lt.Scalar|less.Tensor|less.Scalar(self, other)", comparison<lt>);
  library.define("le.Tensor|le.Scalar|less_equal.Tensor|less_equal.Scalar(self, other)", comparison<le>);
  library.define("gt.Tensor|gt.Scalar|greater.Tensor|greater.Scalar(self, other)", comparison<gt>);
  library.define("ge.Tensor|ge.Scalar|greater_equal.Tensor|greater_equal.Scalar(self, other)", comparison<ge>);

  library.define("bitwise_not(self)", of_same<bitwise_not>);
  library.define("bitwise_and.Tensor|bitwise_and.Scalar|__and__.Tensor|__and__.Scalar(self, other)",
                 arithmetic<bitwise_and>);
  library.define("bitwise_or.Tensor|bitwise_or.Scalar|__or__.Tensor|__or__.Scalar(self, other)",
                 arithmetic<bitwise_or>);
  library.define("bitwise_xor.Tensor|bitwise_xor.Scalar|__xor__.Tensor|__xor__.Scalar(self, other)",
                 arithmetic<bitwise_xor>);
  library.define(
      "bitwise_left_shift.Tensor|bitwise_left_shift.Tensor_Scalar|bitwise_left_shift.Scalar_Tensor|"
      "__lshift__.Tensor|__lshift__.Scalar(self, other)",
      arithmetic<shift_left>);
  library.define(
      "bitwise_right_shift.Tensor|bitwise_right_shift.Tensor_Scalar|bitwise_right_shift.Scalar_Tensor|"
      "__rshift__.Tensor|__rshift__.Scalar(self, other)",
      arithmetic<shift_right>);
  library.define("logical_not(self)", [](Value self) { return bitwise_not({cast({self, DType::boolean})}); });
  library.define("logical_and(self, other)", logical<bitwise_and>);
  library.define("logical_or(self, other)", logical<bitwise_or>);
  library.define("logical_xor(self, other)", logical<bitwise_xor>);

  library.define("where.self|where.ScalarSelf|where.ScalarOther|where.Scalar(condition, self, other)", choose);
  library.define("masked_fill.Scalar|masked_fill.Tensor(self, mask, value)",
                 [](Value self, Value mask, const Operand& value) {
                   return where({mask, value.to(self.dtype()), self});
                 });
}

}  // namespace

void add_aten_arithmetic(Library& library) {
  add_unary(library);
  add_binary(library);
  add_logic(library);
}

}  // namespace taper::ops
