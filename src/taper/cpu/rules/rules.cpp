#include "taper/cpu/rules/rules.h"

#include <algorithm>

namespace taper::cpu {

Status check_shape(const Shape& shape) {
  TAPER_EXPECT(shape.rank() <= max_graph_rank, "the shape ", shape, " has more than ", max_graph_rank, " axes");
  int64_t room = max_elements;
  for (int64_t size : shape) {
    TAPER_EXPECT(within(size, 0, room), "no tensor can have the shape ", shape);
    room /= std::max<int64_t>(size, 1);
  }
  return {};
}

Result<Shape> shape_of(std::span<const int64_t> sizes) {
  TAPER_EXPECT(sizes.size() <= max_graph_rank, "expected at most ", max_graph_rank, " axes, found ", sizes.size());
  TAPER_TRY(check_shape(sizes));
  return Shape(sizes);
}

Result<Shape> broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[axis + result.rank() - shorter.rank()];
    TAPER_EXPECT(size == shorter[axis] || size == 1 || shorter[axis] == 1, "cannot broadcast ", a, " with ", b);
    if (size == 1) size = shorter[axis];
  }
  return result;
}

Status check_broadcasts_to(const Shape& from, const Shape& to) {
  const Result<Shape> both = broadcast(from, to);
  TAPER_EXPECT(both.ok() && *both == to, "cannot broadcast ", from, " to ", to);
  return {};
}

Result<Type> Rules::infer(const Node& node, std::span<const Type> known) {
  inputs_.clear();
  for (ValueId input : node.inputs) {
    TAPER_EXPECT(input == no_value || input < known.size(), "value ", input, " is used before it is defined");
    inputs_.push_back(input == no_value ? nullptr : &known[input]);
  }
  TAPER_ASSIGN(const Shape shape, std::visit([this](const auto& op) { return result_of(op); }, node.op));
  TAPER_TRY(check_shape(shape));
  return Type{dtype_, shape};
}

Status Rules::takes(size_t required, size_t optional) {
  TAPER_EXPECT(inputs_.size() <= required + optional, "expected at most ", required + optional, " inputs");
  for (size_t i = 0; i < required; ++i) TAPER_EXPECT(has(i), "input ", i, " is missing");
  dtype_ = has(0) ? inputs_[0]->dtype : DType::f32;
  return {};
}

Status Rules::check_floats(size_t count) const {
  for (size_t i = 0; i < count; ++i) {
    TAPER_EXPECT(!has(i) || inputs_[i]->dtype == DType::f32, "expected float32 as input ", i, ", found ",
                 inputs_[i]->dtype);
  }
  return {};
}

Status Rules::takes_floats(size_t required, size_t optional) {
  TAPER_TRY(takes(required, optional));
  return check_floats(inputs_.size());
}

Status Rules::check_rank(size_t input, int least, int most) const {
  TAPER_EXPECT(within(in(input).rank(), least, most), "input ", input, " cannot have the shape ", in(input));
  return {};
}

Status Rules::check_optional(size_t input, const Shape& expected) const {
  TAPER_EXPECT(!has(input) || in(input) == expected, "expected ", expected, " as input ", input, ", found ", in(input));
  return {};
}

Status Rules::check_axis(int64_t axis) const {
  TAPER_EXPECT(within(axis, 0, in(0).rank() - 1), "a tensor of ", in(0), " has no axis ", axis);
  return {};
}

Status Rules::check_indices(size_t input) const {
  const DType dtype = inputs_[input]->dtype;
  TAPER_EXPECT(dtype == DType::i32 || dtype == DType::i64, "expected indices of int32 or int64, found ", dtype);
  return {};
}

Result<uint32_t> Rules::axis_set(std::span<const int64_t> axes) const {
  uint32_t set = 0;
  for (int64_t axis : axes) {
    TAPER_TRY(check_axis(axis));
    TAPER_EXPECT((set >> axis & 1U) == 0, "axis ", axis, " is listed twice");
    set |= 1U << axis;
  }
  return set;
}

Result<Shape> Rules::resolve(std::span<const Size> sizes) const {
  TAPER_EXPECT(sizes.size() <= max_graph_rank, "expected at most ", max_graph_rank, " sizes, found ", sizes.size());
  Shape values;
  for (const Size& size : sizes) {
    TAPER_EXPECT(!size.is_argument || within(size.value, 0, std::ssize(signature_.sizes) - 1),
                 "there is no size argument ", size.value);
    TAPER_EXPECT(within(signature_(size), -max_elements, max_elements), "the size ", signature_(size),
                 " is out of range");
    values.push_back(signature_(size));
  }
  return values;
}

Result<Shape> Rules::result_of(const Input& op) {
  TAPER_TRY(takes(0));
  dtype_ = op.dtype;
  return signature_.inputs[next_input_++];
}

Result<Shape> Rules::result_of(const Weight& op) {
  TAPER_TRY(takes(0));
  dtype_ = op.dtype;
  TAPER_ASSIGN(const Shape shape, shape_of(op.shape));
  TAPER_CHECK(op.bytes.size() >= shape.numel() * size_of(dtype_), invalid_program, "a weight of ", dtype_, shape,
              " has only ", op.bytes.size(), " bytes");
  TAPER_CHECK(reinterpret_cast<uintptr_t>(op.bytes.data()) % size_of(dtype_) == 0, invalid_program,
              "a weight is not aligned to its elements");
  return shape;
}

Result<Shape> Rules::result_of(const Scalar& /*op*/) {
  TAPER_TRY(takes(0));
  return Shape();
}

Result<Signature> example_signature(const Graph& graph) {
  Signature signature{{}, graph.example_sizes};
  for (const Node& node : graph.nodes) {
    if (const auto* input = std::get_if<Input>(&node.op)) {
      TAPER_ASSIGN(signature.inputs.emplace_back(), shape_of(input->example));
    }
  }
  return signature;
}

Result<std::vector<Type>> infer_types(const Graph& graph, const Signature& signature) {
  Rules rules(signature);
  std::vector<Type> types;
  types.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const Result<Type> type = rules.infer(node, types);
    if (!type.ok()) {
      const char* name = std::visit([](const auto& op) { return op.name; }, node.op);
      return type.status().within({"CPU engine node ", types.size(), " (", name, ")"});
    }
    types.push_back(*type);
  }
  for (ValueId output : graph.outputs) {
    TAPER_CHECK(output < types.size(), invalid_program, "the CPU engine's output ", output, " is not defined");
  }
  return types;
}

}  // namespace taper::cpu
