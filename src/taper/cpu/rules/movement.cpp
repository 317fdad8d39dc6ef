// The rules of the operators that move elements or change their dtype.
#include <algorithm>
#include <cmath>

#include "taper/base/element.h"
#include "taper/cpu/rules/rules.h"

namespace taper::cpu {
namespace {

bool holds(DType dtype, int64_t value) {
  return with_element_type(dtype,
                           [value]<class T>(T) { return element_cast<int64_t>(element_cast<T>(value)) == value; });
}

}  // namespace

Result<Shape> Rules::result_of(const Embedding& /*op*/) {
  TAPER_TRY(takes(2));
  TAPER_TRY(check_rank(0, 2, 2));
  TAPER_TRY(check_indices(1));
  Shape result = in(1);
  result.push_back(in(0)[1]);
  return result;
}

Result<Shape> Rules::result_of(const IndexSelect& op) {
  TAPER_TRY(takes(2));
  TAPER_TRY(check_axis(op.axis));
  TAPER_TRY(check_rank(1, 1, 1));
  TAPER_TRY(check_indices(1));
  Shape result = in(0);
  result[op.axis] = in(1)[0];
  return result;
}

Result<Shape> Rules::result_of(const Concat& op) {
  TAPER_TRY(takes(std::max<size_t>(inputs_.size(), 1)));
  TAPER_TRY(check_axis(op.axis));
  Shape result = in(0);
  for (size_t i = 1; i < inputs_.size(); ++i) {
    Shape expected = result;
    if (in(i).rank() == result.rank()) expected[op.axis] = in(i)[op.axis];
    TAPER_EXPECT(in(i) == expected && inputs_[i]->dtype == dtype_, "cannot join ", dtype_, in(0), " and ",
                 inputs_[i]->dtype, in(i), " along axis ", op.axis);
    result[op.axis] += in(i)[op.axis];
    TAPER_TRY(check_shape(result));
  }
  return result;
}

Result<Shape> Rules::result_of(const Slice& op) {
  TAPER_TRY(takes(1));
  TAPER_TRY(check_axis(op.axis));
  TAPER_EXPECT(within(op.step, 1, max_attribute), "a step of ", op.step, " is out of range");
  TAPER_ASSIGN(const Shape range, resolve(std::array{op.start, op.length}));
  Shape result = in(0);
  const int64_t left = range[0] < 0 ? -range[0] : result[op.axis] - range[0];
  const int64_t most = (left + op.step - 1) / op.step;
  TAPER_EXPECT(within(left, 0, result[op.axis]) && within(range[1], -1, most), "cannot take ", range[1],
               " elements from ", range[0], " on along axis ", op.axis, " of ", in(0));
  result[op.axis] = range[1] < 0 ? most : range[1];
  return result;
}

Result<Shape> Rules::result_of(const Pad& op) {
  TAPER_TRY(takes_floats(1));
  Shape result = in(0);
  for (const std::vector<Size>* side : {&op.before, &op.after}) {
    TAPER_ASSIGN(const Shape amounts, resolve(*side));
    TAPER_EXPECT(amounts.rank() == result.rank() &&
                     std::all_of(amounts.begin(), amounts.end(), [](int64_t n) { return n >= 0; }),
                 "cannot pad ", in(0), " by ", amounts);
    for (int axis = 0; axis < result.rank(); ++axis) result[axis] += amounts[axis];
  }
  return result;
}

Result<Shape> Rules::result_of(const Reshape& op) {
  TAPER_TRY(takes(1));
  TAPER_ASSIGN(const Shape wanted, resolve(op.shape));
  Shape result = wanted;
  const auto open = static_cast<int>(std::find(wanted.begin(), wanted.end(), -1) - wanted.begin());
  if (open < result.rank()) result[open] = 1;
  TAPER_TRY(check_shape(result));
  if (open < result.rank() && result.numel() > 0) result[open] = in(0).numel() / result.numel();
  TAPER_EXPECT(result.numel() == in(0).numel(), "cannot reshape ", in(0), " to ", wanted);
  return result;
}

Result<Shape> Rules::result_of(const Permute& op) {
  TAPER_TRY(takes(1));
  TAPER_TRY(axis_set(op.axes).status());
  TAPER_EXPECT(std::ssize(op.axes) == in(0).rank(), "cannot permute ", in(0), " with ", op.axes.size(), " axes");
  Shape result;
  for (int64_t axis : op.axes) result.push_back(in(0)[axis]);
  return result;
}

Result<Shape> Rules::result_of(const Expand& op) {
  TAPER_TRY(takes(1));
  TAPER_ASSIGN(const Shape result, resolve(op.shape));
  TAPER_TRY(check_broadcasts_to(in(0), result));
  return result;
}

Status Rules::check_parameters(DType dtype, float scale, int64_t zero_point) {
  TAPER_EXPECT(is_integer(dtype) && size_of(dtype) <= 4, "expected integers of up to 32 bits, found ", dtype);
  TAPER_EXPECT(std::isnormal(scale) && scale > 0, "expected a positive scale");
  TAPER_EXPECT(holds(dtype, zero_point), "the zero point ", zero_point, " does not fit ", dtype);
  return {};
}

Result<Shape> Rules::result_of(const Quantize& op) {
  TAPER_TRY(takes_floats(1));
  TAPER_TRY(check_parameters(op.dtype, op.scale, op.zero_point));
  TAPER_EXPECT(op.min <= op.max && holds(op.dtype, op.min) && holds(op.dtype, op.max), "the range from ", op.min,
               " to ", op.max, " does not fit ", op.dtype);
  dtype_ = op.dtype;
  return in(0);
}

Result<Shape> Rules::result_of(const Dequantize& op) {
  TAPER_TRY(takes(1, 2));
  TAPER_TRY(check_parameters(dtype_, op.scale, op.zero_point));
  Shape result = in(0);
  if (op.packing != Dequantize::Packing::none) {
    TAPER_EXPECT(dtype_ == DType::u8 && result.rank() > 0, "expected rows of uint8, found ", dtype_, result);
    result[result.rank() - 1] *= 2;
  }
  dtype_ = DType::f32;
  TAPER_EXPECT(has(1) || !has(2), "zero points need scales");
  if (!has(1)) return result;
  // Each axis is split in two to apply the scales.
  bool fits = in(1).rank() == result.rank() && 2 * result.rank() <= max_graph_rank && inputs_[1]->dtype == dtype_;
  for (int axis = 0; fits && axis < result.rank(); ++axis) {
    fits = result[axis] == 0 || (in(1)[axis] > 0 && result[axis] % in(1)[axis] == 0);
  }
  TAPER_EXPECT(fits, "scales of ", inputs_[1]->dtype, in(1), " do not fit a tensor of ", result);
  TAPER_EXPECT(!has(2) || (in(2) == in(1) && inputs_[2]->dtype == dtype_), "the zero points do not match the scales");
  return result;
}

Result<Shape> Rules::result_of(const DynamicQuantize& op) {
  TAPER_TRY(takes_floats(1));
  TAPER_TRY(check_rank(0, 1, max_rank));
  TAPER_EXPECT(op.min_scale > 0, "expected a positive least scale");
  return in(0);
}

}  // namespace taper::cpu
