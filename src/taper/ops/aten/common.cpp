#include "taper/ops/aten/common.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "taper/base/limits.h"
#include "taper/ir/builder.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ops/core/control.h"
#include "taper/ops/core/matrix.h"

namespace taper::ops {

Value flat(Value x) { return view({x, {x.numel()}}); }
Value at_least_vector(Value x) { return x.rank() == 0 ? flat(x) : x; }

Value with_axes(Value x, int64_t first, int64_t last, const Dims& middle) {
  return view({x, joined(joined(sub_shape(x.shape(), 0, first), middle), sub_shape(x.shape(), last, x.rank()))});
}

Value move_axis(Value x, int64_t from, int64_t to) {
  from = wrap_axis(from, x.rank());
  to = wrap_axis(to, x.rank());
  if (from == to) return x;
  Ints axes = axis_range(0, x.rank());
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return permute({x, axes});
}

Value part(Value x, int64_t axis, const std::optional<Dim>& start, const std::optional<Dim>& end) {
  return slice(python_slice(x, axis, start, end, 1));
}

Value concatenate(const Values& tensors, int64_t dim) {
  require(!tensors.empty(), "expected at least one tensor");
  DType dtype = tensors.front().dtype();
  for (const Value tensor : tensors) dtype = promote_types(dtype, tensor.dtype());
  Values parts;
  for (const Value tensor : tensors) {
    // PyTorch lets a tensor of shape [0] stand beside tensors of any rank.
    if (tensor.shape() != Dims{0}) parts.push_back(cast({tensor, dtype}));
  }
  return parts.empty() ? cast({tensors.front(), dtype}) : cat({parts, wrap_axis(dim, parts.front().rank())});
}

Value stack(const Values& tensors, int64_t dim) {
  Values parts;
  for (const Value tensor : tensors) parts.push_back(unsqueeze(tensor, dim));
  return concatenate(parts, dim);
}

Value flip(Value x, const Ints& dims) {
  for (const int64_t axis : wrap_axes(dims, x.rank())) {
    if (x.rank() > 0 && x.dim(axis) != 1) x = take_along(x, axis, (x.dim(axis) - 1) - arange({x.dim(axis)}));
  }
  return x;
}

Value take_along(Value x, int64_t axis, Value indices) {
  axis = wrap_axis(axis, x.rank());
  if (indices.numel() == 0) return with_axes(slice({x, axis, 0, 0}), axis, axis + 1, indices.shape());
  return with_axes(index_select({x, axis, flat(indices)}), axis, axis + 1, indices.shape());
}

Value diagonal(Value x, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t rows = wrap_axis(dim1, x.rank());
  const int64_t columns = wrap_axis(dim2, x.rank());
  require(rows != columns, "a diagonal needs two different dimensions");
  const Dim row = max(-Dim(offset), 0);
  const Dim column = max(offset, 0);
  const Dim length = max(min(x.dim(rows) - row, x.dim(columns) - column), 0);
  const Value matrices = move_axis(move_axis(x, rows, -1), columns > rows ? columns - 1 : columns, -1);
  const Value lines = with_axes(matrices, x.rank() - 2, x.rank(), {x.dim(rows) * x.dim(columns)});
  return take_along(lines, -1, arange({length}) * (x.dim(columns) + 1) + (row * x.dim(columns) + column));
}

Value window_positions(const Dim& count, const Dim& size, int64_t step, int64_t dilation) {
  return unsqueeze(arange({count}) * step, 1) + arange({size}) * dilation;
}

Value unfold(Value x, int64_t dim, const Dim& size, int64_t step) {
  if (x.rank() == 0) return part(flat(x), 0, 0, size);
  const int64_t axis = wrap_axis(dim, x.rank());
  require(step > 0, "expected a positive step, got {}", step);
  return move_axis(take_along(x, axis, window_positions(floor_div(x.dim(axis) - size, step) + 1, size, step)), axis + 1,
                   -1);
}

int64_t piece_count(const Dim& count) {
  const std::optional<int64_t> example = example_value(count);
  require(example && *example >= 0, "cannot split a tensor into {} pieces", count);
  require(std::cmp_less_equal(*example, limits::nodes_per_operator), "it has {} results, which is more than {}",
          *example, limits::nodes_per_operator);
  return *example;
}

Value as_indices(Value x) { return cast({x, DType::i64}); }
Value counting(const Dim& count, DType dtype) { return cast({arange({count}), dtype}); }
Value filled_like(Value x, const Operand& value) { return expand({value.to(x.dtype()), x.shape()}); }
Value clip(Value x, const Operand& low, const Operand& high) {
  return promoted(minimum, promoted(maximum, x, low), high);
}
Value is_infinite(Value x) { return equal(abs({to_float(x)}), HUGE_VAL); }

/// Starting from the nearer end makes a weight of 1 give exactly `to`.
Value lerp(Value from, Value to, const Operand& weight) {
  const Value share = weight.to(from.dtype());
  const Value span = to - from;
  return choose(abs({share}) < 0.5, from + share * span, to - span * (1 - share));
}

Value xlogy(Value x, Value y) { return choose(equal(x, 0) & ~is_nan(y), 0, x * log({y})); }

Value log_add_exp(Value a, Value b) {
  return choose(equal(a, b) & is_infinite(a), a, maximum({a, b}) + log1p({exp({-abs({a - b})})}));
}

/// Scaled by the larger side, so that no square overflows.
Value hypot(Value a, Value b) {
  const Value larger = maximum({abs({a}), abs({b})});
  const Value ratio = choose(equal(larger, 0), 0, minimum({abs({a}), abs({b})}) / larger);
  return choose(is_infinite(a) | is_infinite(b), HUGE_VAL, larger * sqrt({ratio * ratio + 1}));
}

Value log_sigmoid(Value x) { return promoted(minimum, x, 0) - log1p({exp({-abs({x})})}); }

/// Some exponents PyTorch computes without `pow`.
Value power(const Operand& self, const Operand& exponent) {
  const DType dtype = result_type(self, exponent);
  const std::optional<double> n = exponent.known();
  if (!n || self.is_number() || !is_float(dtype)) return promoted(pow, self, exponent);
  const Value x = self.to(dtype);
  if (n == 1) return x;
  if (n == 2) return x * x;
  if (n == 3 && !is_half(dtype)) return x * x * x;
  if (n == 0.5) return sqrt({x});
  if (n == -0.5) return rsqrt({x});
  if (n == -1) return reciprocal({x});
  return promoted(pow, x, exponent);
}

Value multiply(Value a, Value b) {
  const Value result = matmul({a.rank() == 1 ? unsqueeze(a, 0) : a, b.rank() == 1 ? unsqueeze(b, 1) : b});
  Ints added;
  if (a.rank() == 1) added.push_back(-2);
  if (b.rank() == 1) added.push_back(-1);
  return squeeze(result, added);
}

Value vector_norm(Value x, double order, const Axes& dim, bool keepdim) {
  const Value wide = to_compute(x);
  const auto total = [&](const Op<Reduce>& op, Value terms) { return reduce(op, terms, dim, keepdim); };
  if (order == 0) return cast({total(sum, cast({unequal(wide, 0), wide.dtype()})), x.dtype()});
  if (std::isinf(order) && reduced_count(x, dim) != 0) return total(order > 0 ? amax : amin, abs({x}));
  if (std::isinf(order)) return total(sum, x);
  return cast({power(total(sum, power(order == 2 ? wide : abs({wide}), order)), 1 / order), x.dtype()});
}

Value to_accumulator(Value x, MaybeDType dtype) {
  return cast({x, dtype.value_or(is_float(x.dtype()) ? x.dtype() : DType::i64)});
}

Dim reduced_count(Value x, const Axes& dim) {
  if (!dim || dim->empty() || x.rank() == 0) return x.numel();
  Dim count = 1;
  for (const int64_t axis : *dim) count = count * x.dim(axis);
  return count;
}

Ints doubling_steps(const Dim& size) {
  Ints steps;
  for (int64_t step = 1; step < std::min(size.range().max, int64_t{1} << 40); step *= 2) steps.push_back(step);
  return steps;
}

Dim size_from(Value x) {
  Dim size = Builder::current().graph().add_symbol({.min = 0});
  read_size({view({as_indices(x), {}}), size});
  return size;
}

}  // namespace taper::ops
