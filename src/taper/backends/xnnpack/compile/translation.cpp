#include "taper/backends/xnnpack/compile/translation.h"

#include <algorithm>

#include "taper/ops/core/movement.h"

namespace taper::backends::xnnpack {

Encoding encoding_of(DType dtype) {
  switch (dtype) {
    case DType::f32: return {Datatype::fp32};
    case DType::f16: return {Datatype::fp16};
    case DType::i8: return {Datatype::qint8};
    case DType::u8: return {Datatype::quint8};
    case DType::i32: return {Datatype::qint32};
    default: refuse("XNNPACK has no {} tensors", dtype);
  }
}

void Translation::translate(const ir::Node& node) {
  static const partition::RuleTable<Rule> rules(
      "XNNPACK has no such operator", {arithmetic_rules(), image_rules(), movement_rules(), quantization_rules()});
  const Rule& found = rules.rule_for(node);
  const ir::Value result = node.result();
  set_debug_id(node.id());
  result_shape_ = result.shape();
  Placed placed = found.translate(*this, node);
  if (is_float(result.dtype())) placed.id = converted(placed.id, encoding_of(result.dtype()));
  values_[result] = std::move(placed);
}

Graph Translation::finish(const ir::Values& outputs) && {
  std::vector<Id> ids;
  for (const ir::Value output : outputs) ids.push_back(arranged(stored(output), row_major(output.rank())).id);
  return std::move(*this).Builder::finish(ids);
}

Placed Translation::stored(ir::Value value) {
  const Encoding encoding = encoding_of(value.dtype());
  // The runtime frees a constant once a node has packed it, so no two nodes share one.
  if (const HostTensor* tensor = value.constant())
    return {constant(encoding, value.shape(), SharedBytes::of(*tensor)), row_major(value.rank())};
  const auto [entry, is_new] = values_.try_emplace(value);
  if (is_new) entry->second = {input(encoding, value.shape()), row_major(value.rank())};
  return entry->second;
}

Placed Translation::floats(ir::Value value) {
  require(value.dtype() == DType::f32 || value.dtype() == DType::f16, "XNNPACK computes on float32 and float16, not {}",
          value.dtype());
  const Placed x = stored(value);
  return {converted(x.id, {}), x.order};
}

Placed Translation::viewed(const Placed& x, const ir::Dims& shape) {
  return shape_of(x) == shape ? x : viewed_in(x, shape, order_as(x, shape));
}

Placed Translation::compute(Node node, const ir::Dims& shape, const Order& order) {
  return {add(std::move(node), permuted(shape, order)), order};
}

Placed Translation::map(Node node, const Placed& x) {
  node.inputs = {x.id};
  return compute(std::move(node), shape_of(x), x.order);
}

Placed Translation::combine(Op op, Placed a, Placed b) {
  const ir::Dims result = ops::broadcast_shapes(shape_of(a), shape_of(b));
  const int64_t rank = std::ssize(result);
  // The larger operand stays as it is. Of two equals, the one in an order that some operator chose does.
  const auto weight = [&](const Placed& x) {
    return std::tuple(x.rank(), ir::product(shape(x.id)).range().max, x.order != row_major(x.rank()));
  };
  const bool a_leads = weight(a) >= weight(b);
  Placed& other = a_leads ? b : a;
  Order order = (a_leads ? a : b).order;
  if (other.rank() > 0 && other.rank() < rank && order != row_major(rank)) {
    if (count_dynamic(shape(other.id)) <= 1) {
      other = viewed(other, ops::joined(ir::Dims(rank - other.rank(), 1), shape_of(other)));
    } else {
      order = row_major(rank);
    }
  }
  const auto operand = [&](const Placed& x) { return arranged(x, x.rank() == rank ? order : row_major(x.rank())).id; };
  return compute({op, {operand(a), operand(b)}}, result, order);
}

}  // namespace taper::backends::xnnpack
