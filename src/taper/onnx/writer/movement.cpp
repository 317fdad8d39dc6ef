// Operators that move or make elements.

#include "taper/ops/core/movement.h"

#include "taper/onnx/writer/translation.h"
#include "taper/ops/core/factory.h"

namespace taper::onnx {
namespace {

using ir::Dim;

Term slice(const ops::Slice& args, Translation& to) {
  const auto& [input, axis, start, end, step] = args;
  const Dim stop = !end.is_static() && end == input.dim(axis) ? Dim(INT32_MAX) : end;
  return to.emit("Slice", {to[input], to.sizes({start}), to.sizes({stop}), to.integers({axis}), to.integers({step})});
}

Term slice_scatter(const ops::SliceScatter& args, Translation& to) {
  const auto& [input, source, axis, start, end, step] = args;
  if (step != 1) {
    ir::Dims shape(source.rank(), 1);
    shape[axis] = source.dim(axis);
    const Term places = to.reshape(to.emit("Range", {to.size(start), to.size(end), to.size(step)}), shape);
    return to.emit("ScatterElements", {to[input], to.expand(places, shape, source.shape()), to[source]},
                   {{"axis", axis}});
  }
  Terms parts = {to[source]};
  if (start != 0) parts.insert(parts.begin(), slice({input, axis, 0, start}, to));
  if (end != input.dim(axis)) parts.push_back(slice({input, axis, end, input.dim(axis)}, to));
  return to.emit("Concat", parts, {{"axis", axis}});
}

Term cat(const ops::Cat& args, Translation& to) {
  Terms parts;
  for (const ir::Value input : args.inputs) parts.push_back(to[input]);
  return to.emit("Concat", parts, {{"axis", args.axis}});
}

Term pad(const ops::Pad& args, Translation& to) {
  const auto& [input, before, after, value] = args;
  const DType dtype = input.dtype() == DType::boolean ? DType::i32 : input.dtype();
  require_arithmetic(dtype);
  const Term padded =
      to.emit("Pad", {to.cast(to[input], dtype), to.sizes(ops::joined(before, after)), to.scalar(value, dtype)});
  return to.cast(padded, input.dtype());
}

Term full(const ops::Full& args, Translation& to) {
  const auto& [shape, value, dtype] = args;
  const Dim* size = value.get<Dim>();
  const bool* flag = value.get<bool>();
  const Term element = size != nullptr
                           ? to.cast(to.size(*size), dtype)
                           : to.scalar(flag != nullptr ? static_cast<double>(*flag) : value.as<double>(), dtype);
  return to.expand(element, {}, shape);
}

}  // namespace

Terms translate_movement(const ir::Node& node, Translation& to) {
  if (const auto args = node.as(ops::view)) return {to.reshape(to[args->input], args->shape)};
  if (const auto args = node.as(ops::expand)) return {to.expand(to[args->input], args->input.shape(), args->shape)};
  if (const auto args = node.as(ops::permute)) return {to.transpose(to[args->input], args->axes)};
  if (const auto args = node.as(ops::slice)) return {slice(*args, to)};
  if (const auto args = node.as(ops::slice_scatter)) return {slice_scatter(*args, to)};
  if (const auto args = node.as(ops::cat)) return {cat(*args, to)};
  if (const auto args = node.as(ops::pad)) return {pad(*args, to)};
  if (const auto args = node.as(ops::full)) return {full(*args, to)};
  if (const auto args = node.as(ops::arange)) return {to.emit("Range", {to.size(0), to.size(args->count), to.size(1)})};
  return {};
}

}  // namespace taper::onnx
