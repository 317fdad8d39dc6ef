#pragma once

// Arithmetic with PyTorch's type promotion, so that a definition reads like the formula: `x * sigmoid({x * 1.702})`.

#include "taper/ops/core/elementwise.h"

namespace taper::ops {

/// A tensor or a Python number. The two promote differently.
class Operand {
 public:
  Operand() = default;
  template <class T>
  requires std::is_constructible_v<Argument, const T&> Operand(const T& value) : argument_(value) {}

  bool is_number() const { return argument_.get<Value>() == nullptr; }
  /// Of a number: bool, int64 or float64.
  DType dtype() const;
  /// The number, if it is known when compiling.
  std::optional<double> known() const;
  /// As a tensor of `dtype`, 0-d for a number.
  Value to(DType dtype) const;

  friend void read(const Argument& from, Operand& to);

 private:
  Argument argument_;
};
using MaybeOperand = std::optional<Operand>;

/// `torch.result_type`
DType result_type(std::span<const Operand> operands);
DType result_type(const Operand& a, const Operand& b);
/// What a float function of this dtype returns.
DType float_type(DType dtype);
/// What PyTorch computes this dtype in: float32 for the half types.
DType compute_type(DType dtype);
Value to_float(Value x);
Value to_compute(Value x);

/// `op` on the operands' common dtype.
Value promoted(const Op<Binary>& op, const Operand& a, const Operand& b);
/// The same, where integers give floats.
Value promoted_to_float(const Op<Binary>& op, const Operand& a, const Operand& b);
Value compared(const Op<Binary>& op, const Operand& a, const Operand& b);
/// `torch.where`
Value choose(Value condition, const Operand& if_true, const Operand& if_false);

Value operator-(Value x);

template <class A, class B>
concept EitherIsTensor = std::is_same_v<A, Value> || std::is_same_v<B, Value>;

template <class A, class B>
requires EitherIsTensor<A, B> Value operator+(const A& a, const B& b) { return promoted(add, a, b); }
template <class A, class B>
requires EitherIsTensor<A, B> Value operator-(const A& a, const B& b) { return promoted(sub, a, b); }
template <class A, class B>
requires EitherIsTensor<A, B> Value operator*(const A& a, const B& b) { return promoted(mul, a, b); }
template <class A, class B>
requires EitherIsTensor<A, B> Value operator/(const A& a, const B& b) { return promoted_to_float(div, a, b); }

// `==` compares handles, so elementwise equality is spelled out.
Value equal(const Operand& a, const Operand& b);
Value unequal(const Operand& a, const Operand& b);
Value operator<(Value a, const Operand& b);
Value operator<=(Value a, const Operand& b);
Value operator>(Value a, const Operand& b);
Value operator>=(Value a, const Operand& b);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator~(Value x);
Value is_nan(Value x);

// These would otherwise hide the arithmetic of sizes.
using ir::operator+;
using ir::operator-;
using ir::operator*;

}  // namespace taper::ops
