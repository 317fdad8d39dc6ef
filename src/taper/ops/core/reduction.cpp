#include "taper/ops/core/reduction.h"

#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_reduce(const Reduce& args) {
  require(!args.axes.empty() && args.axes == wrap_axes(args.axes, args.input.rank()), "expected sorted axes, got [{}]",
          join(args.axes));
  Type type = args.input.type();
  for (const int64_t axis : args.axes) type.shape = with_size(type.shape, axis, 1);
  return type;
}

Type infer_mean(const Reduce& args) {
  require_float(args.input);
  return infer_reduce(args);
}

Type infer_scan(const Scan& args) {
  require_axis(args.input, args.axis);
  return args.input.type();
}

Arguments keeping_dims(const Reduce& args) { return pack_fields(args.input, args.axes, true); }
Arguments keeping_dims_and_dtype(const Reduce& args) {
  return pack_fields(args.input, args.axes, true, args.input.dtype());
}

Type infer_any(const Reduce& args) {
  require(args.input.dtype() == DType::boolean, "expected a bool tensor, got {}", args.input.type());
  return infer_reduce(args);
}

Type infer_product(const Scan& args) { return infer_reduce({args.input, {args.axis}}); }
Type infer_position(const Scan& args) { return {DType::i64, infer_product(args).shape}; }
Arguments keeping_axis(const Scan& args) { return pack_fields(args.input, args.axis, true); }

}  // namespace

constexpr Op<Reduce> sum({"aten.sum", infer_reduce, "aten::sum.IntList_out", keeping_dims_and_dtype});
constexpr Op<Reduce> mean({"aten.mean", infer_mean, "aten::mean.out", keeping_dims_and_dtype});
constexpr Op<Reduce> amax({"aten.amax", infer_reduce, "aten::amax.out", keeping_dims});
constexpr Op<Reduce> amin({"aten.amin", infer_reduce, "aten::amin.out", keeping_dims});
constexpr Op<Scan> cumsum({"aten.cumsum", infer_scan, "aten::cumsum.out",
                           [](const Scan& args) { return pack_fields(args.input, args.axis, args.input.dtype()); }});
constexpr Op<Reduce> any({"aten.any", infer_any, "aten::any.dims_out", keeping_dims});
constexpr Op<Scan> prod({"aten.prod", infer_product, "aten::prod.int_out", [](const Scan& args) {
                           return pack_fields(args.input, args.axis, true, args.input.dtype());
                         }});
constexpr Op<Scan> argmax({"aten.argmax", infer_position, "aten::argmax.out", keeping_axis});
constexpr Op<Scan> argmin({"aten.argmin", infer_position, "aten::argmin.out", keeping_axis});

Value reduce(const Op<Reduce>& op, Value x, const std::optional<Ints>& axes, bool keep_dims) {
  if (x.rank() == 0) return x;
  const Ints wrapped = axes && !axes->empty() ? wrap_axes(*axes, x.rank()) : axis_range(0, x.rank());
  // Stock ExecuTorch aborts on some reductions with an empty result.
  const Dims shape = infer_reduce({x, wrapped}).shape;
  const Value reduced = product(shape) == 0 ? view({x, shape}) : op({x, wrapped});
  return keep_dims ? reduced : squeeze(reduced, wrapped);
}

void add_core_reduction(Library& library) {
  library.add({&sum, &mean, &amax, &amin, &any, &cumsum, &prod, &argmax, &argmin});
}

}  // namespace taper::ops
