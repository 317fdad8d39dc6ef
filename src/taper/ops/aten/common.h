#pragma once

// What the definitions of ATen operators share. Each function has the meaning of its namesake in PyTorch.

#include "taper/ops/core/factory.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {

/// No axes, or an empty list, means all of them.
using Axes = std::optional<Ints>;
using MaybeDType = std::optional<DType>;

// Shapes

Value flat(Value x);
Value at_least_vector(Value x);
/// Gives the axes [first, last) the sizes `middle`.
Value with_axes(Value x, int64_t first, int64_t last, const Dims& middle);
Value move_axis(Value x, int64_t from, int64_t to);
/// Python's `x[..., start:end]` on that axis.
Value part(Value x, int64_t axis, const std::optional<Dim>& start, const std::optional<Dim>& end = std::nullopt);
Value concatenate(const Values& tensors, int64_t dim);
Value stack(const Values& tensors, int64_t dim);
Value flip(Value x, const Ints& dims);
/// `widths` are pairs that start at the last axis. A negative one crops.
Value pad_constant(Value x, const Dims& widths, double value);
Value pad_in_mode(Value x, const Dims& widths, const std::string& mode, std::optional<double> value);
/// Replaces `axis` by the axes of `indices`, which pick from it.
Value take_along(Value x, int64_t axis, Value indices);
Value diagonal(Value x, int64_t offset, int64_t dim1, int64_t dim2);
Value unfold(Value x, int64_t dim, const Dim& size, int64_t step);
/// The positions [count, size] that windows `step` apart cover.
Value window_positions(const Dim& count, const Dim& size, int64_t step, int64_t dilation = 1);
/// The number of pieces of a split, which an export fixes even for a dynamic size.
int64_t piece_count(const Dim& count);

// Numbers

Value as_indices(Value x);
/// 0, 1, ..., count - 1, in `dtype`.
Value counting(const Dim& count, DType dtype);
Value filled_like(Value x, const Operand& value);
Value clip(Value x, const Operand& low, const Operand& high);
Value is_infinite(Value x);
Value lerp(Value from, Value to, const Operand& weight);
/// `x * log(y)`, and zero where x is.
Value xlogy(Value x, Value y);
Value log_add_exp(Value a, Value b);
Value hypot(Value a, Value b);
Value log_sigmoid(Value x);
Value power(const Operand& self, const Operand& exponent);
/// `torch.matmul`
Value multiply(Value a, Value b);
Value vector_norm(Value x, double order, const Axes& dim, bool keepdim);
/// Integers and bools add up in int64.
Value to_accumulator(Value x, MaybeDType dtype);
/// How many elements a reduction over `dim` takes in for each result.
Dim reduced_count(Value x, const Axes& dim);
/// The steps of 1, 2, 4 and so on that are shorter than `size` can be.
Ints doubling_steps(const Dim& size);
/// A size that the one element of `x` gives at run time.
Dim size_from(Value x);

template <auto formula, bool in_double>
struct Widened;

template <class... Rest, Value (*formula)(Value, Rest...), bool in_double>
struct Widened<formula, in_double> {
  static Value call(Value self, Rest... rest) {
    const DType dtype = float_type(self.dtype());
    return cast({formula(cast({self, in_double ? DType::f64 : compute_type(dtype)}), rest...), dtype});
  }
};

/// A formula as a float function of its first argument. Integers become floats, and half precision is rounded once, at
/// the end, as PyTorch's own kernels do.
template <auto formula>
constexpr auto in_float = &Widened<formula, false>::call;
/// The same in float64, for a formula that loses digits.
template <auto formula>
constexpr auto in_double = &Widened<formula, true>::call;

/// As `in_float`, for two operands that promote.
template <Value (*formula)(Value, Value)>
Value both_in_float(const Operand& self, const Operand& other) {
  const DType dtype = float_type(result_type(self, other));
  const Value left = self.to(compute_type(dtype));
  return cast({formula(left, other.to(left.dtype())), dtype});
}

template <const Op<Unary>& op>
Value of_float(Value self) {
  return op({to_float(self)});
}

}  // namespace taper::ops
