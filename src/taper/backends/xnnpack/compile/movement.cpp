// The operators that only move elements.
#include "taper/ops/core/movement.h"

#include <algorithm>

#include "taper/backends/xnnpack/compile/translation.h"

namespace taper::backends::xnnpack {
namespace {

using To = Translation;

Placed view(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  return to.viewed(to.floats(input), shape);
}

Placed permute(To& to, const ops::Permute& args) {
  const auto& [input, axes] = args;
  return to.floats(input).relabelled(axes);
}

/// A product with ones, which broadcasts.
Placed expand(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  ir::Dims repeats = shape;
  for (int64_t back = 1; back <= input.rank(); ++back) {
    if (input.dim(-back) != 1) repeats.end()[-back] = 1;
  }
  require(ir::is_static(repeats), "XNNPACK expands only to static sizes, not to {}", shape);
  require(ir::product(repeats).value() <= 1 << 16, "XNNPACK would need a large constant to expand to {}", shape);
  const Placed x = to.floats(input);
  return to.combine(Op::multiply, x, {to.filled(repeats, 1), row_major(std::ssize(shape))});
}

Placed narrowed(To& to, const Placed& x, int64_t axis, const ir::Dim& start, const ir::Dim& length) {
  const ir::Dims shape = ops::with_size(to.shape_of(x), axis, length);
  if (shape == to.shape_of(x)) return x;
  // A size is cut down to what the input has, so its bound means "to the end".
  Sizes offsets(x.rank()), sizes;
  offsets[axis] = bound_of(start);
  for (const ir::Dim& size : shape) sizes.push_back(bound_of(size));
  return to.compute({Op::slice, {x.id}, permuted(offsets, x.order), permuted(sizes, x.order)}, shape, x.order);
}

Placed padded(To& to, const Placed& x, const ir::Dims& before, const ir::Dims& after, double value) {
  require(ir::is_static(before) && ir::is_static(after), "XNNPACK pads only by static amounts");
  Node node{.op = Op::pad, .inputs = {x.id}, .parameter = static_cast<float>(value)};
  ir::Dims shape = to.shape_of(x);
  for (const int64_t axis : x.order) {
    node.list.push_back(bound_of(before[axis]));
    node.second_list.push_back(bound_of(after[axis]));
    shape[axis] = before[axis] + shape[axis] + after[axis];
  }
  return shape == to.shape_of(x) ? x : to.compute(node, shape, x.order);
}

/// XNNPACK has no step, so the axis is cut into whole steps, of which the first elements are kept.
Placed stepped(To& to, const Placed& x, int64_t axis, int64_t step) {
  const ir::Dims shape = to.shape_of(x), none(x.rank(), 0);
  const ir::Dim steps = ceil_div(shape[axis], step);
  const Placed whole = padded(to, x, none, ops::with_size(none, axis, steps * step - shape[axis]), 0);
  ir::Dims cut = ops::with_size(shape, axis, step);
  cut.insert(cut.begin() + axis, steps);
  return to.viewed(narrowed(to, to.viewed(whole, cut), axis + 1, 0, 1), ops::with_size(shape, axis, steps));
}

Placed slice(To& to, const ops::Slice& args) {
  const auto& [input, axis, start, end, step] = args;
  require(start.is_static() && (end.is_static() || (end == input.dim(axis) && step == 1)),
          "XNNPACK slices between static indices, or in steps of 1 to the end, not {}:{}:{}", start, end, step);
  const Placed x = narrowed(to, to.floats(input), axis, start, end - start);
  return step == 1 ? x : stepped(to, x, axis, step);
}

Id concatenated(To& to, const std::vector<Id>& parts, uint32_t axis) {
  if (parts.size() == 1) return parts.front();
  constexpr size_t most = concatenations.size() + 1;
  if (parts.size() > most) {
    std::vector<Id> groups;
    for (auto first = parts.begin(), last = first; first != parts.end(); first = last) {
      last += std::min<ptrdiff_t>(most, parts.end() - first);
      groups.push_back(concatenated(to, {first, last}, axis));
    }
    return concatenated(to, groups, axis);
  }
  ir::Dim total = 0;
  for (const Id part : parts) total = total + to.shape(part)[axis];
  return to.add({concatenations[parts.size() - 2], parts, {axis}},
                ops::with_size(to.shape(parts.front()), axis, total));
}

Placed cat(To& to, const ops::Cat& args) {
  const auto& [inputs, axis] = args;
  const auto rank = [joined = axis](ir::Value x) { return std::pair(!is_weight(x), x.dim(joined).range().max); };
  const ir::Value largest =
      *std::max_element(inputs.begin(), inputs.end(), [&](ir::Value a, ir::Value b) { return rank(a) < rank(b); });
  const Order order = to.floats(largest).order;
  std::vector<Id> parts;
  for (const ir::Value input : inputs) parts.push_back(to.in_order(input, order));
  return {concatenated(to, parts, ops::inverse_permutation(order)[axis]), order};
}

Placed pad(To& to, const ops::Pad& args) {
  const auto& [input, before, after, value] = args;
  return padded(to, to.floats(input), before, after, value);
}

}  // namespace

std::vector<Rule> movement_rules() {
  return {rule(ops::view, view),   rule(ops::permute, permute), rule(ops::expand, expand),
          rule(ops::slice, slice), rule(ops::cat, cat),         rule(ops::pad, pad)};
}

}  // namespace taper::backends::xnnpack
