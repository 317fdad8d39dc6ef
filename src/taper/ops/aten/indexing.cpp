#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Value as_indices(Value index) { return cast({index, DType::i64}); }
bool is_mask(Value index) { return index.dtype() == DType::boolean || index.dtype() == DType::u8; }

/// A mask becomes one list of coordinates for each of its axes.
MaybeValues without_masks(const MaybeValues& indices) {
  MaybeValues result;
  for (const MaybeValue& entry : indices) {
    if (!entry || !is_mask(*entry)) {
      result.push_back(entry ? as_indices(*entry) : entry);
      continue;
    }
    require(entry->rank() > 0, "indexing by a 0-d mask is not supported");
    const Value coordinates = find_nonzero(*entry);
    for (int64_t axis = 0; axis < entry->rank(); ++axis) result.emplace_back(select(coordinates, 1, axis));
  }
  return result;
}

Value put(Value self, const MaybeValues& indices, Value values, bool accumulate) {
  const Value source = cast({values, self.dtype()});
  // `x[mask] = 0` needs no size that depends on data.
  if (indices.size() == 1 && indices[0] && is_mask(*indices[0]) && source.numel() == 1) {
    const Value mask = view(
        {*indices[0], joined(indices[0]->shape(), Dims(std::max<int64_t>(self.rank() - indices[0]->rank(), 0), 1))});
    const Value value = view({source, {}});
    return choose(mask, accumulate ? self + value : value, self);
  }
  return index_put({self, without_masks(indices), source, accumulate});
}

Value at_least_vector(Value x) { return x.rank() == 0 ? view({x, {1}}) : x; }

Value select_indices(Value self, int64_t dim, Value index) {
  const Value result =
      index_select({at_least_vector(self), wrap_axis(dim, self.rank()), as_indices(at_least_vector(index))});
  return self.rank() == 0 ? view({result, {}}) : result;
}

Value copy_to_indices(Value self, int64_t dim, Value index, Value source) {
  MaybeValues indices(wrap_axis(dim, self.rank()));
  indices.emplace_back(as_indices(at_least_vector(index)));
  return view({index_put({at_least_vector(self), indices, at_least_vector(source), false}), self.shape()});
}

}  // namespace

void add_aten_indexing(Library& library) {
  // The last three parameters shape only the gradient.
  library.define("embedding(weight, indices, padding_idx=-1, scale_grad_by_freq=False, sparse=False)",
                 [](Value weight, Value indices, int64_t, bool, bool) {
                   return embedding({weight, as_indices(indices)});
                 });
  library.define("gather(self, dim, index, sparse_grad=False)", [](Value self, int64_t dim, Value index, bool) {
    return view({gather({at_least_vector(self), wrap_axis(dim, self.rank()), as_indices(at_least_vector(index))}),
                 index.shape()});
  });
  library.define("index_select(self, dim, index)", select_indices);
  library.define("index.Tensor|_unsafe_index.Tensor(self, indices)", [](Value self, const MaybeValues& indices) {
    return index({self, without_masks(indices)});
  });
  library.define("index_put|_unsafe_index_put(self, indices, values, accumulate=False)", put);
  library.define("index_copy(self, dim, index, source)", copy_to_indices);
  library.define("nonzero(self)", find_nonzero);
}

}  // namespace taper::ops
