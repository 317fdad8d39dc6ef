// The rules of the operators that compute in float32.
#include "taper/cpu/rules/rules.h"

namespace taper::cpu {
namespace {

/// Plans hold a table with an entry for each pixel of a row, or each block of keys.
constexpr int64_t max_tabulated = int64_t{1} << 24;
/// A transposed convolution takes a step for each output pixel within one stride.
constexpr int64_t max_phases = 4096;

Status check_sliding(const Sliding& sliding, const Pair& window) {
  for (int i : {0, 1}) {
    for (int64_t value : {window[i], sliding.stride[i], sliding.dilation[i]}) {
      TAPER_EXPECT(within(value, 1, max_attribute), "a window, stride or dilation of ", value, " is out of range");
    }
    for (int64_t value : {sliding.pad_before[i], sliding.pad_after[i]}) {
      TAPER_EXPECT(within(value, 0, max_attribute), "a padding of ", value, " is out of range");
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
    TAPER_EXPECT(room >= 0, "a window of ", window[0], "x", window[1], " does not fit an input of ", x);
    result[2 + i] = room / stride + 1;
    // The last window must start inside the image or its leading padding.
    if (ceil_mode && room / stride * stride >= x[2 + i] + sliding.pad_before[i]) --result[2 + i];
  }
  TAPER_TRY(check_shape(padded));
  return result;
}

}  // namespace

Status Rules::takes_image() {
  TAPER_TRY(takes_floats(1));
  TAPER_TRY(check_rank(0, 4, 4));
  TAPER_EXPECT(in(0)[2] > 0 && in(0)[3] > 0, "the image ", in(0), " has no pixels");
  TAPER_EXPECT(in(0)[2] <= max_tabulated && in(0)[3] <= max_tabulated, "the image ", in(0), " is too large");
  return {};
}

Result<Shape> Rules::resized_image(std::span<const Size> size) {
  TAPER_TRY(takes_image());
  TAPER_ASSIGN(const Shape pixels, resolve(size));

  TAPER_EXPECT(pixels[0] <= max_tabulated && pixels[1] <= max_tabulated, "the size ", pixels, " is too large");
  return Shape{in(0)[0], in(0)[1], pixels[0], pixels[1]};
}

Status Rules::takes_filters(int64_t groups) {
  TAPER_TRY(takes_floats(2, 1));
  TAPER_TRY(check_rank(0, 4, 4));
  TAPER_TRY(check_rank(1, 4, 4));
  TAPER_EXPECT(within(groups, 1, max_attribute) && in(1)[0] % groups == 0, "a weight of ", in(1), " cannot form ",
               groups, " groups");
  return {};
}

Status Rules::check_pooling(Reduction kind) {
  TAPER_EXPECT(kind == Reduction::mean || kind == Reduction::max, "pooling takes the mean or the maximum");
  return {};
}

Result<Shape> Rules::result_of(const Unary& /*op*/) {
  TAPER_TRY(takes_floats(1));
  return in(0);
}

Result<Shape> Rules::result_of(const Binary& /*op*/) {
  TAPER_TRY(takes_floats(2));
  return broadcast(in(0), in(1));
}

Result<Shape> Rules::result_of(const Conv& op) {
  TAPER_TRY(takes_filters(op.groups));
  const Shape& weight = in(1);
  TAPER_EXPECT(in(0)[1] == weight[1] * op.groups, "expected ", weight[1] * op.groups, " channels, found ", in(0));
  TAPER_TRY(check_optional(2, {weight[0]}));
  TAPER_ASSIGN(Shape result, slide(in(0), {weight[2], weight[3]}, op.sliding, false));
  result[1] = weight[0];
  return result;
}

Result<Shape> Rules::result_of(const TransposedConv& op) {
  TAPER_TRY(takes_filters(op.groups));
  const Shape& weight = in(1);
  const Sliding& sliding = op.sliding;
  TAPER_EXPECT(in(0)[1] == weight[0], "expected ", weight[0], " channels, found ", in(0));
  TAPER_TRY(check_sliding(sliding, {weight[2], weight[3]}));
  TAPER_EXPECT(sliding.stride[0] * sliding.stride[1] <= max_phases, "the stride is too large");
  Shape result{in(0)[0], weight[1] * op.groups, 0, 0};
  Shape padded = in(0);
  for (int i : {0, 1}) {
    TAPER_EXPECT(within(op.output_padding[i], 0, max_attribute), "the output padding is out of range");
    const int64_t span = span_of(weight[2 + i], sliding.dilation[i]) + op.output_padding[i];
    result[2 + i] = (in(0)[2 + i] - 1) * sliding.stride[i] + span - sliding.pad_before[i] - sliding.pad_after[i];
    padded[2 + i] += 2 * span;
  }
  TAPER_TRY(check_shape(padded));
  TAPER_TRY(check_optional(2, {result[1]}));
  return result;
}

Result<Shape> Rules::result_of(const Linear& /*op*/) {
  TAPER_TRY(takes_floats(2, 1));
  TAPER_TRY(check_rank(0, 1, max_rank));
  TAPER_TRY(check_rank(1, 2, 2));
  Shape result = in(0);
  int64_t& features = result[result.rank() - 1];
  TAPER_EXPECT(features == in(1)[1], "expected [..., K] and [N, K], found ", in(0), " and ", in(1));
  features = in(1)[0];
  TAPER_TRY(check_optional(2, {features}));
  return result;
}

Result<Shape> Rules::result_of(const MatMul& /*op*/) {
  TAPER_TRY(takes_floats(2));
  const Shape& a = in(0);
  const Shape& b = in(1);
  TAPER_EXPECT(a.rank() >= 2 && b.rank() >= 2 && a[a.rank() - 1] == b[b.rank() - 2],
               "expected [..., M, K] and [..., K, N], found ", a, " and ", b);
  TAPER_ASSIGN(Shape result, broadcast(part_of(a, 0, a.rank() - 2), part_of(b, 0, b.rank() - 2)));
  result.push_back(a[a.rank() - 2]);
  result.push_back(b[b.rank() - 1]);
  return result;
}

Result<Shape> Rules::result_of(const Pool& op) {
  TAPER_TRY(takes_image());
  TAPER_TRY(check_pooling(op.kind));
  return slide(in(0), op.window, op.sliding, op.ceil_mode);
}

Result<Shape> Rules::result_of(const AdaptivePool& op) {
  TAPER_TRY(check_pooling(op.kind));
  return resized_image(op.size);
}

Result<Shape> Rules::result_of(const Resize& op) {
  for (float step : op.step) TAPER_EXPECT(step >= 0 && step <= max_elements, "the scale is out of range");
  return resized_image(op.size);
}

Result<Shape> Rules::result_of(const Reduce& op) {
  TAPER_TRY(takes_floats(1));
  TAPER_ASSIGN(const uint32_t reduced, axis_set(op.axes));
  Shape result;
  for (int axis = 0; axis < in(0).rank(); ++axis) {
    const bool kept = (reduced >> axis & 1U) == 0;
    if (kept || op.keep_axes) result.push_back(kept ? in(0)[axis] : 1);
  }
  return result;
}

Result<Shape> Rules::result_of(const Norm& op) {
  TAPER_TRY(takes_floats(1, 2));
  const int rank = in(0).rank();
  TAPER_EXPECT(within(op.axes, 1, rank), "cannot normalise ", op.axes, " axes of ", in(0));
  for (size_t input : {1, 2}) TAPER_TRY(check_optional(input, part_of(in(0), rank - op.axes, rank)));
  return in(0);
}

Result<Shape> Rules::result_of(const Softmax& op) {
  TAPER_TRY(takes_floats(1));
  TAPER_TRY(check_axis(op.axis));
  return in(0);
}

Result<Shape> Rules::result_of(const Attention& /*op*/) {
  TAPER_TRY(takes(3, 1));
  TAPER_TRY(check_floats(has(3) && inputs_[3]->dtype == DType::boolean ? 3 : 4));
  for (size_t input : {0, 1, 2}) TAPER_TRY(check_rank(input, 4, 4));
  const Shape& q = in(0);
  const Shape& k = in(1);
  const Shape& v = in(2);
  TAPER_EXPECT(q[0] == k[0] && k[1] > 0 && q[1] % k[1] == 0 && q[3] == k[3] && part_of(k, 0, 3) == part_of(v, 0, 3),
               "the query ", q, ", key ", k, " and value ", v, " do not fit together");
  TAPER_EXPECT(k[2] <= max_tabulated, "there are too many keys in ", k);
  const Shape scores{q[0], q[1], q[2], k[2]};
  TAPER_TRY(check_shape(scores));
  if (has(3)) TAPER_TRY(check_broadcasts_to(in(3), scores));
  return Shape{q[0], q[1], q[2], v[3]};
}

Result<Shape> Rules::result_of(const Recurrence& op) {
  const bool lstm = op.kind == Recurrence::Kind::lstm;
  TAPER_TRY(takes_floats(2, 4));
  TAPER_EXPECT(has(3) && has(4) == lstm && (lstm || !has(5)), "the states do not fit the kind of layer");
  TAPER_TRY(check_rank(0, 3, 3));
  const int64_t batch = in(0)[1];
  const int64_t width = in(0)[2] / Recurrence::gate_count(op.kind);
  const int64_t gates = width * Recurrence::gate_count(op.kind);
  const int64_t outputs = has(5) && in(5).rank() == 2 ? in(5)[0] : width;
  TAPER_EXPECT(width > 0 && outputs > 0 && outputs <= max_attribute && gates == in(0)[2], "the gates cannot be ",
               in(0));
  const Shape expected[] = {{gates, outputs}, {gates}, {batch, outputs}, {batch, width}, {outputs, width}};
  for (size_t i = 0; i < std::size(expected); ++i) TAPER_TRY(check_optional(i + 1, expected[i]));
  return Shape{in(0)[0] * batch * outputs + (lstm ? batch * width : 0)};
}

}  // namespace taper::cpu
