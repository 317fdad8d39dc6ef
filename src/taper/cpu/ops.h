#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "taper/base/bytes.h"
#include "taper/base/dtype.h"
#include "taper/cpu/functions.h"

// The engine's operators. Shapes and axes are PyTorch's, whatever layout the engine picks; axes are not negative.
// Operators that only move elements take any dtype, and the others float32. Each comment starts with the inputs;
// `fields` lists the attributes in the order that a blob stores them.
namespace taper::cpu {

/// Along the height, then the width.
using Pair = std::array<int64_t, 2>;

/// An integer that is fixed, or is one of the call's size arguments.
struct Size {
  int64_t value = 0;
  bool is_argument = false;  ///< Then `value` is its index.

  auto fields() { return std::tie(value, is_argument); }
};

/// How a window slides over an image.
struct Sliding {
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair pad_before{};
  Pair pad_after{};

  auto fields() { return std::tie(stride, dilation, pad_before, pad_after); }
};

/// The call's next tensor argument. The engine plans for `example` at load; a call may bring other sizes.
struct Input {
  static constexpr auto name = "input";
  DType dtype = DType::f32;
  std::vector<int64_t> example;

  auto fields() { return std::tie(dtype, example); }
};

/// A dense, row-major tensor. A blob stores the key of named data, and reading it fills in `bytes`.
struct Weight {
  static constexpr auto name = "weight";
  DType dtype = DType::f32;
  std::vector<int64_t> shape;
  std::string key;
  Bytes bytes;

  auto fields() { return std::tie(dtype, shape, key); }
};

/// A tensor with no axes.
struct Scalar {
  static constexpr auto name = "scalar";
  float value = 0;

  auto fields() { return std::tie(value); }
};

/// (x)
struct Unary {
  static constexpr auto name = "unary";
  UnaryKind kind{};
  float a = 0;
  float b = 0;

  auto fields() { return std::tie(kind, a, b); }
};

/// (x, y), broadcast.
struct Binary {
  static constexpr auto name = "binary";
  BinaryKind kind{};

  auto fields() { return std::tie(kind); }
};

/// (x [N, C, H, W], weight [O, C / groups, KH, KW], optional bias [O])
struct Conv {
  static constexpr auto name = "conv";
  Sliding sliding;
  int64_t groups = 1;

  auto fields() { return std::tie(sliding, groups); }
};

/// (x [N, C, H, W], weight [C, O / groups, KH, KW], optional bias [O]). Padding crops the result.
struct TransposedConv {
  static constexpr auto name = "transposed conv";
  Sliding sliding;
  Pair output_padding{};
  int64_t groups = 1;

  auto fields() { return std::tie(sliding, output_padding, groups); }
};

/// (x [..., K], weight [N, K], optional bias [N])
struct Linear {
  static constexpr auto name = "linear";

  static auto fields() { return std::tie(); }
};

/// (a [..., M, K], b [..., K, N]), with the leading axes broadcast.
struct MatMul {
  static constexpr auto name = "matmul";

  static auto fields() { return std::tie(); }
};

/// (x [N, C, H, W]), reduced by `mean` or `max`.
struct Pool {
  static constexpr auto name = "pool";
  Reduction kind = Reduction::max;
  Pair window{1, 1};
  Sliding sliding;
  bool ceil_mode = false;
  bool count_padding = false;
  int64_t divisor = 0;  ///< If not 0, it replaces the count.

  auto fields() { return std::tie(kind, window, sliding, ceil_mode, count_padding, divisor); }
};

/// (x [N, C, H, W]), reduced by `mean` or `max`.
struct AdaptivePool {
  static constexpr auto name = "adaptive pool";
  Reduction kind = Reduction::mean;
  std::array<Size, 2> size;

  auto fields() { return std::tie(kind, size); }
};

/// (x [N, C, H, W])
struct Resize {
  static constexpr auto name = "resize";
  enum class Mode : uint8_t { nearest, nearest_exact, bilinear, bilinear_align_corners, count };
  Mode mode{};
  std::array<Size, 2> size;
  /// Input pixels for each output pixel: one over PyTorch's scale factor. 0 means the ratio of the sizes.
  std::array<float, 2> step{};

  auto fields() { return std::tie(mode, size, step); }
};

/// (x)
struct Reduce {
  static constexpr auto name = "reduce";
  Reduction kind{};
  std::vector<int64_t> axes;
  bool keep_axes = false;

  auto fields() { return std::tie(kind, axes, keep_axes); }
};

/// (x, optional weight, optional bias): layer norm over the last `axes` axes, or RMS norm if not `centered`.
struct Norm {
  static constexpr auto name = "norm";
  int64_t axes = 1;
  float epsilon = 0;
  bool centered = true;

  auto fields() { return std::tie(axes, epsilon, centered); }
};

/// (x)
struct Softmax {
  static constexpr auto name = "softmax";
  int64_t axis = 0;
  bool logarithm = false;

