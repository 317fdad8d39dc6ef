#include "taper/emit/plan_builder.h"

#include <algorithm>

#include "taper/formats/pte/framing.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::emit {
namespace {

/// A bound beyond this is more likely a formality than a size that calls will reach, so where the runtime can grow the
/// tensor, it is not planned.
constexpr size_t largest_planned_bound = size_t{64} << 20;

/// XNNPACK's kernels read a little past the end of a tensor.
constexpr uint64_t stock_padding = 64;

/// Nothing if a size has no bound that a file can hold.
std::optional<Shape> largest_shape(const ir::Type& type) {
  Shape shape;
  for (const ir::Dim& dim : type.shape) {
    if (dim.range().max > INT32_MAX) return std::nullopt;
    shape.push_back(std::max<int64_t>(dim.range().max, 0));
  }
  return shape.checked_bytes(size_of(type.dtype)) ? std::optional(shape) : std::nullopt;
}

Shape likely_shape(const ir::Type& type) {
  Shape shape;
  for (const ir::Dim& dim : type.shape) {
    shape.push_back(ir::example_value(dim).value_or(std::max<int64_t>(dim.range().min, 1)));
  }
  return shape;
}

size_t bytes_of(DType dtype, const Shape& shape) { return static_cast<size_t>(shape.numel()) * size_of(dtype); }

Slots operands_of(const draft::Instruction& instruction) {
  if (const auto* call = std::get_if<draft::KernelCall>(&instruction)) return call->args;
  if (const auto* call = std::get_if<draft::DelegateCall>(&instruction)) return call->args;
  return {std::get<draft::JumpUnless>(instruction).condition};
}

}  // namespace

Slot PlanBuilder::add(draft::Value value) {
  memory_of_.emplace_back();
  return plan_.add(std::move(value));
}

Slot PlanBuilder::none() {
  if (!none_) none_ = add(std::monostate());
  return *none_;
}

Slot PlanBuilder::boolean(bool value) {
  std::optional<Slot>& slot = booleans_[value ? 1 : 0];
  if (!slot) slot = add(value);
  return *slot;
}

Slot PlanBuilder::integer(int64_t value) {
  const auto [entry, is_new] = integers_.try_emplace(value);
  if (is_new) entry->second = add(value);
  return entry->second;
}

Slot PlanBuilder::integer_list(const Slots& items) {
  const auto [entry, is_new] = integer_lists_.try_emplace(items);
  if (is_new) entry->second = add(draft::IntList{items});
  return entry->second;
}

draft::Tensor PlanBuilder::describe(const ir::Type& type) const {
  require(type.shape.size() <= max_rank, "{} has more than {} dimensions", type, max_rank);
  const std::optional<Shape> largest = largest_shape(type);
  if (ir::is_static(type.shape)) {
    require(largest, "{} is too large for a .pte file, where no size may pass {}", type, INT32_MAX);
    return {type.dtype, *largest};
  }
  if (largest && (stock_runtime_ || bytes_of(type.dtype, *largest) <= largest_planned_bound)) {
    return {type.dtype, *largest, draft::Dynamism::bounded};
  }
  require(!stock_runtime_,
          "{} has no upper bound, and this target needs one; give the dimension a max when exporting, or use "
          "--max-dynamic-size",
          type);
  return {type.dtype, likely_shape(type), draft::Dynamism::unbounded};
}

Slot PlanBuilder::add_sharer(draft::Tensor tensor, size_t memory) {
  const Slot slot = add(std::move(tensor));
  memory_of_[slot] = memory;
  return slot;
}

Slot PlanBuilder::add_owner(draft::Tensor tensor, Memory::Kind kind) {
  Memory memory{.kind = kind};
  if (kind == Memory::Kind::arena) {
    memory.lifetime.bytes = bytes_of(tensor.dtype, tensor.shape);
    tensor.allocation = {pte::arena_memory_id};
  }
  memory.owner = add_sharer(std::move(tensor), memories_.size());
  memories_.push_back(memory);
  return memory.owner;
}

Slot PlanBuilder::temporary(const ir::Type& type) {
  draft::Tensor tensor = describe(type);
  const bool grows = tensor.dynamism == draft::Dynamism::unbounded;
  return add_owner(std::move(tensor), grows ? Memory::Kind::growing : Memory::Kind::arena);
}

Slot PlanBuilder::input(const ir::Type& type, bool borrowed) {
  const Slot slot = borrowed ? add_owner(describe(type), Memory::Kind::outside) : temporary(type);
  use(slot, 0);
  plan_.inputs.push_back(slot);
  return slot;
}

Slot PlanBuilder::constant(const ir::Type& type, const SharedBytes& elements) {
  draft::Tensor tensor = describe(type);
  tensor.elements = elements;
  return add_owner(std::move(tensor), Memory::Kind::outside);
}

Slot PlanBuilder::state(const ir::Type& type, std::string name, uint64_t offset, std::optional<SharedBytes> initial) {
  draft::Tensor tensor = describe(type);
  tensor.allocation = {pte::state_memory_id, offset};
  tensor.elements = std::move(initial);
  tensor.name = std::move(name);
  return add_owner(std::move(tensor), Memory::Kind::state);
}

