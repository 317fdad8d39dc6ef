#include "taper/cpu/infer.h"

#include <algorithm>
#include <cmath>

#include "taper/base/element.h"

// Blames the call rather than the file, because a valid graph can meet sizes that do not fit it.
#define EXPECT(condition, ...) TAPER_CHECK(condition, invalid_argument, __VA_ARGS__)

namespace taper::cpu {
namespace {

/// With these limits no product of a size and an attribute overflows.
constexpr int64_t max_elements = int64_t{1} << 40;
constexpr int64_t max_attribute = int64_t{1} << 20;

constexpr bool within(int64_t value, int64_t low, int64_t high) { return value >= low && value <= high; }

bool holds(DType dtype, int64_t value) {
  return with_element_type(dtype,
                           [value]<class T>(T) { return element_cast<int64_t>(element_cast<T>(value)) == value; });
}

Status check_shape(const Shape& shape) {
  EXPECT(shape.rank() <= max_graph_rank, "the shape ", shape, " has more than ", max_graph_rank, " axes");
  int64_t room = max_elements;
  for (int64_t size : shape) {
    EXPECT(within(size, 0, room), "no tensor can have the shape ", shape);
    room /= std::max<int64_t>(size, 1);
  }
  return {};
}

Result<Shape> shape_of(std::span<const int64_t> sizes) {
  EXPECT(sizes.size() <= max_graph_rank, "expected at most ", max_graph_rank, " axes, found ", sizes.size());
  TAPER_TRY(check_shape(sizes));
  return Shape(sizes);
}

Shape part_of(const Shape& shape, int first, int last) { return shape.span().subspan(first, last - first); }

Result<Shape> broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[axis + result.rank() - shorter.rank()];
    EXPECT(size == shorter[axis] || size == 1 || shorter[axis] == 1, "cannot broadcast ", a, " with ", b);
    if (size == 1) size = shorter[axis];
  }
  return result;
}

Status check_broadcasts_to(const Shape& from, const Shape& to) {
  const Result<Shape> both = broadcast(from, to);
  EXPECT(both.ok() && *both == to, "cannot broadcast ", from, " to ", to);
  return {};
}

Status check_sliding(const Sliding& sliding, const Pair& window) {
  for (int i : {0, 1}) {
    for (int64_t value : {window[i], sliding.stride[i], sliding.dilation[i]}) {
      EXPECT(within(value, 1, max_attribute), "a window, stride or dilation of ", value, " is out of range");
    }
    for (int64_t value : {sliding.pad_before[i], sliding.pad_after[i]}) {
      EXPECT(within(value, 0, max_attribute), "a padding of ", value, " is out of range");
    }
  }
  return {};
}

/// The shape of the image `x` after a window has slid over it.
Result<Shape> slide(const Shape& x, const Pair& window, const Sliding& sliding, bool ceil_mode) {
  TAPER_TRY(check_sliding(sliding, window));
  Shape padded = x;
  Shape result = x;
  for (int i : {0, 1}) {
    const int64_t stride = sliding.stride[i];
    padded[2 + i] += sliding.pad_before[i] + sliding.pad_after[i];
    const int64_t room = padded[2 + i] - span_of(window[i], sliding.dilation[i]) + (ceil_mode ? stride - 1 : 0);
    EXPECT(room >= 0, "a window of ", window[0], "x", window[1], " does not fit an input of ", x);
    result[2 + i] = room / stride + 1;
    // The last window must start inside the image or its leading padding.
    if (ceil_mode && room / stride * stride >= x[2 + i] + sliding.pad_before[i]) --result[2 + i];
  }
  TAPER_TRY(check_shape(padded));
  return result;
}

/// The rules of every operator, for one node at a time.
class Rules {
 public:
  explicit Rules(const Signature& signature) : signature_(signature) {}

  Result<Type> infer(const Node& node, std::span<const Type> known) {
    inputs_.clear();
    for (ValueId input : node.inputs) {
      EXPECT(input == no_value || input < known.size(), "value ", input, " is used before it is defined");
      inputs_.push_back(input == no_value ? nullptr : &known[input]);
    }
    TAPER_ASSIGN(const Shape shape, std::visit([this](const auto& op) { return result_of(op); }, node.op));
    TAPER_TRY(check_shape(shape));
    return Type{dtype_, shape};
  }

