
#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

template <const Op<Reduce>& op>
Value extreme(Value self, const Axes& dim, bool keepdim) {
  return reduce(op, self, dim, keepdim);
}

Value difference(Value self, int64_t n, int64_t dim, MaybeValue prepend, MaybeValue append) {
  if (n == 0) return self;
  const int64_t axis = wrap_axis(dim, self.rank());
  DType dtype = self.dtype();
  for (const MaybeValue& part : {prepend, append}) dtype = promote_types(dtype, part.value_or(self).dtype());
  Values parts;
  for (const MaybeValue& part : {prepend, MaybeValue(self), append}) {
    if (part) parts.push_back(cast({*part, dtype}));
  }
  Value x = cat({parts, axis});
  for (; n > 0 && x.dim(axis) != 0; --n) {
    x = (dtype == DType::boolean ? bitwise_xor : sub)(
        {slice(python_slice(x, axis, 1, {}, 1)), slice(python_slice(x, axis, {}, -1, 1))});
  }
  return x;
}

/// Unlike the other reductions, these two reduce nothing if the list is empty. They keep the dtype uint8.
template <bool all>
Value truth(Value self, const Axes& dim, bool keepdim) {
  Value x = cast({self, DType::boolean});
  if (!dim || !dim->empty()) x = all ? ~reduce(any, ~x, dim, keepdim) : reduce(any, x, dim, keepdim);
  return cast({x, self.dtype() == DType::u8 ? DType::u8 : DType::boolean});
}

/// `op` on one axis, or with no `dim` on all elements in a row.
Value reduce_one(const Op<Scan>& op, Value x, std::optional<int64_t> dim, bool keepdim) {
  if (!dim || x.rank() == 0) return view({op({flat(x), 0}), Dims(keepdim ? x.rank() : 0, 1)});
  const Value result = op({x, wrap_axis(*dim, x.rank())});
  return keepdim ? result : squeeze(result, {*dim});
}

template <const Op<Scan>& op>
Value position(Value self, std::optional<int64_t> dim, bool keepdim) {
  return reduce_one(op, self.dtype() == DType::boolean ? cast({self, DType::u8}) : self, dim, keepdim);
}

template <const Op<Reduce>& value, const Op<Scan>& place>
Values extreme_and_position(Value self, int64_t dim, bool keepdim) {
  return {reduce(value, self, Ints{dim}, keepdim), position<place>(self, dim, keepdim)};
}

Value sum_to_size(Value self, const Dims& size) {
  if (self.rank() == 0) return to_accumulator(self, {}) * 1;  // To PyTorch this is a sum, and so no view.
  const Dims aligned = joined(Dims(std::max<int64_t>(self.rank() - std::ssize(size), 0), 1), size);
  Ints axes;
  for (int64_t axis = 0; axis < self.rank(); ++axis) {
    if (axis < self.rank() - std::ssize(size) || (aligned[axis] == 1 && self.dim(axis) != 1)) axes.push_back(axis);
  }
  return axes.empty() ? self : view({sum({to_accumulator(self, {}), axes}), size});
}

/// A running total in as many passes as the length has bits: each combines an element with one further back.
Value running(Value x, int64_t dim, Value (*combine)(Value, Value)) {
  if (x.rank() == 0) return x;
  for (const int64_t step : doubling_steps(x.dim(dim))) {
    const Value later = part(x, dim, step);
    const Value combined = combine(narrow(x, dim, 0, later.dim(dim)), later);
    x = view({cat({{part(x, dim, 0, step), combined}, wrap_axis(dim, x.rank())}), x.shape()});
  }
  return x;
}

template <const Op<Binary>& op>
Value applied(Value a, Value b) {
  return op({a, b});
}

/// The index is that of the last element so far that equals the extreme.
template <const Op<Binary>& op>
Values running_extreme(Value self, int64_t dim) {
  if (self.rank() == 0) return {self, scalar(0, DType::i64)};
  const Value values = running(self, dim, applied<op>);
  const Value places =
      choose(equal(self, values) | is_nan(self), along_axis(arange({self.dim(dim)}), dim, self.rank()), 0);
  return {values, running(places, dim, applied<maximum>)};
}

Value running_log_sum_exp(Value x, int64_t dim) { return running(x, dim, log_add_exp); }

Value running_product(Value self, int64_t dim, MaybeDType dtype) {
  const Value x = to_accumulator(self, dtype);
  return cast({running(to_compute(x), dim, applied<mul>), x.dtype()});
}

}  // namespace

void add_aten_reduction(Library& library) {
  library.define("sum|sum.dim_IntList(self, dim=None, keepdim=False, dtype=None)",
                 [](Value self, const Axes& dim, bool keepdim, std::optional<DType> dtype) {
                   return reduce(sum, to_accumulator(self, dtype), dim, keepdim);
                 });
  library.define("mean|mean.dim(self, dim=None, keepdim=False, dtype=None)",
                 [](Value self, const Axes& dim, bool keepdim, std::optional<DType> dtype) {
                   return reduce(mean, cast({self, dtype.value_or(self.dtype())}), dim, keepdim);
                 });
  library.define("amax|max(self, dim=[], keepdim=False)", extreme<amax>);
  library.define("amin|min(self, dim=[], keepdim=False)", extreme<amin>);
  library.define("cumsum(self, dim, dtype=None)", [](Value self, int64_t dim, std::optional<DType> dtype) {
    const Value x = to_accumulator(self, dtype);
    return x.rank() == 0 ? x : cumsum({x, wrap_axis(dim, x.rank())});
  });
  library.define("diff(self, n=1, dim=-1, prepend=None, append=None)", difference);
  library.define("prod|prod.dim_int(self, dim=None, keepdim=False, dtype=None)",
                 [](Value self, std::optional<int64_t> dim, bool keepdim, MaybeDType dtype) {
                   return reduce_one(prod, to_accumulator(self, dtype), dim, keepdim);
                 });
  library.define("sum_to_size(self, size)", sum_to_size, Aliasing::if_only_moved);
  library.define("any|any.dim|any.dims(self, dim=None, keepdim=False)", truth<false>);
  library.define("all|all.dim|all.dims(self, dim=None, keepdim=False)", truth<true>);
  library.define("count_nonzero|count_nonzero.dim_IntList(self, dim=None)", [](Value self, const Axes& dim) {
    return reduce(sum, as_indices(cast({self, DType::boolean})), dim, false);
  });
  library.define("aminmax(self, dim=None, keepdim=False)", [](Value self, const Axes& dim, bool keepdim) {
    return Values{reduce(amin, self, dim, keepdim), reduce(amax, self, dim, keepdim)};
  });
  library.define("argmax(self, dim=None, keepdim=False)", position<argmax>);
  library.define("argmin(self, dim=None, keepdim=False)", position<argmin>);
  library.define("max.dim(self, dim, keepdim=False)", extreme_and_position<amax, argmax>);
  library.define("min.dim(self, dim, keepdim=False)", extreme_and_position<amin, argmin>);
  library.define("cumprod(self, dim, dtype=None)", running_product);
  library.define("cummax(self, dim)", running_extreme<maximum>);
  library.define("cummin(self, dim)", running_extreme<minimum>);
  library.define("logcumsumexp(self, dim)", in_float<running_log_sum_exp>);
}

}  // namespace taper::ops
