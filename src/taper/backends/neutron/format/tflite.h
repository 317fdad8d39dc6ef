#pragma once

// A TFLite model of one subgraph.

#include <array>
#include <string>
#include <vector>

#include "taper/support/shared_bytes.h"
#include "taper/wire/tflite_generated.h"

namespace taper::backends::neutron::tflite {

using wire::Activation, wire::Op, wire::Padding;

/// An index into `Model::tensors`.
using Id = int32_t;
using Sizes = std::vector<int64_t>;
/// For the height, then the width.
using Pair = std::array<int64_t, 2>;

/// real = (integer - zero_point) * scale, with one scale for the tensor or one for each index along `axis`.
struct Quantization {
  std::vector<float> scales;
  int32_t zero_point = 0;
  int32_t axis = 0;

  float scale() const { return scales.front(); }
  bool operator==(const Quantization&) const = default;
};

struct Tensor {
  Sizes shape;
  DType dtype = DType::i8;
  Quantization quantization;
  /// Empty unless it is a constant.
  SharedBytes data;
  std::string name;
};

/// Each operator reads the ones that it has.
struct Attributes {
  Activation activation = Activation::none;
  Padding padding = Padding::valid;
  Pair stride{1, 1}, dilation{1, 1};
  /// Of a pool.
  Pair window{1, 1};
  /// Of a concatenation.
  int32_t axis = 0;
  /// A softmax's beta, or a leaky ReLU's slope.
  float factor = 1;
  /// Of a bilinear resize. At most one is set.
  bool align_corners = false, half_pixel_centers = false;
};

struct Operator {
  Op op;
  std::vector<Id> inputs, outputs;
  Attributes attributes;
  /// Of `Op::CUSTOM`.
  std::string custom_name;

  /// "CONV_2D"
  std::string name() const;
};

struct Model {
  std::vector<Tensor> tensors;
  /// In an order in which they can run.
  std::vector<Operator> operators;
  std::vector<Id> inputs, outputs;
};

/// Equal constants share a buffer.
std::vector<std::byte> write(const Model& model);

/// Throws an Error unless the file is well formed and every Id is in range, or is an absent operand's -1. Constants
/// point into `file`.
Model read(Bytes file);

int64_t product(const Sizes& sizes);

/// The lowest and the highest integer that an activation lets through.
std::pair<int32_t, int32_t> bounds_of(Activation activation, const Quantization& result);

/// What `Padding::same` puts before the first element, for windows that span `extent` elements.
int64_t same_padding(int64_t size, int64_t extent, int64_t stride);

}  // namespace taper::backends::neutron::tflite
