// Sorting, and what follows from it: order statistics, searches and distinct values.

#include <cmath>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/sorting.h"

namespace taper::ops {
namespace {

Values shaped_like(Value self, const Values& results) {
  return self.rank() > 0 ? results : Values{view({results[0], {}}), view({results[1], {}})};
}

/// Always stable.
Values sorted(Value self, int64_t dim, bool descending, std::optional<bool> /*stable*/ = true) {
  return shaped_like(self, sort({at_least_vector(self), wrap_axis(dim, self.rank()), descending}));
}

/// Always sorted.
Values top(Value self, const Dim& k, int64_t dim, bool largest, bool /*sorted*/) {
  return shaped_like(self, topk({at_least_vector(self), k, wrap_axis(dim, self.rank()), largest}));
}

/// The value and the index that stand at `rank` in sorted order.
Values ranked(Value self, int64_t dim, bool keepdim, Value rank) {
  if (self.rank() == 0) return sorted(self, dim, false);
  const int64_t axis = wrap_axis(dim, self.rank());
  Values results = sorted(self, axis, false);
  for (Value& result : results) {
    result = gather({result, axis, expand({rank, with_size(self.shape(), axis, 1)})});
    if (!keepdim) result = squeeze(result, {axis});
  }
  return results;
}

Value count_numbers(Value x, int64_t dim) { return reduce(sum, as_indices(~is_nan(x)), Ints{dim}, true); }

/// The lower of two middle values. NaN sorts last, so unless it is ignored the first one is the answer.
template <bool ignore_nan>
Values median_along(Value self, int64_t dim, bool keepdim) {
  const Value numbers = count_numbers(self, dim);
  const Value middle = promoted(trunc_divide, numbers - 1, 2);
  return ranked(self, dim, keepdim,
                ignore_nan ? middle : choose(numbers < reduced_count(self, Ints{dim}), numbers, middle));
}

template <bool ignore_nan>
Value median_of_all(Value self) {
  return self.numel() == 0 ? scalar(std::nan(""), self.dtype()) : median_along<ignore_nan>(flat(self), 0, false)[0];
}

template <bool ignore_nan>
Value quantile(Value self, const Operand& q, std::optional<int64_t> dim, bool keepdim, const std::string& method) {
  const Value lines = dim ? move_axis(at_least_vector(self), *dim, -1) : flat(self);
  const Value values = sorted(lines, -1, false)[0];
  const Value shares = q.to(self.dtype());
  const Value numbers = count_numbers(lines, -1);
  const Value last = lines.dim(-1) - 1 + filled_like(numbers, 0);
  const Value exact = flat(shares) * promoted(maximum, numbers - 1, 0);
  const Value rank = ignore_nan ? exact : choose(numbers <= last, last, exact);
  const auto at = [&](const Op<Unary>& rounding) {
    return gather({values, lines.rank() - 1, as_indices(rounding({rank}))});
  };

  Value result;
  if (method == "linear") result = lerp(at(floor), at(ceil), rank - floor({rank}));
  if (method == "midpoint") result = lerp(at(floor), at(ceil), 0.5);
  if (method == "lower" || method == "higher") result = at(method == "lower" ? floor : ceil);
  if (method == "nearest") result = at(round);
  require(result, "there is no interpolation '{}'", method);
  const Dims reduced = reduce(sum, self, dim ? Axes(Ints{*dim}) : Axes(), keepdim).shape();
  return view({move_axis(result, -1, 0), joined(shares.shape(), reduced)});
}

/// A binary search: the position grows by each power of two that still leaves it past a smaller element.
Value search(Value sequence, const Operand& self, bool right) {
  const DType dtype = result_type(sequence, self);
  const Value wanted = self.to(dtype);
  const Value lines = cast({sequence, dtype});
  const Value keys = sequence.rank() == 1 ? flat(wanted) : wanted;
  const Dim& length = sequence.dim(-1);
  Value position = full({keys.shape(), 0, DType::i64});
  const Ints steps = doubling_steps(length + 1);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const Value further = promoted(minimum, position + *step, length);
    const Value passed = gather({lines, lines.rank() - 1, further - 1});
    position = choose(right ? passed > keys : passed >= keys, position, further);
  }
  return view({position, wanted.shape()});
}

Value search_sorted(Value sequence, const Operand& self, bool narrow_result, bool right,
                    const std::optional<std::string>& side, MaybeValue sorter) {
  if (sorter) sequence = gather({sequence, sequence.rank() - 1, *sorter});
  return cast({search(sequence, self, right || side == "right"), narrow_result ? DType::i32 : DType::i64});
}

Value is_in(const Operand& elements, const Operand& tests, bool /*assume_unique*/, bool invert) {
  const DType dtype = result_type(elements, tests);
  const Value found = reduce(any, eq({unsqueeze(elements.to(dtype), -1), flat(tests.to(dtype))}), Ints{-1}, false);
  return invert ? ~found : found;
}

/// The runs of equal neighbours in a vector: their values, the run of each element, and their lengths.
Values runs_of(Value x) {
  const Value starts =
      concatenate({full({{min(x.dim(0), 1)}, true, DType::boolean}), ne({part(x, 0, 1), part(x, 0, 0, -1)})}, 0);
  const Value first = flat(find_nonzero(view({starts, x.shape()})));
  const Value run = view({cumsum({as_indices(starts), 0}) - 1, x.shape()});
  return {take_along(x, 0, first), run, scatter_add({filled_like(first, 0), 0, run, filled_like(run, 1)})};
}

Values only_wanted(Value self, const Values& runs, bool inverse, bool counts) {
  const Value nothing = full({{0}, 0, DType::i64});
  return {runs[0], inverse ? view({runs[1], self.shape()}) : nothing, counts ? runs[2] : nothing};
}

/// Always sorted, as on PyTorch's CPU back end.
Values unique(Value self, bool /*sorted*/, bool inverse, bool counts) {
  const Values order = sorted(flat(self), 0, false);
  Values runs = runs_of(order[0]);
  runs[1] = scatter({runs[1], 0, order[1], runs[1]});
  return only_wanted(self, runs, inverse, counts);
}

Values unique_neighbours(Value self, bool inverse, bool counts, std::optional<int64_t> dim) {
  require(!dim || self.rank() == 1, "distinct slices along a dimension are not supported");
  return only_wanted(self, runs_of(flat(self)), inverse, counts);
}

Value count_bins(Value self, MaybeValue weights, const Dim& least) {
  const Value bins = as_indices(self);
  const Dim size = size_from(amax({concatenate({bins + 1, full({{1}, least, DType::i64})}, 0), {0}}));
  const Value amounts = !weights                         ? filled_like(bins, 1)
                        : weights->dtype() == DType::f32 ? *weights
                                                         : cast({*weights, DType::f64});
  return scatter_add({full({{size}, 0, amounts.dtype()}), 0, bins, amounts});
}

/// Equal bounds stand for those of the data. Elements outside the bounds go to one more bin, which is dropped.
Value histogram(Value self, const Dim& bins, double least, double most) {
  const Value x = flat(to_float(self));
  Value low = scalar(least, x.dtype()), high = scalar(most, x.dtype());
  if (least == most && x.numel() != 0) {
    const Value margin = cast({equal(amin({x, {0}}), amax({x, {0}})), x.dtype()});
    low = amin({x, {0}}) - margin;
    high = amax({x, {0}}) + margin;
  }
  const Value inside = (x >= low) & (x <= high);
  const Value bin = promoted(minimum, as_indices(choose(inside, (x - low) * bins / (high - low), 0)), bins - 1);
  return part(
      scatter_add({full({{bins + 1}, 0, self.dtype()}), 0, choose(inside, bin, bins), filled_like(flat(self), 1)}), 0,
      0, -1);
}

/// Each index of `repeats`, as many times as it says.
Value repeated_indices(Value repeats, const std::optional<Dim>& size) {
  const Value counts = as_indices(repeats);
  const Dim total = size ? *size : size_from(sum({counts, {0}}));
  return search(cumsum({counts, 0}), arange({total}), true);
}

Value repeat_each(Value self, const Argument& repeats, std::optional<int64_t> dim, const std::optional<Dim>& size) {
  const Value x = dim ? self : flat(self);
  const int64_t axis = wrap_axis(dim.value_or(0), x.rank());
  if (const auto* counts = repeats.get<Value>())
    return take_along(x, axis, repeated_indices(expand({*counts, {x.dim(axis)}}), size));
  const Value single = unsqueeze(x, axis + 1);
  const Dim count = repeats.as<Dim>();
  return with_axes(expand({single, with_size(single.shape(), axis + 1, count)}), axis, axis + 2, {x.dim(axis) * count});
}

}  // namespace

