#pragma once

// What the host's kernels are written in. Each computes the real result and rounds it once, to the nearest integer.

#include <algorithm>
#include <cmath>
#include <functional>

#include "taper/backends/neutron/format/tflite.h"
#include "taper/runtime/memory.h"
#include "taper/support/error.h"

namespace taper::backends::neutron {

using tflite::Op, tflite::product, tflite::Sizes;

/// An int8 tensor with one scale.
struct Operand {
  Sizes shape;
  double scale;
  int32_t zero_point;
  const int8_t* data;

  int64_t rank() const { return std::ssize(shape); }
  double real(int8_t integer) const { return (integer - zero_point) * scale; }
};

/// Where an operator writes, with its fused activation.
struct Target {
  double scale;
  int32_t zero_point, low, high;
  int8_t* data;

  /// NaN gives the lowest integer.
  int8_t rounded(double real) const {
    const double integer = std::nearbyint(real / scale) + zero_point;
    return static_cast<int8_t>(integer > low ? std::min<double>(integer, high) : low);
  }
};

/// The elements of each tensor that is an input or has been computed so far; empty for the others.
class Memory {
 public:
  Memory(const tflite::Model& model, Allocator& allocator)
      : model_(model), blocks_(allocator, SIZE_MAX), tensors_(model.tensors.size()) {}

  std::span<int8_t> operator[](tflite::Id id) const { return tensors_[id]; }
  /// Makes room for a tensor that has no elements yet, and which must be int8 with one scale.
  void allocate(tflite::Id id);

 private:
  const tflite::Model& model_;
  runtime::Memory blocks_;
  std::vector<std::span<int8_t>> tensors_;
};

/// One operator of an untrusted model. Each accessor throws an Error unless it finds what the kernel will rely on.
class Call {
 public:
  Call(const tflite::Model& model, const tflite::Operator& op, Memory& memory);

  Op op() const { return op_.op; }
  const tflite::Attributes& attributes() const { return op_.attributes; }
  size_t input_count() const { return op_.inputs.size(); }
  const Sizes& result_shape() const { return result_.shape; }

  Operand operand(size_t index) const;
  Operand operand(size_t index, int64_t rank) const;
  /// The same, with the result's scale and zero point.
  Operand operand_like_result(size_t index) const;
  /// A constant of that dtype and rank.
  const tflite::Tensor& constant(size_t index, DType dtype, size_t rank) const;
  /// The elements of an int32 constant.
  Sizes integers(size_t index) const;
  Sizes integers(size_t index, int64_t count) const;
  /// The result, which must have that shape.
  Target target(const Sizes& shape) const;

 private:
  const tflite::Tensor& input(size_t index) const;

  const tflite::Model& model_;
  const tflite::Operator& op_;
  const tflite::Tensor& result_;
  Memory& memory_;
};

using Step = std::function<void()>;

// Each of these checks the call and gives its work, or gives nothing for an operator of another family.
Step layer_step(const Call& call);
Step arithmetic_step(const Call& call);
Step movement_step(const Call& call);

/// For each axis, what each index along it adds to an element's offset in some tensor.
using Offsets = std::vector<Sizes>;

/// Those of the elements of `shape` in a dense tensor of the shape `from`, which broadcasts to it.
Offsets broadcast_offsets(const Sizes& from, const Sizes& shape);

/// Calls `visit` with each offset, in row-major order.
template <class Visit>
void for_each_offset(std::span<const Sizes> axes, const Visit& visit, int64_t start = 0) {
  if (axes.empty()) return visit(start);
  for (const int64_t offset : axes.front()) for_each_offset(axes.subspan(1), visit, start + offset);
}

}  // namespace taper::backends::neutron
