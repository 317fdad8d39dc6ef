// Operators that only move elements.

#include "taper/ops/core/movement.h"

#include <algorithm>

#include "taper/backends/arm/lowering/rules.h"

namespace taper::backends::tosa {
namespace {

Placed view(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  return to.viewed(to.like_result(input), shape);
}

Placed expand(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  const ir::Dims from = ops::joined(ir::Dims(shape.size() - input.rank(), 1), input.shape());
  const Placed x = to.viewed(to.like_result(input), from);
  ir::Dims times;
  for (const int64_t axis : x.order) times.push_back(from[axis] == 1 ? shape[axis] : 1);
  return {to.add(Op::tile, {x.id, to.sizes(times)}, to.type(x.id), permuted(shape, x.order)), x.order};
}

Placed permute(To& to, const ops::Permute& args) {
  const auto& [input, axes] = args;
  return to.like_result(input).relabelled(axes);
}

Placed slice(To& to, const ops::Slice& args) {
  const auto& [input, axis, start, end, step] = args;
  const Placed x = to.like_result(input);
  const int64_t place = x.place_of(axis);
  const ir::Dim count = to.result_shape()[axis];
  if (step == 1 || count == 1) return {to.sliced(x.id, place, start, count), x.order};

  // The first of each row of `step` elements.
  const ir::Dim length = min(count * step, input.dim(axis) - start);
  ir::Dims amounts(2 * x.order.size(), 0), rows = ops::with_size(to.shape(x.id), place, step);
  amounts[2 * place + 1] = count * step - length;
  rows.insert(rows.begin() + place, count);
  const Id whole_rows = to.reshaped(to.padded(to.sliced(x.id, place, start, length), amounts, 0), rows);
  return {to.reshaped(to.sliced(whole_rows, place + 1, 0, 1), permuted(to.result_shape(), x.order)), x.order};
}

Placed cat(To& to, const ops::Cat& args) {
  const auto& [inputs, axis] = args;
  std::vector<Placed> parts;
  for (const ir::Value input : inputs) {
    if (input.numel() != 0) parts.push_back(to.like_result(input));
  }
  require(!parts.empty(), "TOSA has no empty tensors");
  const Order order = std::ranges::max(parts, {}, [&](const Placed& x) {
                        return std::pair(!to.is_constant(x.id), x.order != row_major(x.rank()));
                      }).order;
  std::vector<Id> ids;
  for (const Placed& part : parts) ids.push_back(to.arranged(part, order).id);
  return {to.concatenated(ids, partition::places_in(order)[axis]), order};
}

Placed pad(To& to, const ops::Pad& args) {
  const auto& [input, before, after, value] = args;
  const Placed x = to.like_result(input);
  ir::Dims amounts;
  for (const int64_t axis : x.order) amounts.insert(amounts.end(), {before[axis], after[axis]});
  return {to.padded(x.id, amounts, to.is_quantized() ? to.result_grid().nearest(value) : value), x.order};
}

}  // namespace

Rules movement_rules() {
  return {rule(ops::view, view),   rule(ops::expand, expand), rule(ops::permute, permute),
          rule(ops::slice, slice), rule(ops::cat, cat),       rule(ops::pad, pad)};
}

}  // namespace taper::backends::tosa