void add_aten_sorting(Library& library) {
  library.define("sort|sort.stable(self, dim=-1, descending=False, stable=None)", sorted);
  library.define("argsort|argsort.stable(self, dim=-1, descending=False, stable=None)",
                 [](Value self, int64_t dim, bool descending, std::optional<bool> stable) {
                   return sorted(self, dim, descending, stable)[1];
                 });
  library.define("msort(self)", [](Value self) { return sorted(self, 0, false)[0]; });
  library.define("topk(self, k, dim=-1, largest=True, sorted=True)", top);
  library.define("kthvalue(self, k, dim=-1, keepdim=False)", [](Value self, const Dim& k, int64_t dim, bool keepdim) {
    return ranked(self, dim, keepdim, scalar(k - 1, DType::i64));
  });
  library.define("median(self)", median_of_all<false>);
  library.define("nanmedian(self)", median_of_all<true>);
  library.define("median.dim(self, dim, keepdim=False)", median_along<false>);
  library.define("nanmedian.dim(self, dim, keepdim=False)", median_along<true>);
  library.define("quantile|quantile.scalar(self, q, dim=None, keepdim=False, interpolation='linear')", quantile<false>);
  library.define("nanquantile|nanquantile.scalar(self, q, dim=None, keepdim=False, interpolation='linear')",
                 quantile<true>);

  library.define(
      "searchsorted.Tensor|searchsorted.Scalar(sorted_sequence, self, out_int32=False, right=False, side=None, "
      "sorter=None)",
      search_sorted);
  library.define("bucketize.Tensor|bucketize.Scalar(self, boundaries, out_int32=False, right=False)",
                 [](const Operand& self, Value boundaries, bool narrow_result, bool right) {
                   return search_sorted(boundaries, self, narrow_result, right, {}, {});
                 });
  library.define("isin.Tensor_Tensor(elements, test_elements, assume_unique=False, invert=False)", is_in);
  library.define("isin.Tensor_Scalar(elements, test_element, assume_unique=False, invert=False)", is_in);
  library.define("_unique2(self, sorted=True, return_inverse=False, return_counts=False)", unique);
  library.define("unique_consecutive(self, return_inverse=False, return_counts=False, dim=None)", unique_neighbours);
  library.define("histc(self, bins=100, min=0, max=0)", histogram);
  library.define("bincount(self, weights=None, minlength=0)", count_bins);
  library.define("repeat_interleave.Tensor(repeats, output_size=None)", repeated_indices);
  library.define("repeat_interleave.self_Tensor|repeat_interleave.self_int(self, repeats, dim=None, output_size=None)",
                 repeat_each);
}

}  // namespace taper::ops