  auto fields() { return std::tie(axis, logarithm); }
};

/// (q [B, H, L, D], k [B, G, S, D], v [B, G, S, E], optional mask), where G divides H. The mask is bool or float32,
/// and broadcasts to [B, H, L, S].
struct Attention {
  static constexpr auto name = "attention";
  float scale = 1;
  bool causal = false;

  auto fields() { return std::tie(scale, causal); }
};

/// (table [R, D], indices of int32 or int64)
struct Embedding {
  static constexpr auto name = "embedding";

  static auto fields() { return std::tie(); }
};

/// (x, ...)
struct Concat {
  static constexpr auto name = "concat";
  int64_t axis = 0;

  auto fields() { return std::tie(axis); }
};

/// (x): `length` elements, `step` apart. A negative start counts from the end; a length of -1 takes all that are left.
struct Slice {
  static constexpr auto name = "slice";
  int64_t axis = 0;
  Size start;
  Size length;
  int64_t step = 1;

  auto fields() { return std::tie(axis, start, length, step); }
};

/// (x) of float32, with an amount of at least 0 for each axis.
struct Pad {
  static constexpr auto name = "pad";
  std::vector<Size> before;
  std::vector<Size> after;
  float value = 0;

  auto fields() { return std::tie(before, after, value); }
};

/// (x). One size may be -1.
struct Reshape {
  static constexpr auto name = "reshape";
  std::vector<Size> shape;

  auto fields() { return std::tie(shape); }
};

/// (x)
struct Permute {
  static constexpr auto name = "permute";
  std::vector<int64_t> axes;

  auto fields() { return std::tie(axes); }
};

/// (x)
struct Expand {
  static constexpr auto name = "expand";
  std::vector<Size> shape;

  auto fields() { return std::tie(shape); }
};

// A quantized graph keeps its operators in float32, with the next three around them. The engine fuses what it can into
// integer kernels, and computes the rest in float32.

/// (x): clamp(round(x / scale) + zero_point, min, max), as integers of up to 32 bits.
struct Quantize {
  static constexpr auto name = "quantize";
  float scale = 1;
  int64_t zero_point = 0;
  int64_t min = -128;
  int64_t max = 127;
  DType dtype = DType::i8;

  auto fields() { return std::tie(scale, zero_point, min, max, dtype); }
  bool operator==(const Quantize&) const = default;
};

/// (q of integers, optional scales, optional zero points): (q - zero_point - zero points) * scale * scales.
///
/// The scales and the zero points are float32 and have one shape. Each of its sizes divides q's, and an element serves
/// that block of q: [O, 1, 1, 1] is per channel, and [N, K / 32] is in groups of 32.
struct Dequantize {
  static constexpr auto name = "dequantize";
  /// Packed, q is uint8 and its last axis is half as long: each byte holds two values from -8 to 7, each plus 8.
  enum class Packing : uint8_t { none, low_half_first, high_half_first, count };
  float scale = 1;
  int64_t zero_point = 0;
  Packing packing = Packing::none;

  auto fields() { return std::tie(scale, zero_point, packing); }
};

/// (x): quantized to the 256 levels that span its values and 0, and dequantized again.
struct DynamicQuantize {
  static constexpr auto name = "dynamic quantize";
  /// Whether each row along the last axis has its own range.
  bool per_row = true;
  float min_scale = 0x1p-23F;

  auto fields() { return std::tie(per_row, min_scale); }
};

/// (x, a vector of int32 or int64 indices along `axis`)
struct IndexSelect {
  static constexpr auto name = "index select";
  int64_t axis = 0;

  auto fields() { return std::tie(axis); }
};

/// (gates [T, B, G * H], weight [G * H, P], optional bias [G * H], hidden [B, P], cell [B, H] of an LSTM, its optional
/// projection [P, H]): one direction of one layer, whose input has already been through its own weight and bias.
///
/// The result is a vector: the hidden state of each step, [T, B, P], and then an LSTM's last cell.
struct Recurrence {
  static constexpr auto name = "recurrence";
  enum class Kind : uint8_t { tanh, relu, gru, lstm, count };
  Kind kind{};
  bool reverse = false;

  static constexpr int64_t gate_count(Kind of) { return of == Kind::lstm ? 4 : of == Kind::gru ? 3 : 1; }
  auto fields() { return std::tie(kind, reverse); }
};

/// A blob names an operator by its place here, so new ones go at the end.
using Op = std::variant<Input, Weight, Scalar, Unary, Binary, Conv, TransposedConv, Linear, MatMul, Pool, AdaptivePool,
                        Resize, Reduce, Norm, Softmax, Attention, Embedding, Concat, Slice, Pad, Reshape, Permute,
                        Expand, Quantize, Dequantize, DynamicQuantize, IndexSelect, Recurrence>;

}  // namespace taper::cpu
