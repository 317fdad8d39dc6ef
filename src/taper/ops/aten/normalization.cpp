#include <limits>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/normalization.h"

namespace taper::ops {
namespace {

MaybeValue as_dtype_of(Value input, MaybeValue parameter) {
  return parameter ? cast({*parameter, input.dtype()}) : parameter;
}

/// A scale and a shift for each channel, which the passes fold into the layer before.
Value normalize_channels(Value input, MaybeValue weight, MaybeValue bias, Value average, Value variance, double eps) {
  const Value x = to_compute(input);
  const Value scale = affine(rsqrt({cast({variance, x.dtype()}) + eps}), as_dtype_of(x, weight), {});
  const Value shift = affine(-cast({average, x.dtype()}) * scale, {}, as_dtype_of(x, bias));
  return cast({affine(x, scale, shift, 1), input.dtype()});
}

/// Also gives the batch's mean and reciprocal deviation, which are empty at inference. The momentum is for updating
/// running statistics, which is refused.
Values batch_norm(Value input, MaybeValue weight, MaybeValue bias, MaybeValue running_mean, MaybeValue running_var,
                  bool training, double /*momentum*/, double eps) {
  if (!training) {
    require(running_mean && running_var, "expected running statistics");
    const Value no_statistic = full({{0}, 0, running_mean->dtype()});
    return {normalize_channels(input, weight, bias, *running_mean, *running_var, eps), no_statistic, no_statistic};
  }
  require(!running_mean && !running_var,
          "batch norm updates its statistics while training; call model.eval() before exporting");
  Ints others = axis_range(2, input.rank());
  others.insert(others.begin(), 0);
  const Value average = mean({to_compute(input), others});
  const Value centered = to_compute(input) - average;
  const Value scale = rsqrt({mean({centered * centered, others}) + eps});
  const DType dtype = weight.value_or(input).dtype();
  return {cast({affine(centered * scale, weight, bias, 1), input.dtype()}), cast({flat(average), dtype}),
          cast({flat(scale), dtype})};
}

Value normalize_groups(Value input, int64_t groups, MaybeValue weight, MaybeValue bias, double eps,
                       bool /*cudnn_enabled*/) {
  return group_norm({input, groups, as_dtype_of(input, weight), as_dtype_of(input, bias), eps});
}

Values normalize_groups_with_statistics(Value input, MaybeValue weight, MaybeValue bias, const Dim& batch,
                                        const Dim& channels, const Dim& places, int64_t groups, double eps) {
  const Values rows =
      native_layer_norm({view({input, {batch, groups, floor_div(channels, groups) * places}}), 1, {}, {}, eps});
  return {normalize_groups(input, groups, weight, bias, eps, false), squeeze(rows[1], {2}), squeeze(rows[2], {2})};
}

Value instance_norm(Value input, MaybeValue weight, MaybeValue bias, MaybeValue running_mean, MaybeValue running_var,
                    bool own_statistics, double momentum, double eps, bool cudnn) {
  if (!own_statistics || running_mean || running_var) {
    return batch_norm(input, weight, bias, running_mean, running_var, own_statistics, momentum, eps).front();
  }
  return normalize_groups(input, input.dim(1).value(), weight, bias, eps, cudnn);
}

/// A `dim` of -1 stands for the norm of the whole tensor.
Value weight_norm(Value direction, Value length, int64_t dim) {
  Ints others = axis_range(0, direction.rank());
  if (dim != -1) std::erase(others, wrap_axis(dim, direction.rank()));
  return direction * (length / (others.empty() ? abs({direction}) : vector_norm(direction, 2, others, true)));
}

Value normalize_layer(Value input, const Dims& shape, MaybeValue weight, MaybeValue bias, double eps,
                      bool /*cudnn_enable*/) {
  return layer_norm({input, std::ssize(shape), as_dtype_of(input, weight), as_dtype_of(input, bias), eps});
}

/// The statistics come from a node of their own, which goes when nothing uses them.
Values normalize_layer_with_statistics(Value input, const Dims& shape, MaybeValue weight, MaybeValue bias, double eps) {
  Values results = native_layer_norm({input, std::ssize(shape), {}, {}, eps});
  results.front() = normalize_layer(input, shape, weight, bias, eps, false);
  return results;
}

Value normalize_rms(Value input, const Dims& shape, MaybeValue weight, std::optional<double> eps) {
  const double least =
      input.dtype() == DType::f64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  return rms_norm({input, std::ssize(shape), as_dtype_of(input, weight), eps.value_or(least)});
}

}  // namespace

void add_aten_normalization(Library& library) {
  library.define(
      "native_batch_norm|_native_batch_norm_legit(input, weight, bias, running_mean, running_var, training, momentum, "
      "eps)",
      batch_norm);
  library.define("batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, cudnn_enabled)",
                 [](Value input, MaybeValue weight, MaybeValue bias, MaybeValue average, MaybeValue variance,
                    bool training, double momentum, double eps, bool) {
                   return batch_norm(input, weight, bias, average, variance, training, momentum, eps).front();
                 });
  library.define("_native_batch_norm_legit_no_training(input, weight, bias, running_mean, running_var, momentum, eps)",
                 [](Value input, MaybeValue weight, MaybeValue bias, Value average, Value variance, double momentum,
                    double eps) { return batch_norm(input, weight, bias, average, variance, false, momentum, eps); });
  library.define("_native_batch_norm_legit.no_stats(input, weight, bias, training, momentum, eps)",
                 [](Value input, MaybeValue weight, MaybeValue bias, bool training, double momentum, double eps) {
                   return batch_norm(input, weight, bias, {}, {}, training, momentum, eps);
                 });
  library.define(
      "instance_norm(input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, cudnn_enabled)",
      instance_norm);
  library.define("_weight_norm(v, g, dim=0)", weight_norm);
  library.define("layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-05, cudnn_enable=True)",
                 normalize_layer);
  library.define("native_layer_norm(input, normalized_shape, weight, bias, eps)", normalize_layer_with_statistics);
  library.define("rms_norm(input, normalized_shape, weight=None, eps=None)", normalize_rms);
  library.define("group_norm(input, num_groups, weight=None, bias=None, eps=1e-05, cudnn_enabled=True)",
                 normalize_groups);
  library.define("native_group_norm(input, weight, bias, N, C, HxW, group, eps)", normalize_groups_with_statistics);
}

}  // namespace taper::ops
