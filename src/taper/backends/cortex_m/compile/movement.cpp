// Operators that only move elements.

#include "taper/ops/core/movement.h"

#include <cmath>

#include "taper/backends/cortex_m/compile/translation.h"
#include "taper/ops/core/resize.h"
#include "taper/partition/nearest.h"

namespace taper::backends::cortex_m {
namespace {

using To = Translation;
using partition::only_repeats;

View view(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  return to.reshaped(to.like_result(input), sizes_of(shape));
}

View expand(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  return to.like_result(input).expanded(sizes_of(shape));
}

View permute(To& to, const ops::Permute& args) {
  const auto& [input, axes] = args;
  return to.like_result(input).permuted(axes);
}

View slice(To& to, const ops::Slice& args) {
  // The end shows in the result's shape.
  const auto& [input, axis, start, end, step] = args;
  require(start.is_static(), "the Cortex-M kernels take no dynamic sizes, such as {}", start);
  return to.like_result(input).narrowed(axis, start.value(), to.result_shape()[axis], step);
}

View cat(To& to, const ops::Cat& args) {
  const auto& [inputs, axis] = args;
  std::vector<View> parts;
  for (const ir::Value input : inputs) parts.push_back(to.like_result(input));
  View result = to.temporary(to.result_shape(), parts.front().order());
  int64_t start = 0;
  for (const View& part : parts) {
    to.copy(part, result.narrowed(axis, start, part.shape[axis]));
    start += part.shape[axis];
  }
  return result;
}

View pad(To& to, const ops::Pad& args) {
  // What comes after shows in the result's shape.
  const auto& [input, before, after, value] = args;
  require(is_static(before), "the Cortex-M kernels take no dynamic sizes, such as {}", before);
  const View x = to.like_result(input);
  const int8_t filler[] = {to.nearest(value)};
  View result = to.temporary(to.result_shape(), x.order());
  to.copy(to.constant(HostTensor::from_values<int8_t>(DType::i8, {}, filler)).expanded(result.shape), result);
  View inside = result;
  for (int64_t axis = 0; axis < x.rank(); ++axis) inside = inside.narrowed(axis, before[axis].value(), x.shape[axis]);
  to.copy(x, inside);
  return result;
}

View upsample(To& to, const ops::Resize& args) {
  const auto& [input, size, align_corners, scales] = args;
  const View x = to.like_result(input);
  const Sizes from = x.shape, wanted = sizes_of(size);
  require(!scales && !align_corners && only_repeats(from[2], wanted[0]) && only_repeats(from[3], wanted[1]),
          "the Cortex-M kernels resize only by whole factors");
  const View repeated{x.buffer,
                      {from[0], from[1], from[2], wanted[0] / from[2], from[3], wanted[1] / from[3]},
                      {x.strides[0], x.strides[1], x.strides[2], 0, x.strides[3], 0},
                      x.offset};
  return to.reshaped(to.arranged(repeated, {0, 2, 3, 4, 5, 1}), to.result_shape());
}

}  // namespace

std::vector<Rule> movement_rules() {
  return {rule(ops::view, view),
          rule(ops::expand, expand),
          rule(ops::permute, permute),
          rule(ops::slice, slice),
          rule(ops::cat, cat),
          rule(ops::pad, pad),
          rule(ops::upsample_nearest2d, upsample)};
}

}  // namespace taper::backends::cortex_m
