#pragma once

// What each kernel finds at `Step::parameters`. Tensors are int8 unless it says otherwise, and images are NHWC.

#include "taper/backends/cortex_m/format/blob.h"

namespace taper::backends::cortex_m {

/// The factor `multiplier * 2^(shift - 31 - fraction_bits)`, which turns a sum into steps of the result.
struct Rescale {
  /// The product keeps these until the last rounding, so that the earlier ones do not show.
  static constexpr int fraction_bits = 16;
  static constexpr int max_shift = 31;

  int32_t multiplier;
  int32_t shift;
};

/// The result's zero point, and the integers that it is clamped to.
struct Limits {
  int32_t zero_point, min, max;
};

/// `quantize`, from float32, and `dequantize`, to it.
struct Conversion {
  int32_t count;
  /// The scale or, to quantize, its reciprocal.
  float factor;
  Limits limits;
};

/// How a window slides along one axis.
struct Slide {
  int32_t size, result_size, taps, stride, padding, dilation;
};

struct Window {
  int32_t batch, channels;
  Slide rows, columns;
};

// A layer's second input is its weight. Three tables follow its parameters, each with an entry for every output
// channel: int32 biases, which have the input's zero point folded in, int32 multipliers and int8 shifts.
constexpr size_t bytes_per_channel = 2 * sizeof(int32_t) + sizeof(int8_t);

/// The input is [rows, depth], and the weight [outputs, depth].
struct Linear {
  int32_t rows, depth, outputs;
  Limits limits;
};

/// For `convolution` the weight is [outputs, rows, columns, channels / groups], and the scratch holds one filter's
/// inputs. For `depthwise` the weight is [rows, columns, channels].
struct Convolution {
  Window window;
  int32_t outputs, groups, input_zero_point;
  Limits limits;
};

/// `max_pool` and `average_pool`.
struct Pool {
  /// Divisors that depend on the place: the taps in the image, or those in the image and its padding.
  static constexpr int32_t taps_in_image = 0, taps_in_padded_image = -1;

  Window window;
  int32_t input_zero_point, divisor;
  Rescale rescale;
  Limits limits;
};

/// Nested loops over the inputs and the result, the innermost last. `copy` has nothing else.
struct Loops {
  PerAxis sizes;
  std::array<PerAxis, 2> input_strides;
  PerAxis result_strides;
};

/// `add` and `multiply`. Each input loses its zero point and is multiplied by its weight first. The innermost strides
/// are 1, or for an input 0.
struct Binary {
  Loops loops;
  std::array<int32_t, 2> zero_points, weights;
  Rescale rescale;
  Limits limits;
};

struct Table {
  int32_t count;
  /// The results for -128 to 127.
  std::array<int8_t, 256> entries;
};

/// Over each row of [rows, size].
struct Softmax {
  static constexpr int fraction_bits = 8;

  int32_t rows, size;
  /// The result's steps in a probability of 1, with `fraction_bits` more.
  int32_t steps;
  Limits limits;
  /// By the distance from the row's largest integer, in any unit.
  std::array<uint32_t, 256> exponentials;
};

}  // namespace taper::backends::cortex_m
