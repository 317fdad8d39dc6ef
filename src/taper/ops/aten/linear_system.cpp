// Small linear systems, by elimination in float64 with one step in the graph for each column.

#include "taper/ops/aten/common.h"
#include "taper/ops/core/control.h"

namespace taper::ops {
namespace {

constexpr int64_t largest_matrix = 128;

int64_t order_of(Value matrix) {
  require_same_size(matrix.dim(-2), matrix.dim(-1), "the sides of the matrix");
  const int64_t order = matrix.dim(-1).value();
  require(order <= largest_matrix, "expected a matrix of at most {} rows, got {}", largest_matrix, order);
  return order;
}

Value wide(Value x) { return cast({x, DType::f64}); }
Value transposed(Value x) { return transpose(x, -1, -2); }
Value row_numbers(Value matrix) { return unsqueeze(arange({matrix.dim(-2)}), 1); }
Dims batch_of(Value matrix) { return sub_shape(matrix.shape(), 0, matrix.rank() - 2); }
Value identity_like(Value matrix) {
  return expand({cast({equal(row_numbers(matrix), arange({matrix.dim(-1)})), matrix.dtype()}), matrix.shape()});
}
Value upper_part(Value matrix) { return choose(row_numbers(matrix) <= arange({matrix.dim(-1)}), matrix, 0); }
Value lower_part(Value matrix) { return choose(row_numbers(matrix) >= arange({matrix.dim(-1)}), matrix, 0); }

struct Elimination {
  Value solution;
  Value pivots;  ///< Negated wherever two rows were swapped, so that their product is the determinant.
};

/// Gauss and Jordan's elimination of [a, b].
Elimination eliminate(Value a, Value b, bool swap_rows) {
  const int64_t order = order_of(a);
  const Dims batch = broadcast_shapes(batch_of(a), batch_of(b));
  const auto spread = [&](Value x) { return expand({wide(x), joined(batch, {x.dim(-2), x.dim(-1)})}); };
  Value rest = concatenate({spread(a), spread(b)}, -1);
  const int64_t down = rest.rank() - 2;
  Values pivots{full({joined(batch, {1, 0}), 1, DType::f64})};
  for (int64_t step = 0; step < order; ++step) {
    const Value current = narrow(rest, down, step, 1);
    Value row = current;
    Value sign = scalar(1, DType::f64);
    if (swap_rows) {
      const Value best = argmax({abs({part(narrow(rest, -1, 0, 1), down, step)}), down}) + step;
      row = gather({rest, down, expand({best, current.shape()})});
      rest = where({equal(row_numbers(rest), best), current, rest});
      sign = choose(equal(best, step), sign, -sign);
    }
    const Value pivot = narrow(row, -1, 0, 1);
    pivots.push_back(pivot * sign);
    row = part(row, -1, 1) / choose(equal(pivot, 0), 1, pivot);
    rest = where({equal(row_numbers(rest), step), row, part(rest, -1, 1) - narrow(rest, -1, 0, 1) * row});
  }
  return {cast({rest, b.dtype()}), squeeze(concatenate(pivots, -1), {down})};
}

/// Solves `a @ x = b`, or `x @ a = b`. Like PyTorch, it stops at a singular matrix.
Value solve(Value a, Value b, bool left, bool swap_rows) {
  if (!left) return transposed(solve(transposed(a), transposed(b), true, swap_rows));
  const Elimination done = eliminate(a, b, swap_rows);
  check_that({~reduce(any, equal(done.pivots, 0), {}, false), "a matrix is singular"});
  return done.solution;
}

Value solve_general(Value a, Value b, bool left) {
  const bool vectors = b.rank() == 1 || b.shape() == sub_shape(a.shape(), 0, a.rank() - 1);
  return vectors ? squeeze(solve(a, unsqueeze(b, -1), left, true), {-1}) : solve(a, b, left, true);
}

Value inverse(Value a) { return solve(a, identity_like(a), true, true); }

Value solve_triangular(Value a, Value b, bool upper, bool left, bool unit) {
  const Value triangle = upper ? upper_part(a) : lower_part(a);
  return solve(unit ? choose(identity_like(a), 1, triangle) : triangle, b, left, false);
}

/// The product along the last axis.
Value product_of(Value x) { return squeeze(prod({x, x.rank() - 1}), {-1}); }
Value pivots_of(Value a) { return eliminate(a, part(a, -1, 0, 0), true).pivots; }
Value determinant(Value a) { return cast({product_of(pivots_of(a)), a.dtype()}); }

Values signed_log_determinant(Value a) {
  const Value pivots = pivots_of(a);
  return {cast({product_of(sign({pivots})), a.dtype()}),
          cast({reduce(sum, log({abs({pivots})}), Ints{-1}, false), a.dtype()})};
}

Value log_determinant(Value a) {
  const Values parts = signed_log_determinant(a);
  return log({parts[0]}) + parts[1];
}

Value cholesky(Value a, bool upper) {
  if (upper) return transposed(cholesky(transposed(a), false));
  Value rest = wide(a);
  Values columns{part(rest, -1, 0, 0)};
  for (int64_t step = 0, order = order_of(a); step < order; ++step) {
    const Value first = narrow(rest, -1, 0, 1);
    columns.push_back(choose(row_numbers(a) >= step, first / sqrt({narrow(first, -2, step, 1)}), 0));
    rest = part(rest, -1, 1) - columns.back() * transposed(part(columns.back(), -2, step + 1));
  }
  const Value factor = concatenate(columns, -1);
  check_that({~reduce(any, is_nan(factor), {}, false), "a matrix is not positive definite"});
  return cast({factor, a.dtype()});
}

Value cholesky_solve(Value b, Value factor, bool upper) {
  const Value lower = upper ? transposed(factor) : factor;
  return cast(
      {solve_triangular(transposed(lower), solve_triangular(lower, wide(b), false, true, false), true, true, false),
       b.dtype()});
}

Value matrix_power(Value a, int64_t n) {
  MaybeValue result;
  Value square = n < 0 ? inverse(a) : a;
  for (; n != 0; n /= 2, square = multiply(square, square)) {
    if (n % 2 != 0) result = result ? multiply(*result, square) : square;
  }
  return result.value_or(identity_like(a));
}

/// The first `count` axes of `a` are its rows, and the others its columns.
Value as_square(Value a, int64_t count) {
  return view({a, {product(sub_shape(a.shape(), 0, count)), product(sub_shape(a.shape(), count, a.rank()))}});
}

Value tensor_inverse(Value a, int64_t count) {
  return view(
      {inverse(as_square(a, count)), joined(sub_shape(a.shape(), count, a.rank()), sub_shape(a.shape(), 0, count))});
}

Value tensor_solve(Value a, Value b, const std::optional<Ints>& dims) {
  require(!dims, "moving dimensions first is not supported; permute the tensor instead");
  return view({solve_general(as_square(a, b.rank()), flat(b), true), sub_shape(a.shape(), b.rank(), a.rank())});
}

Value vandermonde(Value x, const std::optional<Dim>& columns) {
  const Value base = unsqueeze(to_accumulator(x, {}), -1);
  return power(base, counting(columns.value_or(base.dim(-2)), base.dtype()));
}

}  // namespace

void add_aten_linear_system(Library& library) {
  library.define("linalg_inv(A)", inverse);
  library.define("inverse(self)", inverse);
  library.define("linalg_solve(A, B, left=True)", solve_general);
  library.define("linalg_solve_triangular(self, B, upper, left=True, unitriangular=False)", solve_triangular);
  library.define("linalg_det(A)", determinant);
  library.define("det(self)", determinant);
  library.define("linalg_slogdet(A)", signed_log_determinant);
  library.define("logdet(self)", log_determinant);
  library.define("linalg_cholesky(self, upper=False)", cholesky);
  library.define("cholesky_solve(self, input2, upper=False)", cholesky_solve);
  library.define("cholesky_inverse(self, upper=False)",
                 [](Value self, bool upper) { return cholesky_solve(identity_like(self), self, upper); });
  library.define("linalg_matrix_power|matrix_power(self, n)", matrix_power);
  library.define("linalg_tensorinv(self, ind=2)", tensor_inverse);
  library.define("linalg_tensorsolve(self, other, dims=None)", tensor_solve);
  library.define("linalg_vander(x, N=None)", vandermonde);
}

}  // namespace taper::ops
