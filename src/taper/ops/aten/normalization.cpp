#include <limits>

#include "taper/ops/core/factory.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/normalization.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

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

Value batch_norm(Value input, MaybeValue weight, MaybeValue bias, MaybeValue running_mean, MaybeValue running_var,
                 bool training, double /*momentum*/, double eps, bool /*cudnn_enabled*/) {
  if (!training) {
    require(running_mean && running_var, "expected running statistics");
    return normalize_channels(input, weight, bias, *running_mean, *running_var, eps);
  }
  require(!running_mean && !running_var,
          "batch norm updates its statistics while training; call model.eval() before exporting");
  Ints others = axis_range(2, input.rank());
  others.insert(others.begin(), 0);
  const Value centered = to_compute(input) - mean({to_compute(input), others});
  const Value normalized = centered * rsqrt({mean({centered * centered, others}) + eps});
  return cast({affine(normalized, weight, bias, 1), input.dtype()});
}

Values batch_norm_for_inference(Value input, MaybeValue weight, MaybeValue bias, Value running_mean, Value running_var,
                                double /*momentum*/, double eps) {
  const Value no_statistic = full({{0}, 0, running_mean.dtype()});
  return {normalize_channels(input, weight, bias, running_mean, running_var, eps), no_statistic, no_statistic};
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
  library.define("batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, cudnn_enabled)",
                 batch_norm);
  library.define("_native_batch_norm_legit_no_training(input, weight, bias, running_mean, running_var, momentum, eps)",
                 batch_norm_for_inference);
  library.define("layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-05, cudnn_enable=True)",
                 normalize_layer);
  library.define("native_layer_norm(input, normalized_shape, weight, bias, eps)", normalize_layer_with_statistics);
  library.define("rms_norm(input, normalized_shape, weight=None, eps=None)", normalize_rms);
  library.define("group_norm(input, num_groups, weight=None, bias=None, eps=1e-05, cudnn_enabled=True)",
                 [](Value input, int64_t groups, MaybeValue weight, MaybeValue bias, double eps, bool) {
                   return group_norm({input, groups, as_dtype_of(input, weight), as_dtype_of(input, bias), eps});
                 });
}

}  // namespace taper::ops
