// The `quantized_decomposed` operators, which PT2E quantization leaves in an archive.

#include "taper/ops/core/quantization.h"

#include <cmath>
#include <limits>

#include "taper/ir/builder.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"
#include "taper/support/host_tensor.h"

namespace taper::ops {
namespace {

using MaybeDType = std::optional<DType>;

Value as_float32(Value x) { return cast({x, DType::f32}); }
Value as_output(Value x, MaybeDType dtype) { return cast({x, dtype.value_or(DType::f32)}); }

Value quantize_by_numbers(Value x, double scale, int64_t zero_point, int64_t min, int64_t max, DType dtype) {
  return quantize_per_tensor({as_float32(x), scale, zero_point, min, max, dtype});
}

Value dequantize_by_numbers(Value x, double scale, int64_t zero_point, int64_t min, int64_t max, DType dtype,
                            MaybeDType out_dtype) {
  return as_output(dequantize_per_tensor({x, scale, zero_point, min, max, dtype}), out_dtype);
}

PerChannel per_channel(Value x, Value scales, MaybeValue zero_points, int64_t axis, int64_t min, int64_t max,
                       DType dtype) {
  const Value offsets = zero_points ? cast({*zero_points, DType::i64}) : full({scales.shape(), 0, DType::i64});
  return {x, cast({scales, DType::f64}), offsets, wrap_axis(axis, x.rank()), min, max, dtype};
}

Value quantize_by_channel(Value x, Value scales, Value zero_points, int64_t axis, int64_t min, int64_t max,
                          DType dtype) {
  return quantize_per_channel(per_channel(as_float32(x), scales, zero_points, axis, min, max, dtype));
}

Value dequantize_by_channel(Value x, Value scales, MaybeValue zero_points, int64_t axis, int64_t min, int64_t max,
                            DType dtype, MaybeDType out_dtype) {
  return as_output(dequantize_per_channel(per_channel(x, scales, zero_points, axis, min, max, dtype)), out_dtype);
}

bool is_one_constant(Value value) { return value.constant() != nullptr && value.constant()->numel() == 1; }

Value quantize_by_tensors(Value x, Value scale, Value zero_point, int64_t min, int64_t max, DType dtype) {
  if (is_one_constant(scale) && is_one_constant(zero_point))
    return quantize_by_numbers(x, scale.constant()->at(0), zero_point.constant()->at<int64_t>(0), min, max, dtype);
  return quantize_with({as_float32(x), scale, zero_point, min, max, dtype});
}

/// The whole operator, if `x` was quantized with these parameters, and they were chosen for it.
MaybeValue as_dynamic(Value x, Value scale, Value zero_point) {
  const auto quantized = produced_by(x, quantize_with);
  const auto chosen = produced_by(scale, choose_parameters);
  if (!quantized || !chosen || scale.producer()->results() != Values{scale, zero_point}) return std::nullopt;
  if (quantized->input != chosen->input || quantized->scales != scale || quantized->zero_points != zero_point ||
      quantized->min != chosen->min || quantized->max != chosen->max) {
    return std::nullopt;
  }
  const Value whole = fake_quantize_dynamic(*chosen);
  for (const Value step : {scale, x})
    Builder::current().graph().add_covers(*whole.producer(), step.producer()->covers());
  return whole;
}

Value dequantize_by_tensors(Value x, Value scale, Value zero_point, int64_t min, int64_t max, DType dtype,
                            MaybeDType out_dtype) {
  if (is_one_constant(scale) && is_one_constant(zero_point)) {
    return dequantize_by_numbers(x, scale.constant()->at(0), zero_point.constant()->at<int64_t>(0), min, max, dtype,
                                 out_dtype);
  }
  const MaybeValue whole = as_dynamic(x, scale, zero_point);
  return as_output(whole ? *whole : dequantize_with(x, scale, zero_point), out_dtype);
}

Values choose_for_tensor(Value x, int64_t min, int64_t max, double eps, DType /*dtype*/) {
  return choose_parameters({as_float32(x), false, min, max, eps});
}

Values choose_for_tokens(Value x, DType /*dtype*/) {
  return choose_parameters({as_float32(x), true, INT8_MIN, INT8_MAX, std::numeric_limits<float>::epsilon()});
}

Values choose_symmetric(Value x, int64_t min, int64_t max, double eps, DType dtype) {
  const Value largest = view({reduce(amax, abs({as_float32(x)}), std::nullopt, true), {1}});
  const Value scale = clamp({largest / ((static_cast<double>(max) - static_cast<double>(min)) / 2), eps, HUGE_VAL});
  return {cast({scale, DType::f64}), full({{1}, dtype == DType::u8 ? 128 : 0, DType::i64})};
}

/// One row for each group, so that a group is a channel.
PerChannel per_group(Value x, Value scales, MaybeValue zero_points, int64_t min, int64_t max, DType dtype,
                     int64_t group_size) {
  require(group_size > 0, "expected a positive group size, got {}", group_size);
  const Dim groups = scales.numel();
  const Dim size = scales.dim(-1) == 1 ? x.dim(-1) : Dim(group_size);
  if (zero_points) zero_points = view({*zero_points, {groups}});
  return per_channel(view({x, {groups, size}}), view({scales, {groups}}), zero_points, 0, min, max, dtype);
}

Value quantize_by_group(Value x, Value scales, Value zero_points, int64_t min, int64_t max, DType dtype,
                        int64_t group_size) {
  const PerChannel args = per_group(as_float32(x), scales, zero_points, min, max, dtype, group_size);
  return view({quantize_per_channel(args), x.shape()});
}

Value dequantize_by_group(Value x, Value scales, MaybeValue zero_points, int64_t min, int64_t max, DType dtype,
                          int64_t group_size, DType out_dtype) {
  const PerChannel args = per_group(x, scales, zero_points, min, max, dtype, group_size);
  return as_output(view({dequantize_per_channel(args), x.shape()}), out_dtype);
}

}  // namespace

void add_aten_quantization(Library& library) {
  // clang-format off
  library.define("quantized_decomposed::quantize_per_tensor"
                 "(input, scale, zero_point, quant_min, quant_max, dtype)", quantize_by_numbers);
  library.define("quantized_decomposed::dequantize_per_tensor"
                 "(input, scale, zero_point, quant_min, quant_max, dtype, out_dtype=None)", dequantize_by_numbers);
  library.define("quantized_decomposed::quantize_per_tensor.tensor"
                 "(input, scale, zero_point, quant_min, quant_max, dtype)", quantize_by_tensors);
  library.define("quantized_decomposed::dequantize_per_tensor.tensor"
                 "(input, scale, zero_point, quant_min, quant_max, dtype, out_dtype=None)", dequantize_by_tensors);
  library.define("quantized_decomposed::quantize_per_channel"
                 "(input, scales, zero_points, axis, quant_min, quant_max, dtype)", quantize_by_channel);
  library.define("quantized_decomposed::dequantize_per_channel"
                 "(input, scales, zero_points, axis, quant_min, quant_max, dtype, out_dtype=None)",
                 dequantize_by_channel);
  library.define("quantized_decomposed::quantize_per_token"
                 "(input, scales, zero_points, quant_min, quant_max, dtype)", quantize_by_tensors);
  library.define("quantized_decomposed::dequantize_per_token"
                 "(input, scales, zero_points, quant_min, quant_max, dtype, output_dtype)", dequantize_by_tensors);
  library.define("quantized_decomposed::quantize_per_channel_group"
                 "(input, scales, zero_points, quant_min, quant_max, dtype, group_size)", quantize_by_group);
  library.define("quantized_decomposed::dequantize_per_channel_group"
                 "(input, scales, zero_points, quant_min, quant_max, dtype, group_size, output_dtype)",
                 dequantize_by_group);
  library.define("quantized_decomposed::choose_qparams.tensor"
                 "(input, quant_min, quant_max, eps, dtype)", choose_for_tensor);
  library.define("quantized_decomposed::choose_qparams_symmetric.tensor"
                 "(input, quant_min, quant_max, eps, dtype)", choose_symmetric);
  library.define("quantized_decomposed::choose_qparams_per_token_asymmetric(input, dtype)", choose_for_tokens);
  // clang-format on
}

}  // namespace taper::ops
