#pragma once

// A TOSA graph in memory. The numbers of the enums are those of the file format.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "taper/support/host_tensor.h"

namespace taper::backends::tosa {

enum class Element : uint8_t { boolean = 1, i8 = 3, i16 = 4, i32 = 5, i48 = 6, f32 = 7, f16 = 8, sizes = 10 };

// clang-format off
enum class Op : uint8_t {
  avg_pool2d = 2, conv2d, conv3d, depthwise_conv2d, matmul = 7, max_pool2d, transpose_conv2d = 10,
  clamp, erf, sigmoid, tanh, add, arithmetic_right_shift, intdiv = 20, logical_and, logical_left_shift,
  logical_or = 24, logical_xor, maximum, minimum, mul, pow, sub, table, abs, ceil = 34, clz, cos, exp, floor, log,
  logical_not, negate, reciprocal, rsqrt, sin, select, equal, greater, greater_equal,
  reduce_any = 50, reduce_max, reduce_min, reduce_product, reduce_sum,
  concat, pad, reshape, slice = 59, tile, transpose, resize = 64, cast, rescale, constant, identity,
  const_shape = 75,
  // Only in the draft of 1.1.
  dim = 79, concat_shape, add_shape, sub_shape, mul_shape, max_shape = 88, min_shape, mod_shape, div_floor_shape = 92,
};
// clang-format on

enum class ResizeMode : uint8_t { nearest = 1, bilinear };

/// The index of a tensor in its graph.
using Id = int32_t;
using Ints = std::vector<int64_t>;
constexpr int64_t dynamic_size = -1;

/// A tensor, or with `Element::sizes` a list of sizes.
struct Tensor {
  Element type;
  Ints shape;
  /// Of a constant. Sizes and 48-bit integers are held as int64.
  std::optional<HostTensor> data;
};

/// Each operator reads the few that it has. NaN always propagates, and RESCALE always rounds once.
struct Attributes {
  Ints kernel, stride, dilation;
  Ints pad;   ///< Before and after, for each spatial axis in turn.
  Ints axes;  ///< A permutation, or one axis.
  double min = 0, max = 0;
  ResizeMode mode = ResizeMode::nearest;
  bool round = false;
};

struct Operator {
  Op op;
  std::vector<Id> inputs;
  Id output;
  Attributes attributes;
};

/// Constants have no operator here; the file gives each one.
struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  /// No tensor is listed twice, in one list or in both.
  std::vector<Id> inputs, outputs;

  /// Whether it needs the draft of TOSA 1.1.
  bool has_shape_operators() const;
  bool has(Element type) const;
  /// As ExecuTorch names a version with its profiles and extensions: "TOSA-1.0+INT+int16".
  std::string specification() const;
};

std::optional<Element> element_of(DType dtype);
/// The dtype that holds such elements in memory.
DType dtype_of(Element type);

}  // namespace taper::backends::tosa
