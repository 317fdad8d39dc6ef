#include "taper/session/plan_info.h"

#include <algorithm>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::session {
namespace {

namespace wire = pte::wire;
using pte::items;

template <class Table>
const Table& entry(const pte::Tables<Table>* tables, int64_t index, std::string_view what) {
  require(pte::has_index(tables, index), "the file is damaged: {} {} does not exist", what, index);
  return *tables->Get(index);
}

Port tensor_port(const wire::Tensor& tensor, const pte::Tables<wire::Extent>& extents) {
  const pte::StoredType type = check(pte::StoredType::read(tensor.dtype(), tensor.sizes(), tensor.dim_order()));
  Port port{.dtype = type.dtype, .shape = type.shape, .dynamic = tensor.dynamism() != wire::Dynamism::Static};
  if (static_cast<int>(extents.size()) != type.shape.rank()) {
    port.type = fmt::format("{}{}{}", type.dtype, type.shape, port.dynamic ? " at most" : "");
    return port;
  }
  std::vector<std::string_view> sizes;
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    sizes.push_back(pte::text_of(extents[axis]->text()));
    if (port.dynamic) port.shape[axis] = extents[axis]->example();
  }
  port.type = fmt::format("{}[{}]", type.dtype, join(sizes));
  return port;
}

Port port_of(const wire::Value& value, const pte::Tables<wire::Extent>& extents) {
  const auto other = [](DType dtype, const Shape& shape, std::string type) {
    return Port{.dtype = dtype, .shape = shape, .is_tensor = false, .type = std::move(type)};
  };
  switch (value.value_type()) {
    case wire::AnyValue::Tensor: return tensor_port(*value.value_as_Tensor(), extents);
    case wire::AnyValue::Int: return other(DType::i64, {}, "int");
    case wire::AnyValue::Bool: return other(DType::boolean, {}, "bool");
    case wire::AnyValue::Double: return other(DType::f64, {}, "float");
    case wire::AnyValue::Null: return other(DType::f32, {0}, "None");
    case wire::AnyValue::String: return other(DType::f32, {0}, "str");
    default: return other(DType::f32, {0}, "list");
  }
}

std::vector<Port> ports_of(const wire::Plan& plan, std::span<const int32_t> indices,
                           const pte::Tables<wire::Port>* declared, std::string_view default_name) {
  std::vector<Port> ports;
  for (size_t i = 0; i < indices.size(); ++i) {
    const wire::Port* named = i < items(declared).size() ? declared->Get(i) : nullptr;
    Port port = port_of(entry(plan.values(), indices[i], "value"), items(named ? named->extents() : nullptr));
    if (named != nullptr) port.name = pte::text_of(named->name());
    if (port.name.empty()) port.name = fmt::format("{}_{}", default_name, i);
    ports.push_back(std::move(port));
  }
  return ports;
}

/// How many values the source returns, if the file says.
std::optional<size_t> returned_count(const wire::Plan& plan, const wire::Signature* signature) {
  if (signature != nullptr) return items(signature->outputs()).size();
  const std::string_view tree = plan.containers() != nullptr ? pte::text_of(plan.containers()->outputs()) : "";
  constexpr std::string_view leaf = R"("type": null)";
  if (!tree.starts_with('[')) return std::nullopt;
  size_t count = 0;
  for (size_t at = tree.find(leaf); at != std::string_view::npos; at = tree.find(leaf, at + 1)) ++count;
  return count;
}

std::vector<size_t> updated_inputs(const wire::Plan& plan, const wire::Signature* signature) {
  const std::span<const int32_t> inputs = pte::span_of(plan.inputs());
  const std::span<const int32_t> outputs = pte::span_of(plan.outputs());
  const size_t returned = returned_count(plan, signature).value_or(outputs.size());
  std::vector<size_t> updated;
  while (updated.size() + returned < outputs.size()) {
    const auto input = std::find(inputs.begin(), inputs.end(), outputs[updated.size()]);
    if (input == inputs.end()) break;
    updated.push_back(input - inputs.begin());
  }
  return updated;
}

InstructionInfo instruction_info(const wire::Plan& plan, const wire::Instruction& instruction) {
  if (const auto* call = instruction.call_as_KernelCall()) {
    return {std::string(pte::OperatorName(entry(plan.operators(), call->op(), "operator")).text())};
  }
  if (const auto* call = instruction.call_as_DelegateCall()) {
    return {std::string(pte::text_of(entry(plan.delegates(), call->delegate(), "delegate").id())), true};
  }
  if (instruction.call_as_MoveCall() != nullptr) return {"move"};
  if (instruction.call_as_JumpFalseCall() != nullptr) return {"jump"};
  return {instruction.call_as_FreeCall() != nullptr ? "free" : "unknown"};
}

}  // namespace

PlanInfo read_plan_info(const pte::ProgramFile& file, const wire::Plan& plan) {
  const wire::Signature* signature = file.signature(plan);
  PlanInfo info{.updated_inputs = updated_inputs(plan, signature)};
  MethodInfo& method = info.method;
  method.name = pte::text_of(plan.name());
  method.inputs = ports_of(plan, pte::span_of(plan.inputs()), signature ? signature->inputs() : nullptr, "input");
  method.outputs = ports_of(plan, pte::span_of(plan.outputs()).subspan(info.updated_inputs.size()),
                            signature ? signature->outputs() : nullptr, "output");
  const auto& nodes = items(signature ? signature->nodes() : nullptr);
  for (const wire::Instruction* instruction : *check(pte::instructions_of(plan))) {
    const size_t index = method.instructions.size();
    InstructionInfo& added = method.instructions.emplace_back(instruction_info(plan, *instruction));
    if (index < nodes.size() && nodes[index] != pte::no_node) added.node = nodes[index];
  }
  for (size_t id = 1; id < items(plan.memory_sizes()).size(); ++id) {
    method.arena_bytes += static_cast<size_t>(pte::item_at(plan.memory_sizes(), id));
  }
  return info;
}

}  // namespace taper::session
