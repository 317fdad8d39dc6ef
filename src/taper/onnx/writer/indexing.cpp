// Gathers and scatters.

#include "taper/ops/core/indexing.h"

#include <algorithm>

#include "taper/onnx/writer/translation.h"
#include "taper/ops/core/movement.h"

namespace taper::onnx {
namespace {

using ir::Dims;
using ir::Ints;

/// NumPy's advanced indexing, as it would be with the indexed axes first.
struct Picking {
  Picking(ir::Value input, const ir::MaybeValues& all) {
    Ints others;
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      if (axis < std::ssize(all) && all[axis]) {
        indices.push_back(*all[axis]);
        order.push_back(axis);
        picked = ops::broadcast_shapes(picked, all[axis]->shape());
      } else {
        others.push_back(axis);
        whole.push_back(input.dim(axis));
      }
    }
    const bool adjacent = order.back() - order.front() + 1 == std::ssize(order);
    placement = ops::axis_range(0, std::ssize(picked) + std::ssize(whole));
    const auto rest = placement.begin() + std::ssize(picked);
    std::rotate(placement.begin(), rest, rest + (adjacent ? order.front() : 0));
    order.insert(order.end(), others.begin(), others.end());
  }

  ir::Values indices;
  /// The input's axes, with the indexed ones first.
  Ints order;
  /// The shape that the indices broadcast to, and the sizes of the other axes.
  Dims picked, whole;
  /// The permutation from the axes of `picked` and then `whole`, to NumPy's result.
  Ints placement;
};

/// Not every vendor counts a negative index from the end.
Term wrapped(ir::Value index, const ir::Dim& size, Translation& to) {
  if (const HostTensor* known = index.constant()) {
    const std::span values(known->data<int64_t>(), known->numel());
    if (std::none_of(values.begin(), values.end(), [](int64_t value) { return value < 0; })) return to[index];
  }
  const Term is_negative = to.emit(DType::boolean, "Less", {to[index], to.size(0)});
  return to.where(is_negative, to.emit("Add", {to[index], to.size(size)}), to[index]);
}

/// [picked..., one coordinate for each index]
Term coordinates(ir::Value input, const Picking& picking, Translation& to) {
  Terms columns;
  for (size_t i = 0; i < picking.indices.size(); ++i) {
    const ir::Value index = picking.indices[i];
    const Term column = to.expand(wrapped(index, input.dim(picking.order[i]), to), index.shape(), picking.picked);
    columns.push_back(to.emit("Unsqueeze", {column, to.integers({std::ssize(picking.picked)})}));
  }
  return columns.size() == 1 ? columns.front() : to.emit("Concat", columns, {{"axis", std::ssize(picking.picked)}});
}

Term gather(ir::Value input, int64_t axis, const Term& index, Translation& to) {
  return to.emit("Gather", {to[input], index}, {{"axis", axis}});
}

Term index(const ops::Index& args, Translation& to) {
  const Picking picking(args.input, args.indices);
  if (picking.indices.size() == 1) {
    const int64_t axis = picking.order.front();
    return gather(args.input, axis, wrapped(picking.indices.front(), args.input.dim(axis), to), to);
  }
  const Term data = to.transpose(to[args.input], picking.order);
  return to.transpose(to.emit("GatherND", {data, coordinates(args.input, picking, to)}), picking.placement);
}

Term index_put(const ops::IndexPut& args, Translation& to) {
  const auto& [input, indices, values, accumulate] = args;
  const Picking picking(input, indices);
  const Dims in_front = ops::joined(picking.picked, picking.whole);
  Dims placed;
  for (const int64_t axis : picking.placement) placed.push_back(in_front[axis]);
  const Term updates =
      to.transpose(to.expand(to[values], values.shape(), placed), ops::inverse_permutation(picking.placement));
  if (accumulate) require_arithmetic(input.dtype());
  const Term result =
      to.emit("ScatterND", {to.transpose(to[input], picking.order), coordinates(input, picking, to), updates},
              {{"reduction", accumulate ? "add" : "none"}});
  return to.transpose(result, ops::inverse_permutation(picking.order));
}

Term scatter(const ops::Scatter& args, const char* reduction, Translation& to) {
  const auto& [input, axis, index, source] = args;
  return to.emit("ScatterElements", {to[input], to[index], to[source]}, {{"axis", axis}, {"reduction", reduction}});
}

}  // namespace

Terms translate_indexing(const ir::Node& node, Translation& to) {
  if (const auto args = node.as(ops::embedding)) return {gather(args->weight, 0, to[args->indices], to)};
  if (const auto args = node.as(ops::index_select)) return {gather(args->input, args->axis, to[args->index], to)};
  if (const auto args = node.as(ops::gather))
    return {to.emit("GatherElements", {to[args->input], to[args->index]}, {{"axis", args->axis}})};
  if (const auto args = node.as(ops::index)) return {index(*args, to)};
  if (const auto args = node.as(ops::index_put)) return {index_put(*args, to)};
  if (const auto args = node.as(ops::scatter)) return {scatter(*args, "none", to)};
  if (const auto args = node.as(ops::scatter_add)) {
    require_arithmetic(args->input.dtype());
    return {scatter(*args, "add", to)};
  }
  return {};
}

}  // namespace taper::onnx
