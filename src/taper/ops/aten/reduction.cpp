#include "taper/ops/core/reduction.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

using Axes = std::optional<Ints>;

/// Integers and bools add up in int64.
Value to_accumulator(Value self, std::optional<DType> dtype) {
  return cast({self, dtype.value_or(is_float(self.dtype()) ? self.dtype() : DType::i64)});
}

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
}

}  // namespace taper::ops
