#include "taper/backends/neutron/compile/builder.h"

#include <algorithm>
#include <cstring>

#include "taper/partition/axis_order.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::backends::neutron {
namespace {

using partition::permuted;

Sizes strides_of(const Sizes& shape) {
  const Shape strides = Shape(shape).contiguous_strides();
  return {strides.begin(), strides.end()};
}

HostTensor int32_tensor(const Sizes& shape, const Sizes& elements) {
  return HostTensor::from_values<int64_t>(DType::i32, Shape(shape), elements);
}

}  // namespace

const tflite::Operator* Builder::producer(Id id, Op op) const {
  const auto found = producers_.find(id);
  return found != producers_.end() && model_.operators[found->second].op == op ? &model_.operators[found->second]
                                                                               : nullptr;
}

Sizes Builder::integers_in(Id id) const {
  const auto* first = reinterpret_cast<const int32_t*>(model_.tensors[id].data.bytes.data());
  return {first, first + tflite::product(shape(id))};
}

Id Builder::tensor(tflite::Tensor tensor) {
  const std::optional<size_t> count = Shape(tensor.shape).checked_bytes(1);
  require(count && *count > 0 && *count <= INT32_MAX, "Neutron has no tensors of the shape [{}]", join(tensor.shape));
  tensor.name = name_;
  model_.tensors.push_back(std::move(tensor));
  return static_cast<Id>(model_.tensors.size() - 1);
}

Id Builder::input(Sizes shape, Quantization quantization) {
  return model_.inputs.emplace_back(tensor({std::move(shape), DType::i8, std::move(quantization)}));
}

Id Builder::constant(const HostTensor& elements, Quantization quantization) {
  return tensor({{elements.shape().begin(), elements.shape().end()},
                 elements.dtype(),
                 std::move(quantization),
                 SharedBytes::of(elements)});
}

Id Builder::integers(const Sizes& list) { return constant(int32_tensor({std::ssize(list)}, list), {}); }

Id Builder::number(int64_t integer, const Quantization& quantization, size_t rank) {
  return constant(HostTensor::from_values<int64_t>(DType::i8, Shape(Sizes(rank, 1)), {&integer, 1}), quantization);
}

Id Builder::add(Op op, std::vector<Id> inputs, Sizes shape, Quantization quantization, const Attributes& attributes) {
  const Id result = tensor({std::move(shape), DType::i8, std::move(quantization)});
  producers_[result] = model_.operators.size();
  model_.operators.push_back({op, std::move(inputs), {result}, attributes});
  provenance_.push_back({nodes_});
  if (op != Op::RESHAPE && op != Op::TRANSPOSE && op != Op::QUANTIZE) ++computations_;
  return result;
}

Id Builder::rearranged(Id x, const Sizes& shape, const Sizes& strides, int64_t first, Quantization quantization) {
  tflite::Tensor copy{shape, model_.tensors[x].dtype, std::move(quantization), model_.tensors[x].data};
  if (mode_ == Mode::real) {
    const std::byte* start = copy.data.bytes.data() + first * size_of(copy.dtype);
    copy.data = SharedBytes::of(HostTensor::copy_of({copy.dtype, Shape(shape), Shape(strides), start}));
  }
  return tensor(std::move(copy));
}

Id Builder::moved(Op op, Id x, const Sizes& list, Sizes shape) {
  const auto [entry, is_new] = moves_.try_emplace({op, x, list});
  if (!is_new) return entry->second;
  // The shape of a scalar would be a constant with no elements, which TFLite takes for a variable.
  std::vector<Id> inputs = list.empty() ? std::vector{x} : std::vector{x, integers(list)};
  return entry->second = add(op, std::move(inputs), std::move(shape), quantization(x));
}

Id Builder::reshaped(Id x, const Sizes& to) {
  if (shape(x) == to) return x;
  if (is_constant(x)) return tensor({to, model_.tensors[x].dtype, quantization(x), model_.tensors[x].data});
  if (const tflite::Operator* earlier = producer(x, Op::RESHAPE)) return reshaped(earlier->inputs[0], to);
  return moved(Op::RESHAPE, x, to, to);
}

Id Builder::transposed(Id x, const Sizes& axes) {
  const Sizes to = permuted(shape(x), axes);
  if (partition::moves_no_element(shape(x), axes)) return reshaped(x, to);
  if (is_constant(x)) return rearranged(x, to, permuted(strides_of(shape(x)), axes), 0, quantization(x));
  if (const tflite::Operator* earlier = producer(x, Op::TRANSPOSE))
    return transposed(earlier->inputs[0], permuted(integers_in(earlier->inputs[1]), axes));
  return moved(Op::TRANSPOSE, x, axes, to);
}

Id Builder::sliced(Id x, const Sizes& starts, const Sizes& sizes) {
  if (sizes == shape(x)) return x;
  if (!is_constant(x)) return add(Op::SLICE, {x, integers(starts), integers(sizes)}, sizes, quantization(x));
  const Sizes strides = strides_of(shape(x));
  int64_t first = 0;
  for (size_t axis = 0; axis < starts.size(); ++axis) first += starts[axis] * strides[axis];
  Quantization part = quantization(x);
  if (part.scales.size() > 1) {
    const auto begin = quantization(x).scales.begin() + starts[part.axis];
    part.scales.assign(begin, begin + sizes[part.axis]);
  }
  return rearranged(x, sizes, strides, first, std::move(part));
}

