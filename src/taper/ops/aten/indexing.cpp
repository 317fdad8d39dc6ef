
#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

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

Value select_indices(Value self, int64_t dim, Value index) {
  const Value result = take_along(at_least_vector(self), dim, as_indices(at_least_vector(index)));
  return self.rank() == 0 ? view({result, {}}) : result;
}

Value take_along_dim(Value self, Value indices, std::optional<int64_t> dim) {
  if (!dim) return take_along_dim(flat(self), flat(indices), 0);
  const int64_t axis = wrap_axis(*dim, self.rank());
  const Dims others = broadcast_shapes(with_size(self.shape(), axis, 1), with_size(indices.shape(), axis, 1));
  const auto spread = [&](Value x) { return expand({x, with_size(others, axis, x.dim(axis))}); };
  return gather({spread(self), axis, spread(choose(indices < 0, indices + self.dim(axis), indices))});
}

Value masked_select(Value self, Value mask) {
  const Dims shape = broadcast_shapes(self.shape(), mask.shape());
  return take_along(flat(expand({self, shape})), 0, flat(find_nonzero(flat(expand({mask, shape})))));
}

Value one_hot(Value self, const Dim& classes) {
  const Dim count = classes != -1 ? classes : size_from(reduce(amax, self, {}, false) + 1);
  return as_indices(equal(unsqueeze(self, -1), arange({count})));
}

/// The k-th element that is not zero goes to row k, and all the others to one more row, which is dropped.
Value nonzero_of_fixed_size(Value self, const Dim& size, int64_t filler) {
  const Value found = cast({flat(self), DType::boolean});
  const Value row = choose(found, promoted(minimum, cumsum({as_indices(found), 0}) - 1, size), size);
  const Value places = part(scatter({full({{size + 1}, -1, DType::i64}), 0, row, arange({self.numel()})}), 0, 0, size);
  Values columns{full({{size, 0}, 0, DType::i64})};
  for (int64_t axis = 0; axis < self.rank(); ++axis) {
    const Dim stride = max(product(sub_shape(self.shape(), axis + 1, self.rank())), 1);
    const Value coordinate = promoted(fmod, promoted(trunc_divide, places, stride), max(self.dim(axis), 1));
    columns.push_back(unsqueeze(choose(places < 0, filler, coordinate), 1));
  }
  return concatenate(columns, 1);
}

Values nonzero_by_axis(Value self) {
  const Value coordinates = find_nonzero(at_least_vector(self));
  Values axes;
  for (int64_t axis = 0; axis < std::max<int64_t>(self.rank(), 1); ++axis) axes.push_back(select(coordinates, 1, axis));
  return axes;
}

}  // namespace

void add_aten_indexing(Library& library) {
  // The last three parameters shape only the gradient.
  library.define("embedding(weight, indices, padding_idx=-1, scale_grad_by_freq=False, sparse=False)",
                 [](Value weight, Value indices, int64_t, bool, bool) {
                   return embedding({weight, as_indices(indices)});
                 });
  library.define("gather(self, dim, index, sparse_grad=False)", [](Value self, int64_t dim, Value index, bool) {
    if (index.numel() == 0) return full({index.shape(), 0, self.dtype()});
    return view({gather({at_least_vector(self), wrap_axis(dim, self.rank()), as_indices(at_least_vector(index))}),
                 index.shape()});
  });
  library.define("index_select(self, dim, index)", select_indices);
  library.define("index.Tensor|_unsafe_index.Tensor(self, indices)", [](Value self, const MaybeValues& indices) {
    return index({self, without_masks(indices)});
  });
  library.define("index_put|_unsafe_index_put(self, indices, values, accumulate=False)", put);
  library.define("take(self, index)", [](Value self, Value indices) { return index({flat(self), {indices}}); });
  library.define("take_along_dim(self, indices, dim=None)", take_along_dim);
  library.define("masked_select(self, mask)", masked_select);
  library.define("one_hot(self, num_classes=-1)", one_hot);
  library.define("nonzero_static(self, size, fill_value=-1)", nonzero_of_fixed_size);
  library.define("nonzero_numpy(self)", nonzero_by_axis);
  library.define("where(condition)", nonzero_by_axis);
  library.define("nonzero|argwhere(self)", find_nonzero);
}

}  // namespace taper::ops