 private:
  bool has(size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Shape& in(size_t input) const { return inputs_[input]->shape; }

  /// Checks the count of inputs. The result has the dtype of the first.
  Status takes(size_t required, size_t optional = 0) {
    EXPECT(inputs_.size() <= required + optional, "expected at most ", required + optional, " inputs");
    for (size_t i = 0; i < required; ++i) EXPECT(has(i), "input ", i, " is missing");
    dtype_ = has(0) ? inputs_[0]->dtype : DType::f32;
    return {};
  }

  Status check_floats(size_t count) const {
    for (size_t i = 0; i < count; ++i) {
      EXPECT(!has(i) || inputs_[i]->dtype == DType::f32, "expected float32 as input ", i, ", found ",
             inputs_[i]->dtype);
    }
    return {};
  }

  Status takes_floats(size_t required, size_t optional = 0) {
    TAPER_TRY(takes(required, optional));
    return check_floats(inputs_.size());
  }

  Status check_rank(size_t input, int least, int most) const {
    EXPECT(within(in(input).rank(), least, most), "input ", input, " cannot have the shape ", in(input));
    return {};
  }

  Status check_optional(size_t input, const Shape& expected) const {
    EXPECT(!has(input) || in(input) == expected, "expected ", expected, " as input ", input, ", found ", in(input));
    return {};
  }

  Status check_axis(int64_t axis) const {
    EXPECT(within(axis, 0, in(0).rank() - 1), "a tensor of ", in(0), " has no axis ", axis);
    return {};
  }

  Status check_indices(size_t input) const {
    const DType dtype = inputs_[input]->dtype;
    EXPECT(dtype == DType::i32 || dtype == DType::i64, "expected indices of int32 or int64, found ", dtype);
    return {};
  }

  /// A bit for each axis.
  Result<uint32_t> axis_set(std::span<const int64_t> axes) const {
    uint32_t set = 0;
    for (int64_t axis : axes) {
      TAPER_TRY(check_axis(axis));
      EXPECT((set >> axis & 1U) == 0, "axis ", axis, " is listed twice");
      set |= 1U << axis;
    }
    return set;
  }

  Result<Shape> resolve(std::span<const Size> sizes) const {
    EXPECT(sizes.size() <= max_graph_rank, "expected at most ", max_graph_rank, " sizes, found ", sizes.size());
    Shape values;
    for (const Size& size : sizes) {
      EXPECT(!size.is_argument || within(size.value, 0, std::ssize(signature_.sizes) - 1), "there is no size argument ",
             size.value);
      EXPECT(within(signature_(size), -max_elements, max_elements), "the size ", signature_(size), " is out of range");
      values.push_back(signature_(size));
    }
    return values;
  }

  Status takes_image() {
    TAPER_TRY(takes_floats(1));
    TAPER_TRY(check_rank(0, 4, 4));
    EXPECT(in(0)[2] > 0 && in(0)[3] > 0, "the image ", in(0), " has no pixels");
    return {};
  }

  Result<Shape> resized_image(std::span<const Size> size) {
    TAPER_TRY(takes_image());
    TAPER_ASSIGN(const Shape pixels, resolve(size));
    // Their product with a pixel's index must not overflow.
    EXPECT(pixels[0] <= max_attribute * 4 && pixels[1] <= max_attribute * 4, "the size ", pixels, " is too large");
    return Shape{in(0)[0], in(0)[1], pixels[0], pixels[1]};
  }

  Status takes_filters(int64_t groups) {
    TAPER_TRY(takes_floats(2, 1));
    TAPER_TRY(check_rank(0, 4, 4));
    TAPER_TRY(check_rank(1, 4, 4));
    EXPECT(within(groups, 1, max_attribute) && in(1)[0] % groups == 0, "a weight of ", in(1), " cannot form ", groups,
           " groups");
    return {};
  }

  static Status check_pooling(Reduction kind) {
    EXPECT(kind == Reduction::mean || kind == Reduction::max, "pooling takes the mean or the maximum");
    return {};
  }

  Result<Shape> result_of(const Input& op) {
    TAPER_TRY(takes(0));
    dtype_ = op.dtype;
    return signature_.inputs[next_input_++];
  }

  Result<Shape> result_of(const Weight& op) {
    TAPER_TRY(takes(0));
    dtype_ = op.dtype;
    TAPER_ASSIGN(const Shape shape, shape_of(op.shape));
    TAPER_CHECK(op.bytes.size() >= shape.numel() * size_of(dtype_), invalid_program, "a weight of ", dtype_, shape,
                " has only ", op.bytes.size(), " bytes");
    TAPER_CHECK(reinterpret_cast<uintptr_t>(op.bytes.data()) % size_of(dtype_) == 0, invalid_program,
                "a weight is not aligned to its elements");
    return shape;
  }

  Result<Shape> result_of(const Scalar& /*op*/) {
    TAPER_TRY(takes(0));
    return Shape();
  }

  Result<Shape> result_of(const Unary& /*op*/) {
    TAPER_TRY(takes_floats(1));
    return in(0);
  }

  Result<Shape> result_of(const Binary& /*op*/) {
    TAPER_TRY(takes_floats(2));
    return broadcast(in(0), in(1));
  }

  Result<Shape> result_of(const Conv& op) {
    TAPER_TRY(takes_filters(op.groups));
    const Shape& weight = in(1);
    EXPECT(in(0)[1] == weight[1] * op.groups, "expected ", weight[1] * op.groups, " channels, found ", in(0));
    TAPER_TRY(check_optional(2, {weight[0]}));
    TAPER_ASSIGN(Shape result, slide(in(0), {weight[2], weight[3]}, op.sliding, false));
    result[1] = weight[0];
    return result;
  }

  Result<Shape> result_of(const TransposedConv& op) {
    TAPER_TRY(takes_filters(op.groups));
    const Shape& weight = in(1);
    const Sliding& sliding = op.sliding;
    EXPECT(in(0)[1] == weight[0], "expected ", weight[0], " channels, found ", in(0));
    TAPER_TRY(check_sliding(sliding, {weight[2], weight[3]}));
    Shape result{in(0)[0], weight[1] * op.groups, 0, 0};
    Shape padded = in(0);
    for (int i : {0, 1}) {
      EXPECT(within(op.output_padding[i], 0, max_attribute), "the output padding is out of range");
      const int64_t span = span_of(weight[2 + i], sliding.dilation[i]) + op.output_padding[i];
      result[2 + i] = (in(0)[2 + i] - 1) * sliding.stride[i] + span - sliding.pad_before[i] - sliding.pad_after[i];
      padded[2 + i] += 2 * span;
    }
    TAPER_TRY(check_shape(padded));
    TAPER_TRY(check_optional(2, {result[1]}));
    return result;
  }

  Result<Shape> result_of(const Linear& /*op*/) {
    TAPER_TRY(takes_floats(2, 1));
    TAPER_TRY(check_rank(0, 1, max_rank));
    TAPER_TRY(check_rank(1, 2, 2));
    Shape result = in(0);
    int64_t& features = result[result.rank() - 1];
    EXPECT(features == in(1)[1], "expected [..., K] and [N, K], found ", in(0), " and ", in(1));
    features = in(1)[0];
    TAPER_TRY(check_optional(2, {features}));
    return result;
  }

  Result<Shape> result_of(const MatMul& /*op*/) {
    TAPER_TRY(takes_floats(2));
    const Shape& a = in(0);
    const Shape& b = in(1);
    EXPECT(a.rank() >= 2 && b.rank() >= 2 && a[a.rank() - 1] == b[b.rank() - 2],
           "expected [..., M, K] and [..., K, N], found ", a, " and ", b);
    TAPER_ASSIGN(Shape result, broadcast(part_of(a, 0, a.rank() - 2), part_of(b, 0, b.rank() - 2)));
    result.push_back(a[a.rank() - 2]);
    result.push_back(b[b.rank() - 1]);
    return result;
  }

  Result<Shape> result_of(const Pool& op) {
    TAPER_TRY(takes_image());
    TAPER_TRY(check_pooling(op.kind));
    return slide(in(0), op.window, op.sliding, op.ceil_mode);
  }

  Result<Shape> result_of(const AdaptivePool& op) {
    TAPER_TRY(check_pooling(op.kind));
    return resized_image(op.size);
  }

  Result<Shape> result_of(const Resize& op) {
    for (float step : op.step) EXPECT(step >= 0 && step <= max_elements, "the scale is out of range");
    return resized_image(op.size);
  }

  Result<Shape> result_of(const Reduce& op) {
    TAPER_TRY(takes_floats(1));
    TAPER_ASSIGN(const uint32_t reduced, axis_set(op.axes));
    Shape result;
    for (int axis = 0; axis < in(0).rank(); ++axis) {
      const bool kept = (reduced >> axis & 1U) == 0;
      if (kept || op.keep_axes) result.push_back(kept ? in(0)[axis] : 1);
    }
    return result;
  }

  Result<Shape> result_of(const Norm& op) {
    TAPER_TRY(takes_floats(1, 2));
    const int rank = in(0).rank();
    EXPECT(within(op.axes, 1, rank), "cannot normalise ", op.axes, " axes of ", in(0));
    for (size_t input : {1, 2}) TAPER_TRY(check_optional(input, part_of(in(0), rank - op.axes, rank)));
    return in(0);
  }

  Result<Shape> result_of(const Softmax& op) {
    TAPER_TRY(takes_floats(1));
    TAPER_TRY(check_axis(op.axis));
    return in(0);
  }

  Result<Shape> result_of(const Attention& /*op*/) {
    TAPER_TRY(takes(3, 1));
    TAPER_TRY(check_floats(has(3) && inputs_[3]->dtype == DType::boolean ? 3 : 4));
    for (size_t input : {0, 1, 2}) TAPER_TRY(check_rank(input, 4, 4));
    const Shape& q = in(0);
    const Shape& k = in(1);
    const Shape& v = in(2);
    EXPECT(q[0] == k[0] && k[1] > 0 && q[1] % k[1] == 0 && q[3] == k[3] && part_of(k, 0, 3) == part_of(v, 0, 3),
           "the query ", q, ", key ", k, " and value ", v, " do not fit together");
    const Shape scores{q[0], q[1], q[2], k[2]};
    TAPER_TRY(check_shape(scores));
    if (has(3)) TAPER_TRY(check_broadcasts_to(in(3), scores));
    return Shape{q[0], q[1], q[2], v[3]};
  }

  Result<Shape> result_of(const Embedding& /*op*/) {
    TAPER_TRY(takes(2));
    TAPER_TRY(check_rank(0, 2, 2));
    TAPER_TRY(check_indices(1));
    Shape result = in(1);
    result.push_back(in(0)[1]);
    return result;
  }

  Result<Shape> result_of(const IndexSelect& op) {
    TAPER_TRY(takes(2));
    TAPER_TRY(check_axis(op.axis));
    TAPER_TRY(check_rank(1, 1, 1));
    TAPER_TRY(check_indices(1));
    Shape result = in(0);
    result[op.axis] = in(1)[0];
    return result;
  }

  Result<Shape> result_of(const Recurrence& op) {
    const bool lstm = op.kind == Recurrence::Kind::lstm;
    TAPER_TRY(takes_floats(2, 4));
    EXPECT(has(3) && has(4) == lstm && (lstm || !has(5)), "the states do not fit the kind of layer");
    TAPER_TRY(check_rank(0, 3, 3));
    const int64_t batch = in(0)[1];
    const int64_t width = in(0)[2] / Recurrence::gate_count(op.kind);
    const int64_t gates = width * Recurrence::gate_count(op.kind);
    const int64_t outputs = has(5) && in(5).rank() == 2 ? in(5)[0] : width;
    EXPECT(width > 0 && outputs > 0 && outputs <= max_attribute && gates == in(0)[2], "the gates cannot be ", in(0));
    const Shape expected[] = {{gates, outputs}, {gates}, {batch, outputs}, {batch, width}, {outputs, width}};
    for (size_t i = 0; i < std::size(expected); ++i) TAPER_TRY(check_optional(i + 1, expected[i]));
    return Shape{in(0)[0] * batch * outputs + (lstm ? batch * width : 0)};
  }

  Result<Shape> result_of(const Concat& op) {
    TAPER_TRY(takes(std::max<size_t>(inputs_.size(), 1)));
    TAPER_TRY(check_axis(op.axis));
    Shape result = in(0);
    for (size_t i = 1; i < inputs_.size(); ++i) {
      Shape expected = result;
      if (in(i).rank() == result.rank()) expected[op.axis] = in(i)[op.axis];
      EXPECT(in(i) == expected && inputs_[i]->dtype == dtype_, "cannot join ", dtype_, in(0), " and ",
             inputs_[i]->dtype, in(i), " along axis ", op.axis);
      result[op.axis] += in(i)[op.axis];
      TAPER_TRY(check_shape(result));
    }
    return result;
  }

  Result<Shape> result_of(const Slice& op) {
    TAPER_TRY(takes(1));
    TAPER_TRY(check_axis(op.axis));
    EXPECT(within(op.step, 1, max_attribute), "a step of ", op.step, " is out of range");
    TAPER_ASSIGN(const Shape range, resolve(std::array{op.start, op.length}));
    Shape result = in(0);
    const int64_t left = range[0] < 0 ? -range[0] : result[op.axis] - range[0];
    const int64_t most = (left + op.step - 1) / op.step;
    EXPECT(within(left, 0, result[op.axis]) && within(range[1], -1, most), "cannot take ", range[1], " elements from ",
           range[0], " on along axis ", op.axis, " of ", in(0));
    result[op.axis] = range[1] < 0 ? most : range[1];
    return result;
  }

  Result<Shape> result_of(const Pad& op) {
    TAPER_TRY(takes_floats(1));
    Shape result = in(0);
    for (const std::vector<Size>* side : {&op.before, &op.after}) {
      TAPER_ASSIGN(const Shape amounts, resolve(*side));
      EXPECT(amounts.rank() == result.rank() &&
                 std::all_of(amounts.begin(), amounts.end(), [](int64_t n) { return n >= 0; }),
             "cannot pad ", in(0), " by ", amounts);
      for (int axis = 0; axis < result.rank(); ++axis) result[axis] += amounts[axis];
    }
    return result;
  }

  Result<Shape> result_of(const Reshape& op) {
    TAPER_TRY(takes(1));
    TAPER_ASSIGN(const Shape wanted, resolve(op.shape));
    Shape result = wanted;
    const auto open = static_cast<int>(std::find(wanted.begin(), wanted.end(), -1) - wanted.begin());
    if (open < result.rank()) result[open] = 1;
    TAPER_TRY(check_shape(result));
    if (open < result.rank() && result.numel() > 0) result[open] = in(0).numel() / result.numel();
    EXPECT(result.numel() == in(0).numel(), "cannot reshape ", in(0), " to ", wanted);
    return result;
  }

  Result<Shape> result_of(const Permute& op) {
    TAPER_TRY(takes(1));
    TAPER_TRY(axis_set(op.axes).status());
    EXPECT(std::ssize(op.axes) == in(0).rank(), "cannot permute ", in(0), " with ", op.axes.size(), " axes");
    Shape result;
    for (int64_t axis : op.axes) result.push_back(in(0)[axis]);
    return result;
  }

  Result<Shape> result_of(const Expand& op) {
    TAPER_TRY(takes(1));
    TAPER_ASSIGN(const Shape result, resolve(op.shape));
    TAPER_TRY(check_broadcasts_to(in(0), result));
    return result;
  }

  static Status check_parameters(DType dtype, float scale, int64_t zero_point) {
    EXPECT(is_integer(dtype) && size_of(dtype) <= 4, "expected integers of up to 32 bits, found ", dtype);
    EXPECT(std::isnormal(scale) && scale > 0, "expected a positive scale");
    EXPECT(holds(dtype, zero_point), "the zero point ", zero_point, " does not fit ", dtype);
    return {};
  }

  Result<Shape> result_of(const Quantize& op) {
    TAPER_TRY(takes_floats(1));
    TAPER_TRY(check_parameters(op.dtype, op.scale, op.zero_point));
    EXPECT(op.min <= op.max && holds(op.dtype, op.min) && holds(op.dtype, op.max), "the range from ", op.min, " to ",
           op.max, " does not fit ", op.dtype);
    dtype_ = op.dtype;
    return in(0);
  }

  Result<Shape> result_of(const Dequantize& op) {
    TAPER_TRY(takes(1, 2));
    TAPER_TRY(check_parameters(dtype_, op.scale, op.zero_point));
    Shape result = in(0);
    if (op.packing != Dequantize::Packing::none) {
      EXPECT(dtype_ == DType::u8 && result.rank() > 0, "expected rows of uint8, found ", dtype_, result);
      result[result.rank() - 1] *= 2;
    }
    dtype_ = DType::f32;
    EXPECT(has(1) || !has(2), "zero points need scales");
    if (!has(1)) return result;
    // Each axis is split in two to apply the scales.
    bool fits = in(1).rank() == result.rank() && 2 * result.rank() <= max_graph_rank && inputs_[1]->dtype == dtype_;
    for (int axis = 0; fits && axis < result.rank(); ++axis) {
      fits = result[axis] == 0 || (in(1)[axis] > 0 && result[axis] % in(1)[axis] == 0);
    }
    EXPECT(fits, "scales of ", inputs_[1]->dtype, in(1), " do not fit a tensor of ", result);
    EXPECT(!has(2) || (in(2) == in(1) && inputs_[2]->dtype == dtype_), "the zero points do not match the scales");
    return result;
  }

  Result<Shape> result_of(const DynamicQuantize& op) {
    TAPER_TRY(takes_floats(1));
    TAPER_TRY(check_rank(0, 1, max_rank));
    EXPECT(op.min_scale > 0, "expected a positive least scale");
    return in(0);
  }

  const Signature& signature_;
  size_t next_input_ = 0;
  std::vector<const Type*> inputs_;
  DType dtype_ = DType::f32;
};

}  // namespace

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
