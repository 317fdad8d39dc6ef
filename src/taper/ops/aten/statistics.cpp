// Variances, norms, distances and integrals.

#include <cmath>

#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

/// The variance and the mean, in two passes so that a large offset costs no digits.
Values moments(Value self, const Axes& dim, const MaybeOperand& correction, bool keepdim) {
  const Value x = to_compute(self);
  const Value centered = x - reduce(mean, x, dim, true);
  Value variance = reduce(mean, centered * centered, dim, keepdim);
  if (const Operand lost = correction.value_or(1); lost.known() != 0) {
    const Value count = scalar(reduced_count(x, dim), x.dtype());
    variance = variance * (count / promoted(maximum, count - lost, 0));
  }
  return {variance, reduce(mean, self, dim, keepdim)};
}

template <bool deviation, bool with_mean>
Values spread(Value self, const Axes& dim, const MaybeOperand& correction, bool keepdim) {
  Values results = moments(self, dim, correction, keepdim);
  results[0] = cast({deviation ? sqrt({results[0]}) : results[0], self.dtype()});
  results.resize(with_mean ? 2 : 1);
  return results;
}

Value log_sum_exp(Value x, const Axes& dim, bool keepdim) {
  if (reduced_count(x, dim) == 0) return log({reduce(sum, x, dim, keepdim)});
  const Value peak = reduce(amax, x, dim, true);
  const Value shift = choose(is_infinite(peak), 0, peak);
  const Value total = reduce(sum, exp({x - shift}), dim, keepdim);
  return log({total}) + view({shift, total.shape()});
}

Value sum_of_numbers(Value self, const Axes& dim, bool keepdim, MaybeDType dtype) {
  return reduce(sum, to_accumulator(choose(is_nan(self), false, self), dtype), dim, keepdim);
}

Value mean_of_numbers(Value self, const Axes& dim, bool keepdim, MaybeDType dtype) {
  return sum_of_numbers(self, dim, keepdim, dtype) / reduce(sum, as_indices(~is_nan(self)), dim, keepdim);
}

Value norm_as(Value self, std::optional<double> order, const Axes& dim, bool keepdim, MaybeDType dtype) {
  return vector_norm(cast({self, dtype.value_or(self.dtype())}), order.value_or(2), dim, keepdim);
}

Value matrix_norm(Value self, const Argument& order, const Ints& dim, bool keepdim, MaybeDType dtype) {
  require(dim.size() == 2, "a matrix norm needs 2 dimensions, got {}", dim.size());
  if (order.is_none() || order == Argument("fro")) return norm_as(self, 2, dim, keepdim, dtype);
  const double p = order.get<std::string>() != nullptr ? 2 : order.as<double>();
  require(std::abs(p) == 1 || std::isinf(p), "norms that need singular values are not supported");
  const size_t summed = std::isinf(p) ? 1 : 0;
  const Value sums = norm_as(self, 1, Ints{dim[summed]}, true, dtype);
  return vector_norm(sums, p * HUGE_VAL, dim, keepdim);
}

Value any_norm(Value self, const Argument& order, const Axes& dim, bool keepdim, MaybeDType dtype) {
  const bool all = !dim || dim->empty();
  const bool of_matrix = all ? self.rank() == 2 && !order.is_none() : dim->size() == 2;
  if (of_matrix) return matrix_norm(self, order, all ? Ints{0, 1} : *dim, keepdim, dtype);
  return norm_as(self, order.as<std::optional<double>>(), dim, keepdim, dtype);
}

Value renormalize(Value x, double p, int64_t dim, double limit) {
  Ints others = axis_range(0, x.rank());
  std::erase(others, wrap_axis(dim, x.rank()));
  const Value norm = vector_norm(x, p, others, true);
  return x * choose(norm > limit, limit / (norm + 1e-7), 1);
}

Value cosine_similarity(Value a, Value b, int64_t dim, double eps) {
  const Dims shape = broadcast_shapes(a.shape(), b.shape());
  const auto unit = [&](Value x) {
    const Value whole = expand({x, shape});
    return whole / promoted(maximum, vector_norm(whole, 2, Ints{dim}, true), eps);
  };
  return reduce(sum, unit(a) * unit(b), Ints{dim}, false);
}

/// `compute_mode` picks between formulas for the same numbers.
Value distances(Value a, Value b, double p, std::optional<int64_t> /*compute_mode*/) {
  return vector_norm(unsqueeze(a, -2) - unsqueeze(b, -3), p, Ints{-1}, false);
}

