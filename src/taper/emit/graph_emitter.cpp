#include "taper/emit/graph_emitter.h"

#include <algorithm>
#include <unordered_set>

#include "taper/emit/in_place.h"
#include "taper/formats/pte/framing.h"
#include "taper/ops/core/control.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::emit {
namespace {

void extend(Slots& slots, const Slots& more) { slots.insert(slots.end(), more.begin(), more.end()); }

}  // namespace

Slots GraphEmitter::emit(const ir::Graph& graph, const Slots& inputs, const ir::Values& writable) {
  const size_t scope = sizes_.begin_scope();
  const std::unordered_set<const ir::Node*> in_place = find_in_place_updates(graph, writable);
  for (size_t i = 0; i < inputs.size(); ++i) slots_[graph.inputs()[i]] = inputs[i];
  for (const ir::Node& node : graph) {
    try {
      const Slots results = emit_node(node, in_place.contains(&node));
      for (size_t i = 0; i < results.size(); ++i) {
        slots_[node.results()[i]] = results[i];
        sizes_.define_from_shape(results[i], node.results()[i].type());
      }
      if (node.op().traits().defines_size)
        sizes_.define_from_item(results.front(), node.arguments().back().as<ir::Dim>());
    } catch (const Error& error) {
      refuse("{}: {}", node, error.what());
    }
  }
  sizes_.end_scope(scope);
  return slots_of(graph.outputs());
}

Slots GraphEmitter::emit_node(const ir::Node& node, bool in_place) {
  if (node.is(ops::view)) return emit_view(node);
  if (node.is(ops::call_partition)) return emit_partition(node);
  if (node.is(ops::cond)) return emit_cond(node);
  if (node.is(ops::while_loop)) return emit_loop(node);
  if (node.is(ops::check_that)) return emit_check(node);
  if (node.is(ops::read_size)) return slots_of(node.inputs());
  return emit_kernel(node, in_place);
}

Slot GraphEmitter::slot_of(ir::Value value) {
  const auto found = slots_.find(value);
  if (found != slots_.end()) return found->second;
  require(value.constant(), "a value is used before it is computed");
  return slots_[value] = builder_.constant(value.type(), weights_.share(*value.constant()));
}

Slots GraphEmitter::slots_of(const ir::Values& values) {
  Slots slots;
  for (const ir::Value value : values) slots.push_back(value ? slot_of(value) : -1);
  return slots;
}

Slots GraphEmitter::temporaries(const ir::Values& values) {
  Slots slots;
  for (const ir::Value value : values) slots.push_back(builder_.temporary(value.type()));
  return slots;
}

Slot GraphEmitter::size_list(std::span<const ir::Dim> dims) {
  Slots items;
  for (const ir::Dim& dim : dims) items.push_back(sizes_.lower(dim));
  return builder_.integer_list(items);
}

Slot GraphEmitter::argument(const ir::Argument& argument, bool may_hold_none) {
  if (const auto* value = argument.get<ir::Value>()) return *value ? slot_of(*value) : builder_.none();
  if (const auto* dim = argument.get<ir::Dim>()) return sizes_.lower(*dim);
  if (const auto* dims = argument.get<ir::Dims>()) return size_list(*dims);
  if (const auto* flag = argument.get<bool>()) return builder_.boolean(*flag);
  if (const auto* real = argument.get<double>()) return builder_.add(*real);
  if (const auto* reals = argument.get<ir::Reals>()) return builder_.add(draft::DoubleList{*reals});
  if (const auto* text = argument.get<std::string>()) return builder_.add(*text);
  if (const auto* dtype = argument.get<DType>()) return builder_.integer(static_cast<int64_t>(*dtype));
  if (const auto* number = argument.get<ir::RuntimeNumber>()) {
    return sizes_.item(slot_of(number->value), number->value.dtype());
  }
  if (const auto* values = argument.get<ir::Values>()) {
    Slots items = slots_of(*values);
    if (may_hold_none) return builder_.add(draft::OptionalTensorList{std::move(items)});
    return builder_.add(draft::TensorList{std::move(items)});
  }
  require(argument.is_none(), "a kernel cannot take {}", kind_of(argument));
  return builder_.none();
}

Slots GraphEmitter::emit_kernel(const ir::Node& node, bool in_place) {
  const ir::Operator& op = node.op();
  require(!op.kernel().empty(), "{} has no kernel", op.name());
  // The stock runtime wants the kind of list that the schema names, whether or not an item is None.
  const bool optional_lists = node.is(ops::index) || node.is(ops::index_put);
  Slots args;
  for (const ir::Argument& each : op.kernel_arguments(node.arguments())) args.push_back(argument(each, optional_lists));

  Slots results = in_place ? Slots{args.front()} : temporaries(node.results());
  extend(args, results);
  args.push_back(results.size() == 1 ? results.front() : builder_.add(draft::TensorList{results}));
  builder_.credit(builder_.call(op.kernel(), std::move(args)), node.id());
  return results;
}

