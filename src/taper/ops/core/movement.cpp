#include "taper/ops/core/movement.h"

#include <algorithm>

#include "taper/base/element.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_view(const Reshape& args) {
  require(may_be_equal(args.input.numel(), product(args.shape)), "cannot view {} as {}", args.input.shape(),
          args.shape);
  return {args.input.dtype(), args.shape};
}

Type infer_expand(const Reshape& args) {
  require_broadcasts_to(args.input.shape(), args.shape);
  return {args.input.dtype(), args.shape};
}

Type infer_permute(const Permute& args) {
  Ints sorted = args.axes;
  std::sort(sorted.begin(), sorted.end());
  require(sorted == axis_range(0, args.input.rank()), "[{}] is not an order of the axes of {}", join(args.axes),
          args.input.shape());
  Type type{args.input.dtype()};
  for (const int64_t axis : args.axes) type.shape.push_back(args.input.dim(axis));
  return type;
}

Type infer_slice(const Slice& args) {
  const auto& [input, axis, start, end, step] = args;
  require_axis(input, axis);
  const bool outside =
      always_at_least(-1, start) || always_at_least(start - 1, end) || always_at_least(end - 1, input.dim(axis));
  require(step >= 1 && !outside, "{}:{}:{} is not a slice of a dimension of size {}", start, end, step,
          input.dim(axis));
  return {input.dtype(), with_size(input.shape(), axis, ceil_div(end - start, step))};
}

Type infer_slice_scatter(const SliceScatter& args) {
  require_type(args.source, infer_slice({args.input, args.axis, args.start, args.end, args.step}), "the source");
  return args.input.type();
}

Type infer_cat(const Cat& args) {
  require(!args.inputs.empty(), "expected at least one tensor");
  const Type& first = args.inputs.front().type();
  Dim total = 0;
  for (const Value input : args.inputs) {
    require_axis(input, args.axis);
    require_type(input, {first.dtype, with_size(first.shape, args.axis, input.dim(args.axis))}, "each tensor");
    total = total + input.dim(args.axis);
  }
  return {first.dtype, with_size(first.shape, args.axis, total)};
}

Type infer_pad(const Pad& args) {
  Type type = args.input.type();
  require(args.before.size() == type.shape.size() && args.after.size() == type.shape.size(),
          "expected one padding for each axis of {}", type.shape);
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    require(args.before[axis].range().max >= 0 && args.after[axis].range().max >= 0, "a padding is negative");
    type.shape[axis] = type.shape[axis] + args.before[axis] + args.after[axis];
  }
  return type;
}

Arguments pad_kernel_arguments(const Pad& args) {
  Dims last_axis_first;
  for (size_t axis = args.before.size(); axis-- > 0;) {
    last_axis_first.insert(last_axis_first.end(), {args.before[axis], args.after[axis]});
  }
  const Argument value =
      is_float(args.input.dtype()) ? Argument(args.value) : Argument(element_cast<int64_t>(args.value));
  return pack_fields(args.input, last_axis_first, value);
}

Dim from_end_if_negative(const Dim& index, const Dim& size) { return index + size * is_at_least(-1, index); }

}  // namespace

constexpr Op<Reshape> view({
    .name = "aten.view_copy",
    .infer = infer_view,
    .kernel = "aten::view_copy.out",
    .traits = {.identity_if_same_type = true},
});

constexpr Op<Reshape> expand({
    .name = "aten.expand_copy",
    .infer = infer_expand,
    .kernel = "aten::expand_copy.out",
    .kernel_arguments = [](const Reshape& args) { return pack_fields(args.input, args.shape, false); },
    .traits = {.identity_if_same_type = true},
});

constexpr Op<Slice> slice({
    .name = "aten.slice_copy",
    .infer = infer_slice,
    .kernel = "aten::slice_copy.Tensor_out",
    .traits = {.identity_if_same_type = true},
});

constexpr Op<Permute> permute({"aten.permute_copy", infer_permute, "aten::permute_copy.out"});
constexpr Op<SliceScatter> slice_scatter({"aten.slice_scatter", infer_slice_scatter, "aten::slice_scatter.out"});
constexpr Op<Cat> cat({"aten.cat", infer_cat, "aten::cat.out"});
constexpr Op<Pad> pad({"aten.constant_pad_nd", infer_pad, "aten::constant_pad_nd.out", pad_kernel_arguments});

Value transpose(Value x, int64_t a, int64_t b) {
  a = wrap_axis(a, x.rank());
  b = wrap_axis(b, x.rank());
  if (a == b) return x;
  Ints axes = axis_range(0, x.rank());
  std::swap(axes[a], axes[b]);
  return permute({x, axes});
}

Value unsqueeze(Value x, int64_t axis) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + wrap_axis(axis, x.rank() + 1), 1);
  return view({x, shape});
}

Value squeeze(Value x, const Ints& axes) {
  const Ints dropped = wrap_axes(axes, x.rank());
  Dims shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!std::binary_search(dropped.begin(), dropped.end(), axis)) shape.push_back(x.dim(axis));
  }
  return view({x, shape});
}

Value narrow(Value x, int64_t axis, const Dim& start, const Dim& length) {
  const Dim first = from_end_if_negative(start, x.dim(axis));
  return slice({x, wrap_axis(axis, x.rank()), first, first + length});
}

Value select(Value x, int64_t axis, const Dim& index) { return squeeze(narrow(x, axis, index, 1), {axis}); }

Slice python_slice(Value x, int64_t axis, const std::optional<Dim>& start, const std::optional<Dim>& end,
                   int64_t step) {
  const Dim& size = x.dim(axis);
  const auto clamped = [&](const Dim& bound) -> Dim {
    if (bound.is_static() && bound.value() <= -INT64_MAX) return 0;
    return always_at_least(bound, size) ? size : min(max(from_end_if_negative(bound, size), 0), size);
  };
  const Dim first = start ? clamped(*start) : 0;
  return {x, wrap_axis(axis, x.rank()), first, end ? max(clamped(*end), first) : size, step};
}

Value along_axis(Value vector, int64_t axis, int64_t rank) {
  return view({vector, with_size(Dims(rank - wrap_axis(axis, rank), 1), 0, vector.numel())});
}

Ints inverse_permutation(const Ints& axes) {
  Ints inverse(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) inverse[axes[i]] = static_cast<int64_t>(i);
  return inverse;
}

void add_core_movement(Library& library) {
  library.add({&view, &expand, &permute, &slice, &slice_scatter, &cat, &pad});
}

}  // namespace taper::ops
