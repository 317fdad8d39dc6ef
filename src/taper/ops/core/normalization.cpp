#include "taper/ops/core/normalization.h"

#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Dims normalized_shape(Value input, int64_t axes) { return sub_shape(input.shape(), input.rank() - axes, input.rank()); }
Ints last_axes(Value input, int64_t axes) { return axis_range(input.rank() - axes, input.rank()); }

Type infer_layer_norm(const LayerNorm& args) {
  require(args.axes >= 1, "expected at least one axis to normalize");
  const Type parameter{args.input.dtype(), normalized_shape(args.input, args.axes)};
  if (args.weight) require_type(*args.weight, parameter, "the weight");
  if (args.bias) require_type(*args.bias, parameter, "the bias");
  return same_float(args);
}

Types infer_native_layer_norm(const LayerNorm& args) {
  const Type result = infer_layer_norm(args);
  const Type statistic{result.dtype,
                       joined(sub_shape(result.shape, 0, args.input.rank() - args.axes), Dims(args.axes, 1))};
  return {result, statistic, statistic};
}

Values decompose_native_layer_norm(const LayerNorm& args) {
  const Ints axes = last_axes(args.input, args.axes);
  const Value x = to_compute(args.input);
  const Value average = mean({x, axes});
  const Value centered = x - average;
  const Value scale = rsqrt({mean({centered * centered, axes}) + args.eps});
  const DType dtype = args.input.dtype();
  return {cast({affine(centered * scale, args.weight, args.bias), dtype}), cast({average, dtype}),
          cast({scale, dtype})};
}

Value decompose_rms_norm(const RmsNorm& args) {
  const Value x = to_compute(args.input);
  const Value scale = rsqrt({mean({x * x, last_axes(x, args.axes)}) + args.eps});
  return cast({affine(x * scale, args.weight, std::nullopt), args.input.dtype()});
}

Type infer_group_norm(const GroupNorm& args) {
  const Type parameter{args.input.dtype(), {args.input.dim(1)}};
  require(args.groups >= 1 && may_be_equal(mod(args.input.dim(1), args.groups), 0),
          "{} groups do not divide {} channels", args.groups, args.input.dim(1));
  if (args.weight) require_type(*args.weight, parameter, "the weight");
  if (args.bias) require_type(*args.bias, parameter, "the bias");
  return same_float(args);
}

Value decompose_group_norm(const GroupNorm& args) {
  const Value x = to_compute(args.input);
  const Dim group_size = floor_div(x.dim(1), args.groups) * product(sub_shape(x.shape(), 2, x.rank()));
  const Value normalized = layer_norm({view({x, {x.dim(0), args.groups, group_size}}), 1, {}, {}, args.eps});
  return cast({affine(view({normalized, x.shape()}), args.weight, args.bias, 1), args.input.dtype()});
}

}  // namespace

constexpr Op<LayerNorm> layer_norm({
    .name = "aten.layer_norm",
    .infer = infer_layer_norm,
    .decompose = [](const LayerNorm& args) { return native_layer_norm(args).front(); },
});

constexpr Op<LayerNorm, Values> native_layer_norm({
    .name = "aten.native_layer_norm",
    .infer = infer_native_layer_norm,
    .kernel = "aten::native_layer_norm.out",
    .kernel_arguments =
        [](const LayerNorm& args) {
          return pack_fields(args.input, normalized_shape(args.input, args.axes), args.weight, args.bias, args.eps);
        },
    .decompose = decompose_native_layer_norm,
});

constexpr Op<RmsNorm> rms_norm({
    .name = "aten.rms_norm",
    .infer =
        [](const RmsNorm& args) {
          return infer_layer_norm({args.input, args.axes, args.weight, {}, args.eps});
        },
    .kernel = "taper::rms_norm.out",
    .kernel_arguments =
        [](const RmsNorm& args) {
          return pack_fields(args.input, normalized_shape(args.input, args.axes), args.weight, args.eps);
        },
    .decompose = decompose_rms_norm,
});

constexpr Op<GroupNorm> group_norm({.name = "aten.group_norm",
                                    .infer = infer_group_norm,
                                    .decompose = decompose_group_norm});

Value affine(Value x, MaybeValue weight, MaybeValue bias, std::optional<int64_t> axis) {
  const auto placed = [&](Value parameter) { return axis ? along_axis(parameter, *axis, x.rank()) : parameter; };
  const Value weighted = weight ? x * placed(*weight) : x;
  return bias ? weighted + placed(*bias) : weighted;
}

void add_core_normalization(Library& library) {
  library.add({&layer_norm, &native_layer_norm, &rms_norm, &group_norm});
}

}  // namespace taper::ops
