#include "taper/ops/core/sorting.h"

#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Types infer_topk(const TopK& args) {
  const Dims shape = with_size(args.input.shape(), args.axis, args.count);
  require(!always_at_least(args.count - 1, args.input.dim(args.axis)), "cannot take {} of {} elements", args.count,
          args.input.dim(args.axis));
  return {{args.input.dtype(), shape}, {DType::i64, shape}};
}

Types infer_sort(const Sort& args) {
  return infer_topk({args.input, args.input.dim(args.axis), args.axis, args.descending});
}

/// Sorts with `topk`, numbers the runs of equal values, and sorts again by run and original index.
Values decompose_sort(const Sort& args) {
  const int64_t axis = args.axis;
  const Dim& size = args.input.dim(axis);
  const Value keys = args.input.dtype() == DType::boolean ? cast({args.input, DType::u8}) : args.input;
  const Values sorted = topk({keys, size, axis, args.descending});
  const Value previous =
      cat({{slice(python_slice(sorted[0], axis, 0, 1, 1)), slice(python_slice(sorted[0], axis, 0, -1, 1))}, axis});
  const Value starts_run = unequal(sorted[0], previous) & ~(is_nan(sorted[0]) & is_nan(previous));
  const Value run = cumsum({cast({starts_run, DType::i64}), axis});
  const Value indices = gather({sorted[1], axis, topk({run * size + sorted[1], size, axis, false})[1]});
  return {cast({sorted[0], args.input.dtype()}), indices};
}

}  // namespace

constexpr Op<TopK, Values> topk({
    .name = "aten.topk",
    .infer = infer_topk,
    .kernel = "aten::topk.values",
    .kernel_arguments =
        [](const TopK& args) { return pack_fields(args.input, args.count, args.axis, args.largest, true); },
});

constexpr Op<Sort, Values> sort(
    {.name = "aten.sort", .infer = infer_sort, .kernel = "taper::sort.out", .decompose = decompose_sort});

void add_core_sorting(Library& library) { library.add({&topk, &sort}); }

}  // namespace taper::ops
