// Writes at indices, and reductions into bins.

#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

/// `source` is a number, or a tensor that may be larger than `index`.
Value scatter_with(const Op<Scatter>& op, Value self, int64_t dim, Value index, const Operand& source) {
  if (index.numel() == 0) return self;
  const Value places = as_indices(at_least_vector(index));
  Value values = source.to(self.dtype());
  for (int64_t axis = 0; axis < std::min(values.rank(), places.rank()); ++axis)
    values = slice({values, axis, 0, places.dim(axis)});
  return view({op({at_least_vector(self), wrap_axis(dim, self.rank()), places, expand({values, places.shape()})}),
               self.shape()});
}

Value scatter_reduce(Value self, int64_t dim, Value index, const Operand& source, const std::string& how,
                     bool include_self) {
  const auto into = [&](const Op<Scatter>& op, Value target, const Operand& values) {
    return scatter_with(op, target, dim, index, values);
  };
  const auto start = [&](const Operand& neutral) { return include_self ? self : into(scatter, self, neutral); };
  if (how == "sum" || how == "add") return into(scatter_add, start(0), source);
  if (how == "prod" || how == "multiply") return into(scatter_mul, start(1), source);
  if (how == "amin" || how == "amax") return into(how == "amin" ? scatter_min : scatter_max, start(source), source);
  require(how == "mean", "there is no reduction '{}'", how);
  const Value counts = promoted(maximum, into(scatter_add, full({self.shape(), include_self, DType::i64}), 1), 1);
  return promoted(is_float(self.dtype()) ? div : floor_divide, into(scatter_add, start(0), source),
                  cast({counts, self.dtype()}));
}

Value scatter_any(Value self, int64_t dim, Value index, const Operand& source, const std::optional<std::string>& how) {
  return how ? scatter_reduce(self, dim, index, source, *how, true) : scatter_with(scatter, self, dim, index, source);
}

Value index_reduce(Value self, int64_t dim, Value index, Value source, const std::string& how, bool include_self) {
  const Value values = at_least_vector(source);
  return scatter_reduce(self, dim, expand({along_axis(index, dim, values.rank()), values.shape()}), values, how,
                        include_self);
}

/// `self[:, ..., index] = values`, or `+=`.
Value put_along(Value self, int64_t dim, Value index, Value values, bool accumulate) {
  MaybeValues indices(wrap_axis(dim, self.rank()));
  indices.emplace_back(as_indices(flat(index)));
  return view({index_put({at_least_vector(self), indices, values, accumulate}), self.shape()});
}

Value index_add(Value self, int64_t dim, Value index, Value source, const Operand& alpha) {
  return put_along(self, dim, index, alpha.known() == 1 ? source : source * alpha.to(self.dtype()), true);
}

Value put_flat(Value self, Value index, Value source, bool accumulate) {
  return view({put_along(flat(self), 0, index, flat(cast({source, self.dtype()})), accumulate), self.shape()});
}

Value diagonal_scatter(Value self, Value source, int64_t offset, int64_t dim1, int64_t dim2) {
  return put_flat(self, diagonal(view({arange({self.numel()}), self.shape()}), offset, dim1, dim2), source, false);
}

Value masked_scatter(Value self, Value mask, Value source) {
  const Dims shape = broadcast_shapes(self.shape(), mask.shape());
  if (source.numel() == 0) return expand({self, shape});
  const Value taken = cumsum({flat(as_indices(expand({mask, shape}))), 0});
  return where({mask, take_along(flat(source), 0, view({promoted(maximum, taken - 1, 0), shape})), self});
}

/// An index counts within the last axes, which take the sizes `size`.
Value unpool(Value self, Value indices, const Dims& size) {
  const int64_t axis = self.rank() - std::ssize(size);
  const auto lines = [&](Value x) {
    return with_axes(x, axis, x.rank(), {product(sub_shape(x.shape(), axis, x.rank()))});
  };
  const Dims shape = joined(sub_shape(self.shape(), 0, axis), size);
  return view({scatter({lines(full({shape, 0, self.dtype()})), axis, lines(indices), lines(self)}), shape});
}

