#include "taper/ops/core/indexing.h"

#include "taper/ir/builder.h"
#include "taper/ops/core/elementwise.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

void require_indices(Value value) {
  require(value.dtype() == DType::i64, "expected int64 indices, got {}", value.type());
}

Type infer_embedding(const Embedding& args) {
  require_rank(args.weight, 2);
  require_indices(args.indices);
  return {args.weight.dtype(), joined(args.indices.shape(), {args.weight.dim(1)})};
}

Type infer_index_select(const Gather& args) {
  require_indices(args.index);
  require_rank(args.index, 1);
  return {args.input.dtype(), with_size(args.input.shape(), args.axis, args.index.dim(0))};
}

Type infer_gather(const Gather& args) {
  require_axis(args.input, args.axis);
  require_indices(args.index);
  require_rank(args.index, args.input.rank());
  return {args.input.dtype(), args.index.shape()};
}

Type infer_index(const Index& args) {
  require(std::ssize(args.indices) <= args.input.rank(), "{} indices are too many for {}", args.indices.size(),
          args.input.shape());
  Dims picked, whole;
  Ints indexed;
  for (int64_t axis = 0; axis < args.input.rank(); ++axis) {
    if (axis < std::ssize(args.indices) && args.indices[axis]) {
      require_indices(*args.indices[axis]);
      picked = broadcast_shapes(picked, args.indices[axis]->shape());
      indexed.push_back(axis);
    } else {
      whole.push_back(args.input.dim(axis));
    }
  }
  require(!indexed.empty(), "expected at least one index");
  // The picked axes stay in place if the indices are neighbours, and otherwise come first.
  const bool adjacent = indexed.back() - indexed.front() + 1 == std::ssize(indexed);
  whole.insert(whole.begin() + (adjacent ? indexed.front() : 0), picked.begin(), picked.end());
  return {args.input.dtype(), whole};
}

Type infer_index_put(const IndexPut& args) {
  require_same_dtype(args.input, args.values);
  require_broadcasts_to(args.values.shape(), infer_index({args.input, args.indices}).shape);
  return args.input.type();
}

Type infer_nonzero(const Nonzero& args) {
  require(args.count.as_symbol(), "expected a new symbol, got {}", args.count);
  return {DType::i64, {args.count, args.input.rank()}};
}

Type infer_scatter(const Scatter& args) {
  require_type(args.source, infer_gather({args.input, args.axis, args.index}), "the source");
  return args.input.type();
}

Value product_along(Value x, int64_t axis) { return prod({x, axis}); }
Value least_along(Value x, int64_t axis) { return amin({x, {axis}}); }
Value most_along(Value x, int64_t axis) { return amax({x, {axis}}); }

/// Compares each index with each position on the axis, so it takes memory for all those pairs.
template <Value (*fold)(Value, int64_t)>
Value scatter_by_comparing(const Scatter& args) {
  const int64_t axis = args.axis;
  if (args.index.numel() == 0) return args.input;
  const Value corner = args.input;
  for (int64_t other = 0; other < corner.rank(); ++other) {
    if (other == axis || args.index.dim(other) == corner.dim(other)) continue;
    const Dim& size = args.index.dim(other);
    const Value part = scatter_by_comparing<fold>({slice({corner, other, 0, size}), axis, args.index, args.source});
    return slice_scatter({corner, part, other, 0, size});
  }
  const Value positions = along_axis(arange({corner.dim(axis)}), axis + 1, corner.rank() + 1);
  const Value hits = eq({unsqueeze(args.index, axis + 1), positions});
  const Value kept = unsqueeze(corner, axis);
  const Value sources = unsqueeze(args.source, axis + 1);
  // A miss must leave the result alone: it counts as 1 in a product, and as the old value in an extreme.
  const Value miss = fold == product_along ? scalar(1, corner.dtype()) : kept;
  return squeeze(fold(cat({{kept, where({hits, sources, miss})}, axis}), axis), {axis});
}

}  // namespace

constexpr Op<Embedding> embedding({
    .name = "aten.embedding",
    .infer = infer_embedding,
    .kernel = "aten::embedding.out",
    .kernel_arguments = [](const Embedding& args) { return pack_fields(args.weight, args.indices, -1, false, false); },
});

constexpr Op<Gather> gather({
    .name = "aten.gather",
    .infer = infer_gather,
    .kernel = "aten::gather.out",
    .kernel_arguments = [](const Gather& args) { return pack_fields(args.input, args.axis, args.index, false); },
});

constexpr Op<Nonzero> nonzero({
    .name = "aten.nonzero",
    .infer = infer_nonzero,
    .kernel = "aten::nonzero.out",
    .kernel_arguments = [](const Nonzero& args) { return pack_fields(args.input); },
    .traits = {.defines_size = true},
});

constexpr Op<Gather> index_select({"aten.index_select", infer_index_select, "aten::index_select.out"});
constexpr Op<Index> index({"aten.index", infer_index, "aten::index.Tensor_out"});
constexpr Op<IndexPut> index_put({"aten.index_put", infer_index_put, "aten::index_put.out"});
constexpr Op<Scatter> scatter({"aten.scatter", infer_scatter, "aten::scatter.src_out"});
constexpr Op<Scatter> scatter_add({"aten.scatter_add", infer_scatter, "aten::scatter_add.out"});
constexpr Op<Scatter> scatter_mul({"aten.scatter_mul", infer_scatter, "taper::scatter_mul.out", nullptr,
                                   scatter_by_comparing<product_along>});
constexpr Op<Scatter> scatter_min({"aten.scatter_min", infer_scatter, "taper::scatter_min.out", nullptr,
                                   scatter_by_comparing<least_along>});
constexpr Op<Scatter> scatter_max({"aten.scatter_max", infer_scatter, "taper::scatter_max.out", nullptr,
                                   scatter_by_comparing<most_along>});

Value find_nonzero(Value x) { return nonzero({x, Builder::current().graph().add_symbol({0, x.numel().range().max})}); }

void add_core_indexing(Library& library) {
  library.add({&embedding, &index_select, &gather, &index, &index_put, &nonzero});
  library.add({&scatter, &scatter_add, &scatter_mul, &scatter_min, &scatter_max});
}

}  // namespace taper::ops
