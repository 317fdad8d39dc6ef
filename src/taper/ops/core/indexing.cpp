#include "taper/ops/core/indexing.h"

#include "taper/ir/builder.h"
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

Value find_nonzero(Value x) { return nonzero({x, Builder::current().graph().add_symbol({0, x.numel().range().max})}); }

void add_core_indexing(Library& library) {
  library.add({&embedding, &index_select, &gather, &index, &index_put, &nonzero});
}

}  // namespace taper::ops