std::optional<Slot> PlanBuilder::static_view(Slot source, const ir::Type& type) {
  const draft::Tensor& owner = tensor(memories_[memory_of(source)].owner);
  if (!ir::is_static(type.shape) || (!owner.allocation && !owner.elements)) return std::nullopt;
  draft::Tensor view = describe(type);
  view.allocation = owner.allocation;
  if (!owner.allocation) view.elements = owner.elements;
  return add_sharer(std::move(view), memory_of(source));
}

Slot PlanBuilder::view_of(Slot source, const ir::Type& type) { return add_sharer(describe(type), memory_of(source)); }

bool PlanBuilder::is_planned(Slot tensor) const {
  return std::get<draft::Tensor>(plan_.values[tensor]).allocation.has_value();
}

void PlanBuilder::keep(Slot tensor) { use(tensor, SIZE_MAX); }

void PlanBuilder::use(Slot slot, size_t step) {
  if (slot < 0) return;
  if (const auto* list = std::get_if<draft::TensorList>(&plan_.values[slot])) {
    for (const Slot item : list->items) use(item, step);
  } else if (const auto* optional_list = std::get_if<draft::OptionalTensorList>(&plan_.values[slot])) {
    for (const Slot item : optional_list->items) use(item, step);
  } else if (const std::optional<size_t> memory = memory_of_[slot]) {
    Lifetime& lifetime = memories_[*memory].lifetime;
    lifetime.first = std::min(lifetime.first, step);
    lifetime.last = std::max(lifetime.last, step);
    for (Loop& loop : loops_) {
      if (lifetime.first < loop.first_step) loop.older_memories.push_back(*memory);
    }
  }
}

size_t PlanBuilder::append(draft::Instruction instruction) {
  for (const Slot slot : operands_of(instruction)) use(slot, next_index() + 1);
  plan_.instructions.push_back(std::move(instruction));
  plan_.instruction_nodes.push_back(pte::no_node);
  return next_index() - 1;
}

void PlanBuilder::land(size_t jump) {
  std::get<draft::JumpUnless>(plan_.instructions[jump]).destination = static_cast<int32_t>(next_index());
}

void PlanBuilder::begin_loop() { loops_.push_back({.first_step = next_index() + 1}); }

void PlanBuilder::end_loop() {
  for (const size_t memory : loops_.back().older_memories) memories_[memory].lifetime.last = next_index();
  loops_.pop_back();
}

void PlanBuilder::place_in_arena() {
  std::vector<Lifetime> lifetimes;
  std::vector<size_t> place_of(memories_.size());
  for (size_t memory = 0; memory < memories_.size(); ++memory) {
    if (memories_[memory].kind != Memory::Kind::arena) continue;
    place_of[memory] = lifetimes.size();
    lifetimes.push_back(memories_[memory].lifetime);
  }
  const MemoryPlan arena = plan_memory(lifetimes);
  for (Slot slot = 0; slot < std::ssize(plan_.values); ++slot) {
    if (!memory_of_[slot] || memories_[memory_of(slot)].kind != Memory::Kind::arena || !is_planned(slot)) continue;
    tensor(slot).allocation->offset = arena.offsets[place_of[memory_of(slot)]];
  }
  plan_.memory_sizes.push_back(static_cast<int64_t>(arena.bytes + (stock_runtime_ ? stock_padding : 0)));
}

void PlanBuilder::insert_frees() {
  const size_t count = plan_.instructions.size();
  std::vector<Slots> freed_after(count + 1);
  for (const Memory& memory : memories_) {
    if (memory.kind == Memory::Kind::growing && memory.lifetime.last <= count) {
      freed_after[memory.lifetime.last].push_back(memory.owner);
    }
  }
  std::vector<draft::Instruction> instructions;
  std::vector<uint32_t> nodes;
  std::vector<int32_t> moved_to;
  for (size_t index = 0; index <= count; ++index) {
    // A jump lands on the frees before its target, since those are as right for a path that skipped the last use.
    moved_to.push_back(static_cast<int32_t>(instructions.size()));
    for (const Slot slot : freed_after[index]) instructions.emplace_back(draft::Free{slot});
    nodes.resize(instructions.size(), pte::no_node);
    if (index == count) break;
    instructions.push_back(std::move(plan_.instructions[index]));
    nodes.push_back(plan_.instruction_nodes[index]);
  }
  for (draft::Instruction& instruction : instructions) {
    if (auto* jump = std::get_if<draft::JumpUnless>(&instruction)) jump->destination = moved_to[jump->destination];
  }
  plan_.instructions = std::move(instructions);
  plan_.instruction_nodes = std::move(nodes);
}

draft::Plan PlanBuilder::finish(uint64_t state_bytes) && {
  place_in_arena();
  static_assert(pte::state_memory_id == pte::arena_memory_id + 1);
  const auto is_state = [](const Memory& memory) { return memory.kind == Memory::Kind::state; };
  if (std::any_of(memories_.begin(), memories_.end(), is_state)) {
    plan_.memory_sizes.push_back(static_cast<int64_t>(state_bytes + (stock_runtime_ ? stock_padding : 0)));
  }
  insert_frees();
  return std::move(plan_);
}

}  // namespace taper::emit