Id Builder::narrowed(Id x, int64_t axis, int64_t start, int64_t size) {
  Sizes sizes = shape(x), starts(sizes.size());
  starts[axis] = start;
  sizes[axis] = size;
  return sliced(x, starts, sizes);
}

Id Builder::pad_with(Op op, Id x, const Sizes& widths, std::optional<int64_t> integer) {
  Sizes to = shape(x);
  for (size_t i = 0; i < widths.size(); ++i) to[i / 2] += widths[i];
  if (to == shape(x)) return x;
  const Quantization grid = quantization(x);
  std::vector<Id> inputs{x, constant(int32_tensor({std::ssize(to), 2}, widths), {})};
  if (integer) inputs.push_back(number(*integer, grid));
  return add(op, std::move(inputs), to, grid);
}

Id Builder::padded(Id x, const Sizes& widths, int64_t integer) {
  return integer == quantization(x).zero_point ? pad_with(Op::PAD, x, widths) : pad_with(Op::PADV2, x, widths, integer);
}

Id Builder::mirrored(Id x, const Sizes& widths) {
  const tflite::Operator* earlier = producer(x, Op::MIRROR_PAD);
  if (earlier == nullptr) return pad_with(Op::MIRROR_PAD, x, widths);
  Sizes both = integers_in(earlier->inputs[1]);
  for (size_t i = 0; i < both.size(); i += 2) {
    if (widths[i] + widths[i + 1] == 0) continue;
    if (both[i] + both[i + 1] != 0) return pad_with(Op::MIRROR_PAD, x, widths);
    std::copy_n(&widths[i], 2, &both[i]);
  }
  return pad_with(Op::MIRROR_PAD, earlier->inputs[0], both);
}

Id Builder::joined(const std::vector<Id>& parts, int64_t axis) {
  if (parts.size() == 1) return parts.front();
  Sizes to = shape(parts.front());
  to[axis] = 0;
  for (const Id part : parts) to[axis] += shape(part)[axis];
  return add(Op::CONCATENATION, parts, to, quantization(parts.front()), {.axis = static_cast<int32_t>(axis)});
}

Id Builder::requantized(Id x, const Quantization& to) {
  return quantization(x) == to ? x : add(Op::QUANTIZE, {x}, shape(x), to);
}

void Builder::set_source(std::vector<uint32_t> nodes, std::string name) {
  nodes_ = std::move(nodes);
  name_ = std::move(name);
}

void Builder::show(Id id, Provenance::Value value) {
  if (const auto found = producers_.find(id); found != producers_.end())
    provenance_[found->second].values.push_back(std::move(value));
}

void Builder::drop_dead_code() {
  std::vector<bool> is_live(model_.tensors.size());
  for (const Id id : model_.inputs) is_live[id] = true;
  for (const Id id : model_.outputs) is_live[id] = true;
  for (auto op = model_.operators.rbegin(); op != model_.operators.rend(); ++op) {
    for (const Id id : op->inputs) is_live[id] = is_live[id] || is_live[op->outputs[0]];
  }
  tflite::Model live;
  std::vector<Id> new_ids(is_live.size());
  for (size_t id = 0; id < is_live.size(); ++id) {
    new_ids[id] = static_cast<Id>(live.tensors.size());
    if (is_live[id]) live.tensors.push_back(std::move(model_.tensors[id]));
  }
  const auto renumbered = [&](std::vector<Id> ids) {
    for (Id& id : ids) id = new_ids[id];
    return ids;
  };
  std::vector<Provenance> provenance;
  for (size_t i = 0; i < model_.operators.size(); ++i) {
    const tflite::Operator& op = model_.operators[i];
    if (!is_live[op.outputs[0]]) continue;
    live.operators.push_back({op.op, renumbered(op.inputs), renumbered(op.outputs), op.attributes});
    provenance.push_back(std::move(provenance_[i]));
  }
  live.inputs = renumbered(model_.inputs);
  live.outputs = renumbered(model_.outputs);
  model_ = std::move(live);
  provenance_ = std::move(provenance);
}

TracedModel Builder::finish(std::vector<Id> outputs) && {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    // Each output needs a tensor of its own, which an operator writes.
    if (producers_.contains(*output) && std::find(outputs.begin(), output, *output) == output) continue;
    moves_.erase({Op::RESHAPE, *output, shape(*output)});
    *output = moved(Op::RESHAPE, *output, Sizes(shape(*output)), shape(*output));
  }
  model_.outputs = std::move(outputs);
  drop_dead_code();
  for (size_t id = 0; id < model_.tensors.size(); ++id) model_.tensors[id].name += fmt::format(":{}", id);
  for (size_t i = 0; i < model_.inputs.size(); ++i) model_.tensors[model_.inputs[i]].name = fmt::format("input_{}", i);
  for (size_t i = 0; i < model_.outputs.size(); ++i)
    model_.tensors[model_.outputs[i]].name = fmt::format("output_{}", i);
  return {std::move(model_), std::move(provenance_)};
}

}  // namespace taper::backends::neutron
