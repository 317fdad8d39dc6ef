// Operators that work along axes.

#include <cfloat>
#include <cmath>

#include "taper/onnx/writer/translation.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/core/sorting.h"

namespace taper::onnx {
namespace {

Term reduce(std::string_view op, const Term& x, const ir::Ints& axes, Translation& to) {
  return to.emit(op, {x, to.integers(axes)});
}

bool must_notice_nan(const Term& x, const Translation& to) { return is_float(x.dtype) && to.dialect().keeps_nan; }

Term is_nan(const Term& x, Translation& to) { return to.emit(DType::boolean, "IsNaN", {x}); }

/// `ordinary`, but `with_nan` where the axes hold a NaN. `marks` is 1 at each NaN and 0 elsewhere.
Term unless_nan(const Term& ordinary, const Term& with_nan, const Term& marks, const ir::Ints& axes, Translation& to) {
  return to.where(to.cast(reduce("ReduceMax", marks, axes, to), DType::boolean), with_nan, ordinary);
}

Term extreme(std::string_view op, const ops::Reduce& args, Translation& to) {
  const Term x = to.number(args.input);
  const Term result = reduce(op, x, args.axes, to);
  if (!must_notice_nan(x, to)) return result;
  return unless_nan(result, to.scalar(NAN, x.dtype), to.cast(is_nan(x, to), x.dtype), args.axes, to);
}

Term place_of_extreme(std::string_view op, const ops::Scan& args, Translation& to) {
  const auto place = [&](std::string_view which, const Term& x) {
    if (args.input.rank() > 1) return to.emit(DType::i64, which, {x}, {{"axis", args.axis}});
    // TensorRT does not search a vector.
    return to.emit(DType::i64, which, {to.reshape(x, {1, args.input.dim(0)})},
                   {{"axis", int64_t{1}}, {"keepdims", int64_t{0}}});
  };
  const Term x = to.number(args.input);
  const Term result = place(op, x);
  if (!must_notice_nan(x, to)) return result;
  const Term marks = to.cast(is_nan(x, to), x.dtype);
  return unless_nan(result, place("ArgMax", marks), marks, {args.axis}, to);
}

Terms top_k(const ops::TopK& args, Translation& to) {
  require_arithmetic(args.input.dtype());
  const auto select = [&](const Term& keys) {
    return to.emit_many({keys.dtype, DType::i64}, "TopK", {keys, to.sizes({args.count})},
                        {{"axis", args.axis}, {"largest", int64_t{args.largest}}});
  };
  const Term x = to[args.input];
  if (!must_notice_nan(x, to)) return select(x);
  // A NaN ranks as infinity, and infinity as the largest finite number.
  const double largest = x.dtype == DType::f16 ? 65504 : FLT_MAX;
  const Term capped = to.emit("Min", {x, to.scalar(largest, x.dtype)});
  const Term places = select(to.where(is_nan(x, to), to.scalar(INFINITY, x.dtype), capped))[1];
  return {to.emit("GatherElements", {x, places}, {{"axis", args.axis}}), places};
}

/// Has no name for any other operator. Bools give int32.
Term reduction(const ir::Node& node, Translation& to) {
  if (const auto args = node.as(ops::sum)) return reduce("ReduceSum", to.number(args->input), args->axes, to);
  if (const auto args = node.as(ops::mean)) return reduce("ReduceMean", to.number(args->input), args->axes, to);
  if (const auto args = node.as(ops::prod)) return reduce("ReduceProd", to.number(args->input), {args->axis}, to);
  if (const auto args = node.as(ops::amax)) return extreme("ReduceMax", *args, to);
  if (const auto args = node.as(ops::amin)) return extreme("ReduceMin", *args, to);
  if (const auto args = node.as(ops::any)) return extreme("ReduceMax", *args, to);
  if (const auto args = node.as(ops::argmax)) return place_of_extreme("ArgMax", *args, to);
  if (const auto args = node.as(ops::argmin)) return place_of_extreme("ArgMin", *args, to);
  if (const auto args = node.as(ops::cumsum)) return to.emit("CumSum", {to.number(args->input), to.size(args->axis)});
  if (const auto args = node.as(ops::softmax)) return to.emit("Softmax", {to[args->input]}, {{"axis", args->axis}});
  if (const auto args = node.as(ops::log_softmax))
    return to.emit("LogSoftmax", {to[args->input]}, {{"axis", args->axis}});
  return {};
}

}  // namespace

Terms translate_reductions(const ir::Node& node, Translation& to) {
  if (const auto args = node.as(ops::topk)) return top_k(*args, to);
  const Term result = reduction(node, to);
  return result.name.empty() ? Terms() : Terms{to.cast(result, node.result().dtype())};
}

}  // namespace taper::onnx