Value distances_within(Value self, double p) {
  const int64_t rows = piece_count(self.dim(0).value());
  Values parts{full({{0}, 0, self.dtype()})};
  for (int64_t row = 0; row + 1 < rows; ++row) {
    parts.push_back(vector_norm(part(self, 0, row + 1) - narrow(self, 0, row, 1), p, Ints{1}, false));
  }
  return concatenate(parts, 0);
}

/// The area under each step of `y`. The spacing is a number, or the places of the samples.
Value trapezoids(Value y, MaybeValue x, const Operand& dx, int64_t dim) {
  const Value heights = (part(y, dim, 1) + part(y, dim, 0, -1)) / 2;
  if (!x) return heights * dx;
  const Value places = x->rank() == 1 ? along_axis(*x, dim, y.rank()) : *x;
  const Value aligned = with_axes(places, 0, 0, Dims(std::max<int64_t>(y.rank() - places.rank(), 0), 1));
  const int64_t axis = wrap_axis(dim, y.rank());
  return heights * (part(aligned, axis, 1) - part(aligned, axis, 0, -1));
}

}  // namespace

void add_aten_statistics(Library& library) {
  library.define("var.correction(self, dim=None, correction=None, keepdim=False)", spread<false, false>);
  library.define("std.correction(self, dim=None, correction=None, keepdim=False)", spread<true, false>);
  library.define("var_mean.correction(self, dim=None, correction=None, keepdim=False)", spread<false, true>);
  library.define("std_mean.correction(self, dim=None, correction=None, keepdim=False)", spread<true, true>);
  library.define("var|var.dim(self, dim=None, unbiased=True, keepdim=False)", spread<false, false>);
  library.define("std|std.dim(self, dim=None, unbiased=True, keepdim=False)", spread<true, false>);
  library.define("var_mean|var_mean.dim(self, dim=None, unbiased=True, keepdim=False)", spread<false, true>);
  library.define("std_mean|std_mean.dim(self, dim=None, unbiased=True, keepdim=False)", spread<true, true>);
  library.define("logsumexp|special_logsumexp(self, dim, keepdim=False)", in_float<log_sum_exp>);
  library.define("nansum(self, dim=None, keepdim=False, dtype=None)", sum_of_numbers);
  library.define("nanmean(self, dim=None, keepdim=False, dtype=None)", mean_of_numbers);

  library.define("linalg_vector_norm(self, ord=2, dim=None, keepdim=False, dtype=None)", norm_as);
  library.define(
      "norm.Scalar|norm.ScalarOpt_dim|norm.ScalarOpt_dtype|norm.ScalarOpt_dim_dtype"
      "(self, p=2, dim=None, keepdim=False, dtype=None)",
      norm_as);
  library.define(
      "linalg_matrix_norm|linalg_matrix_norm.str_ord(self, ord='fro', dim=[-2, -1], keepdim=False, dtype=None)",
      matrix_norm);
  library.define("linalg_norm|linalg_norm.ord_str(self, ord=None, dim=None, keepdim=False, dtype=None)", any_norm);
  library.define("renorm(self, p, dim, maxnorm)", in_float<renormalize>);

  library.define("dist(self, other, p=2)",
                 [](Value self, Value other, double p) { return vector_norm(self - other, p, {}, false); });
  library.define("pairwise_distance(x1, x2, p=2, eps=1e-06, keepdim=False)",
                 [](Value a, Value b, double p, double eps, bool keepdim) {
                   return vector_norm(a - b + eps, p, Ints{-1}, keepdim);
                 });
  library.define("cosine_similarity(x1, x2, dim=1, eps=1e-08)", cosine_similarity);
  library.define("cdist|_cdist_forward(x1, x2, p=2, compute_mode=None)", distances);
  library.define("pdist|_pdist_forward(self, p=2)", distances_within);

  library.define("trapezoid.x|trapezoid.dx|trapz.x|trapz.dx(y, x=None, dx=1, dim=-1)",
                 [](Value y, MaybeValue x, const Operand& dx, int64_t dim) {
                   return reduce(sum, trapezoids(y, x, dx, dim), Ints{wrap_axis(dim, y.rank())}, false);
                 });
  library.define("cumulative_trapezoid.x|cumulative_trapezoid.dx(y, x=None, dx=1, dim=-1)",
                 [](Value y, MaybeValue x, const Operand& dx, int64_t dim) {
                   return cumsum({trapezoids(y, x, dx, dim), wrap_axis(dim, y.rank())});
                 });
}

}  // namespace taper::ops
