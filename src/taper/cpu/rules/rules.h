#pragma once

#include "taper/cpu/infer.h"

// Blames the call rather than the file, because a valid graph can meet sizes that do not fit it.
#define TAPER_EXPECT(condition, ...) TAPER_CHECK(condition, invalid_argument, __VA_ARGS__)

namespace taper::cpu {

/// With these limits no product of a size and an attribute overflows.
constexpr int64_t max_elements = int64_t{1} << 40;
constexpr int64_t max_attribute = int64_t{1} << 20;

constexpr bool within(int64_t value, int64_t low, int64_t high) { return value >= low && value <= high; }
inline Shape part_of(const Shape& shape, int first, int last) { return shape.span().subspan(first, last - first); }

Status check_shape(const Shape& shape);
Result<Shape> shape_of(std::span<const int64_t> sizes);
Result<Shape> broadcast(const Shape& a, const Shape& b);
Status check_broadcasts_to(const Shape& from, const Shape& to);

/// What each operator takes and gives. It checks the nodes of one graph, in order.
class Rules {
 public:
  explicit Rules(const Signature& signature) : signature_(signature) {}

  /// `known` are the types of the nodes before.
  Result<Type> infer(const Node& node, std::span<const Type> known);

 private:
  bool has(size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Shape& in(size_t input) const { return inputs_[input]->shape; }

  /// Checks the count of inputs. The result has the dtype of the first.
  Status takes(size_t required, size_t optional = 0);
  Status check_floats(size_t count) const;
  Status takes_floats(size_t required, size_t optional = 0);
  Status check_rank(size_t input, int least, int most) const;
  Status check_optional(size_t input, const Shape& expected) const;
  Status check_axis(int64_t axis) const;
  Status check_indices(size_t input) const;
  /// A bit for each axis.
  Result<uint32_t> axis_set(std::span<const int64_t> axes) const;
  Result<Shape> resolve(std::span<const Size> sizes) const;
  Status takes_image();
  Result<Shape> resized_image(std::span<const Size> size);
  Status takes_filters(int64_t groups);
  static Status check_pooling(Reduction kind);
  static Status check_parameters(DType dtype, float scale, int64_t zero_point);

  Result<Shape> result_of(const Input& op);
  Result<Shape> result_of(const Weight& op);
  Result<Shape> result_of(const Scalar& op);
  Result<Shape> result_of(const Unary& op);
  Result<Shape> result_of(const Binary& op);
  Result<Shape> result_of(const Conv& op);
  Result<Shape> result_of(const TransposedConv& op);
  Result<Shape> result_of(const Linear& op);
  Result<Shape> result_of(const MatMul& op);
  Result<Shape> result_of(const Pool& op);
  Result<Shape> result_of(const AdaptivePool& op);
  Result<Shape> result_of(const Resize& op);
  Result<Shape> result_of(const Reduce& op);
  Result<Shape> result_of(const Norm& op);
  Result<Shape> result_of(const Softmax& op);
  Result<Shape> result_of(const Attention& op);
  Result<Shape> result_of(const Embedding& op);
  Result<Shape> result_of(const IndexSelect& op);
  Result<Shape> result_of(const Recurrence& op);
  Result<Shape> result_of(const Concat& op);
  Result<Shape> result_of(const Slice& op);
  Result<Shape> result_of(const Pad& op);
  Result<Shape> result_of(const Reshape& op);
  Result<Shape> result_of(const Permute& op);
  Result<Shape> result_of(const Expand& op);
  Result<Shape> result_of(const Quantize& op);
  Result<Shape> result_of(const Dequantize& op);
  Result<Shape> result_of(const DynamicQuantize& op);

  const Signature& signature_;
  size_t next_input_ = 0;
  /// Of the present node. An input that is left out is null.
  std::vector<const Type*> inputs_;
  DType dtype_ = DType::f32;
};

}  // namespace taper::cpu
