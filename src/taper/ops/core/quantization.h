#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

// A quantized graph keeps its operators in float32 and puts these around them: real = (integer - zero_point) * scale.
// `dtype` is the integers' type, and [min, max] their range.

struct PerTensor {
  Value input;
  double scale;
  int64_t zero_point, min, max;
  DType dtype;
  TAPER_ARGUMENTS(input, scale, zero_point, min, max, dtype)
};
extern const Op<PerTensor> quantize_per_tensor, dequantize_per_tensor;

/// One scale (float64) and one zero point (int64) for each index along `axis`.
struct PerChannel {
  Value input, scales, zero_points;
  int64_t axis, min, max;
  DType dtype;
  TAPER_ARGUMENTS(input, scales, zero_points, axis, min, max, dtype)
};
extern const Op<PerChannel> quantize_per_channel, dequantize_per_channel;

/// A matrix [N, K] of integers from -8 to 7, stored as uint8 [N, K / 2]: each plus 8, the first of a pair in the high
/// half. Each row is cut into equal groups of an even size, and `scales` is float32 [N, groups]. Zero points are 0.
struct Int4Matrix {
  Value weight, scales;
  TAPER_ARGUMENTS(weight, scales)
};
extern const Op<Int4Matrix> dequantize_int4;

/// Dequantizes only the rows at `indices`. The weight is an Int4Matrix, or int8 [N, K] with the same kind of scales.
struct QuantizedEmbedding {
  Value weight, scales, indices;
  TAPER_ARGUMENTS(weight, scales, indices)
};
extern const Op<QuantizedEmbedding> embedding_int4, embedding_int8;

/// Parameters chosen at run time, for the whole tensor or for each token (a vector along the last axis). With `low`
/// and `high` the extremes of the values and 0:
///
///     scale = max((high - low) / (max - min), min_scale)        zero_point = min - round(low / scale)
struct Dynamic {
  Value input;
  bool per_token;
  int64_t min, max;
  double min_scale;
  TAPER_ARGUMENTS(input, per_token, min, max, min_scale)
};
/// Quantizes and dequantizes, so it gives float32. A back end fuses it into the product that reads it.
extern const Op<Dynamic> fake_quantize_dynamic;

// Archives spell `fake_quantize_dynamic` in three steps. The first two remain, and decompose, only where something
// else reads their results.

/// The scales (float64) and the zero points (int64), of shape [1], or per token the input's with a last size of 1.
extern const Op<Dynamic, Values> choose_parameters;
/// The scales and the zero points broadcast to the input.
struct WithParameters {
  Value input, scales, zero_points;
  int64_t min, max;
  DType dtype;
  TAPER_ARGUMENTS(input, scales, zero_points, min, max, dtype)
};
extern const Op<WithParameters> quantize_with;
/// The inverse of `quantize_with`, in plain arithmetic.
Value dequantize_with(Value input, Value scales, Value zero_points);

/// Per tensor or per channel.
bool is_quantize(const Operator& op);
/// It ends the quantization of an operand, and so belongs with its user: `dequantize_*` and `fake_quantize_dynamic`.
bool is_dequantize(const Operator& op);
bool is_quantized_embedding(const Operator& op);

}  // namespace taper::ops