Slots GraphEmitter::emit_view(const ir::Node& node) {
  const ir::Type& type = node.result().type();
  const Slot source = slot_of(node.inputs().front());
  if (const std::optional<Slot> alias = builder_.static_view(source, type)) return {*alias};
  const Slot sizes = size_list(type.shape);
  const Slot view = builder_.view_of(source, type);
  builder_.credit(builder_.call(pte::view_operator, {source, sizes, view}), node.id());
  return {view};
}

Slots GraphEmitter::emit_partition(const ir::Node& node) {
  const ops::CallPartition call = *node.as(ops::call_partition);
  require(call.index >= 0 && call.index < std::ssize(delegates_), "partition {} was not compiled", call.index);
  Slots args = slots_of(call.inputs);
  for (const ir::Dim& size : delegates_[call.index].size_arguments) args.push_back(sizes_.lower(size));
  if (const int64_t bytes = delegates_[call.index].workspace_bytes; bytes > 0)
    args.push_back(builder_.temporary({DType::u8, {bytes}}));
  Slots results = temporaries(node.results());
  extend(args, results);
  builder_.credit(builder_.append(draft::DelegateCall{static_cast<int32_t>(call.index), std::move(args)}), node.id());
  return results;
}

Slots GraphEmitter::emit_cond(const ir::Node& node) {
  const ops::Cond cond = *node.as(ops::cond);
  const Slots operands = slots_of(cond.operands);
  const ir::Types types = ir::types_of(node.results());
  Slots results = temporaries(node.results());

  const size_t to_false_branch = builder_.append(draft::JumpUnless{slot_of(cond.predicate)});
  assign(results, emit(*cond.if_true, operands), types);
  const size_t to_end = builder_.append(draft::JumpUnless{builder_.boolean(false)});
  builder_.land(to_false_branch);
  assign(results, emit(*cond.if_false, operands), types);
  builder_.land(to_end);
  return results;
}

Slots GraphEmitter::emit_loop(const ir::Node& node) {
  const ops::WhileLoop loop = *node.as(ops::while_loop);
  const ir::Types types = ir::types_of(node.results());
  Slots carried = temporaries(node.results());
  assign(carried, slots_of(loop.carried), types);
  Slots arguments = carried;
  extend(arguments, slots_of(loop.extra));
  const ir::Values writable(loop.body->inputs().begin(), loop.body->inputs().begin() + std::ssize(carried));

  builder_.begin_loop();
  const auto top = static_cast<int32_t>(builder_.next_index());
  const size_t to_end = builder_.append(draft::JumpUnless{emit(*loop.condition, arguments).front()});
  assign(carried, emit(*loop.body, arguments, writable), types);
  builder_.append(draft::JumpUnless{builder_.boolean(false), top});
  builder_.end_loop();
  builder_.land(to_end);
  return carried;
}

Slots GraphEmitter::emit_check(const ir::Node& node) {
  if (builder_.for_stock_runtime()) return {};
  const ops::Check check = *node.as(ops::check_that);
  const Slot holds = slot_of(check.holds);
  builder_.credit(builder_.call("taper::check", {holds, builder_.add(check.message)}), node.id());
  return {};
}

void GraphEmitter::copy(Slot source, Slot target) {
  builder_.call("aten::clone.out", {source, builder_.none(), target, target});
}

Slot GraphEmitter::copy_of(Slot source, const ir::Type& type) {
  const Slot target = builder_.temporary(type);
  copy(source, target);
  return target;
}

void GraphEmitter::assign(const Slots& targets, Slots sources, const ir::Types& types, std::span<Slot> bystanders,
                          const ir::Types& bystander_types) {
  std::vector<size_t> changed;
  std::unordered_set<size_t> overwritten;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (builder_.memory_of(sources[i]) == builder_.memory_of(targets[i])) continue;
    changed.push_back(i);
    overwritten.insert(builder_.memory_of(targets[i]));
  }
  const auto rescue = [&](Slot& slot, const ir::Type& type) {
    if (overwritten.contains(builder_.memory_of(slot))) slot = copy_of(slot, type);
  };
  for (size_t i = 0; i < bystanders.size(); ++i) rescue(bystanders[i], bystander_types[i]);
  for (const size_t i : changed) rescue(sources[i], types[i]);
  for (const size_t i : changed) copy(sources[i], targets[i]);
}

}  // namespace taper::emit