// PyTorch's numbers for the `mode` of an embedding bag.
enum Bagging : int64_t { bag_sum, bag_mean, bag_max };

/// Of the four results only the first is of use without gradients. The others are left out.
template <bool negative_wraps>
Values embedding_bag(Value weight, Value indices, Value offsets, bool /*scale_grad_by_freq*/, int64_t mode,
                     bool /*sparse*/, MaybeValue weights, bool with_last_offset, std::optional<int64_t> padding) {
  const Value ids = as_indices(flat(indices));
  const Dim bags = offsets.dim(0) - (with_last_offset ? 1 : 0);
  // One more bag takes the padding, and whatever lies past a last offset.
  const Value starts = put_along(full({{ids.dim(0) + 1}, 0, DType::i64}), 0, offsets, scalar(1, DType::i64), true);
  Value bag = part(cumsum({starts, 0}), 0, 0, -1) - 1;
  if (padding)
    bag = choose(equal(ids, *padding < 0 && negative_wraps ? weight.dim(0) + *padding : *padding), bags, bag);
  const Value rows = weights ? embedding({weight, ids}) * unsqueeze(flat(*weights), 1) : embedding({weight, ids});
  const Value blank = full({{bags + 1, weight.dim(1)}, 0, weight.dtype()});
  const Value result = part(index_reduce(blank, 0, bag, rows,
                                         mode == bag_sum    ? "sum"
                                         : mode == bag_mean ? "mean"
                                                            : "amax",
                                         false),
                            0, 0, -1);
  return {result, {}, {}, {}};
}

}  // namespace

void add_aten_scatter(Library& library) {
  library.define("scatter.src|scatter.reduce(self, dim, index, src, reduce=None)", scatter_any);
  library.define("scatter.value|scatter.value_reduce(self, dim, index, value, reduce=None)", scatter_any);
  library.define("scatter_add(self, dim, index, src)", [](Value self, int64_t dim, Value index, Value source) {
    return scatter_with(scatter_add, self, dim, index, source);
  });
  library.define("scatter_reduce.two(self, dim, index, src, reduce, include_self=True)", scatter_reduce);
  library.define("index_reduce(self, dim, index, source, reduce, include_self=True)", index_reduce);
  library.define("index_add(self, dim, index, source, alpha=1)", index_add);
  library.define("index_copy(self, dim, index, source)", [](Value self, int64_t dim, Value index, Value source) {
    return put_along(self, dim, index, source, false);
  });
  library.define("index_fill.int_Scalar|index_fill.int_Tensor(self, dim, index, value)",
                 [](Value self, int64_t dim, Value index, const Operand& value) {
                   return put_along(self, dim, index, value.to(self.dtype()), false);
                 });
  library.define("put(self, index, source, accumulate=False)", put_flat);
  library.define("diagonal_scatter(self, src, offset=0, dim1=0, dim2=1)", diagonal_scatter);
  library.define("masked_scatter(self, mask, source)", masked_scatter);
  library.define("max_unpool2d(self, indices, output_size)", unpool);
  // The output size already says all that the stride and the padding do.
  library.define("max_unpool3d(self, indices, output_size, stride, padding)",
                 [](Value self, Value indices, const Dims& size, const Ints&, const Ints&) {
                   return unpool(self, indices, size);
                 });
  library.define(
      "embedding_bag|embedding_bag.padding_idx(weight, indices, offsets, scale_grad_by_freq=False, mode=0, "
      "sparse=False, "
      "per_sample_weights=None, include_last_offset=False, padding_idx=None)",
      embedding_bag<true>);
  library.define(
      "_embedding_bag|_embedding_bag_forward_only(weight, indices, offsets, scale_grad_by_freq=False, mode=0, "
      "sparse=False, "
      "per_sample_weights=None, include_last_offset=False, padding_idx=-1)",
      embedding_bag<false>);
}

}  // namespace taper::ops
