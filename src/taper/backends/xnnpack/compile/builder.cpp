#include "taper/backends/xnnpack/compile/builder.h"

#include <algorithm>

#include "taper/ops/core/movement.h"

namespace taper::backends::xnnpack {

int64_t count_dynamic(const ir::Dims& shape) {
  return std::count_if(shape.begin(), shape.end(), [](const ir::Dim& size) { return !size.is_static(); });
}

uint32_t bound_of(const ir::Dim& size) {
  std::vector<ir::SymbolPtr> symbols;
  size.collect_symbols(symbols);
  for (const ir::SymbolPtr& symbol : symbols)
    require(!symbol->depends_on_data(), "XNNPACK takes no size that depends on data, such as {}", size);
  require(size.range().max <= INT32_MAX, "XNNPACK needs a bound under 2^31 on the size {}", size);
  return size.range().max;
}

Id Builder::add_value(const Encoding& encoding, const ir::Dims& shape) {
  require(shape.size() <= max_axes, "XNNPACK takes tensors of up to {} axes, not {}", max_axes, shape.size());
  Value value{encoding};
  for (const ir::Dim& size : shape) {
    require(size.range().max > 0, "XNNPACK takes no empty tensor");
    value.dims.push_back(bound_of(size));
  }
  Facts facts{shape};  // Either argument may lie in the lists that grow.
  graph_.values.push_back(std::move(value));
  facts_.push_back(std::move(facts));
  return facts_.size() - 1;
}

Id Builder::input(const Encoding& encoding, const ir::Dims& shape) {
  return graph_.inputs.emplace_back(add_value(encoding, shape));
}

Id Builder::constant(const Encoding& encoding, const ir::Dims& shape, const SharedBytes& data) {
  const Id id = add_value(encoding, shape);
  graph_.values[id].data = data;
  return id;
}

Id Builder::filled(const ir::Dims& shape, double number) {
  const Id id = constant({}, shape, {});
  if (is_trial()) return id;
  HostTensor tensor = HostTensor::allocate(DType::f32, shape_of(graph_.values[id]));
  std::fill_n(tensor.mutable_data<float>(), tensor.numel(), static_cast<float>(number));
  graph_.values[id].data = SharedBytes::of(tensor);
  return id;
}

Id Builder::read_as(Id id, const Encoding& encoding) {
  if (const std::optional<SharedBytes> data = graph_.values[id].data) return constant(encoding, shape(id), *data);
  graph_.values[id].encoding = encoding;
  return id;
}

Id Builder::add(Node node, const ir::Dims& shape, const Encoding& encoding) {
  node.output = add_value(encoding, shape);
  node.debug_id = debug_id_;
  facts_.back().producer = graph_.nodes.size();
  return graph_.nodes.emplace_back(std::move(node)).output;
}

Id Builder::add(Node node, const ir::Dims& shape) {
  const Encoding encoding = graph_.values[node.inputs.front()].encoding;
  return add(std::move(node), shape, encoding);
}

Id Builder::add_once(Node node, const ir::Dims& shape) {
  const auto [entry, is_new] = known_results_.try_emplace({node.op, node.inputs.front(), node.list});
  return is_new ? entry->second = add(std::move(node), shape) : entry->second;
}

std::optional<Id> Builder::operand_of(Id id, Op op) const {
  const std::optional<size_t> producer = facts_[id].producer;
  if (!producer || graph_.nodes[*producer].op != op) return std::nullopt;
  return graph_.nodes[*producer].inputs.front();
}

std::optional<Id> Builder::encoded_form(Id id) const {
  return graph_.values[id].encoding.type == Datatype::fp32 ? operand_of(id, Op::convert) : std::nullopt;
}

Id Builder::converted(Id id, const Encoding& encoding) {
  if (graph_.values[id].encoding == encoding) return id;
  if (const auto source = encoded_form(id); source && graph_.values[*source].encoding == encoding) return *source;
  if (encoding.type != Datatype::fp32) return add({Op::convert, {id}}, shape(id), encoding);
  const auto [entry, is_new] = known_results_.try_emplace({Op::convert, id, {}});
  return is_new ? entry->second = add({Op::convert, {id}}, shape(id), encoding) : entry->second;
}

Id Builder::decoded_constant(Id id) {
  return constant({}, shape(id), is_trial() ? SharedBytes() : SharedBytes::of(decoded(graph_.values[id])));
}

Id Builder::transposed_constant(Id id, const ir::Ints& axes) {
  Value value = graph_.values[id];
  if (value.encoding.is_per_channel())
    value.encoding.axis = static_cast<int32_t>(ops::inverse_permutation(axes)[value.encoding.axis]);
  if (!is_trial()) {
    const Shape sizes = shape_of(value);
    const SharedBytes source = *value.data;
    value.data = SharedBytes::of(
        HostTensor::copy_of(StridedView{*dtype_of(value.encoding.type), permuted(sizes, axes),
                                        permuted(sizes.contiguous_strides(), axes), source.bytes.data()}));
    source.done_reading();
  }
  return constant(value.encoding, permuted(shape(id), axes), *value.data);
}

Id Builder::transposed(Id id, const ir::Ints& axes) {
  if (std::is_sorted(axes.begin(), axes.end())) return id;
  if (const auto source = encoded_form(id)) return converted(transposed(*source, axes), {});
  if (bits_of(graph_.values[id].encoding.type) == 4) return transposed(decoded_constant(id), axes);
  const ir::Dims result = permuted(shape(id), axes);
  const bool moves_nothing = partition::moves_no_element(shape(id), axes);
  const Value& value = graph_.values[id];
  if (moves_nothing && count_dynamic(result) <= 1 && !value.encoding.is_per_channel()) return reshaped(id, result);
  if (value.data) return transposed_constant(id, axes);
  return add_once({Op::transpose, {id}, Sizes(axes.begin(), axes.end())}, result);
}

Id Builder::reshaped(Id id, const ir::Dims& new_shape) {
  if (shape(id) == new_shape) return id;
  require(count_dynamic(new_shape) <= 1, "XNNPACK reshapes to at most one dynamic size, not to {}", new_shape);
  if (const auto source = encoded_form(id)) return converted(reshaped(*source, new_shape), {});
  if (const auto source = operand_of(id, Op::reshape)) return reshaped(*source, new_shape);
  if (const Value value = graph_.values[id]; value.data) {
    const size_t kept = value.encoding.is_per_channel() ? value.encoding.axis + 1 : 0;
    const bool keeps_scales = bits_of(value.encoding.type) != 4 && new_shape.size() >= kept &&
                              std::equal(new_shape.begin(), new_shape.begin() + kept, shape(id).begin());
    return keeps_scales ? constant(value.encoding, new_shape, *value.data) : reshaped(decoded_constant(id), new_shape);
  }
  Sizes sizes;
  for (const ir::Dim& size : new_shape) sizes.push_back(size.is_static() ? size.value() : 0);
  return add_once({Op::reshape, {id}, sizes}, new_shape);
}

Graph Builder::finish(const std::vector<Id>& outputs) && {
  for (const Id id : outputs) {
    // An output is a value of its own, which a node computes from something other than a constant's encoding.
    const std::optional<Id> source = encoded_form(id);
    const bool is_computed = facts_[id].producer && !(source && graph_.values[*source].data);
    const bool is_taken = std::find(graph_.outputs.begin(), graph_.outputs.end(), id) != graph_.outputs.end();
    graph_.outputs.push_back(is_computed && !is_taken ? id : add({Op::copy, {id}}, shape(id)));
  }
  return std::move(graph_);
}

}  // namespace taper::backends::xnnpack
