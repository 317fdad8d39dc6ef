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

bool is_quantize(const Operator& op);
bool is_dequantize(const Operator& op);

}  // namespace taper::ops
