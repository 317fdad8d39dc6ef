#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "taper/emit/memory_plan.h"
#include "taper/formats/pte/writer/program_draft.h"
#include "taper/ir/value.h"

namespace taper::emit {

namespace draft = pte::draft;
using draft::Slot;
using draft::Slots;

/// Collects a method's values and instructions. It sees which instructions use which tensors, so at the end it can
/// plan their memory.
class PlanBuilder {
 public:
  /// A file for the stock runtime has no unbounded tensors.
  explicit PlanBuilder(bool stock_runtime) : stock_runtime_(stock_runtime) {}

  bool for_stock_runtime() const { return stock_runtime_; }
  const Slots& inputs() const { return plan_.inputs; }

  /// A slot of its own, which an instruction may write.
  Slot add(draft::Value value);
  // These are shared, so nothing may write them.
  Slot none();
  Slot integer(int64_t value);
  Slot boolean(bool value);
  Slot integer_list(const Slots& items);

  /// A tensor with memory of its own, from its first use to its last.
  Slot temporary(const ir::Type& type);
  /// A tensor that the runtime fills before the first instruction. If `borrowed`, it stays in the caller's memory.
  Slot input(const ir::Type& type, bool borrowed);
  Slot constant(const ir::Type& type, const SharedBytes& elements);
  /// Without `initial` it starts as zeros.
  Slot state(const ir::Type& type, std::string name, uint64_t offset, std::optional<SharedBytes> initial);
  /// The elements of `source` under a static shape, if that needs no instruction.
  std::optional<Slot> static_view(Slot source, const ir::Type& type);
  /// A tensor that a view instruction will point at the elements of `source`.
  Slot view_of(Slot source, const ir::Type& type);

  /// The same for two tensors just when they have the same elements.
  size_t memory_of(Slot tensor) const { return *memory_of_[tensor]; }
  /// Whether the file gives the tensor a place in planned memory.
  bool is_planned(Slot tensor) const;
  /// Keeps the tensor's elements after the last instruction.
  void keep(Slot tensor);

  /// Returns the instruction's index.
  size_t append(draft::Instruction instruction);
  size_t call(std::string_view op, Slots args) { return append(draft::KernelCall{std::string(op), std::move(args)}); }
  size_t next_index() const { return plan_.instructions.size(); }
  /// Makes an earlier jump lead to the next instruction.
  void land(size_t jump);
  /// Says that an instruction computes the results of the node with this id.
  void credit(size_t instruction, uint32_t node) { plan_.instruction_nodes[instruction] = node; }

  /// What was made before a loop and is used inside it lasts to its end.
  void begin_loop();
  void end_loop();

  /// Plans the memory. `state_bytes` is the size of all methods' state.
  draft::Plan finish(uint64_t state_bytes) &&;

 private:
  struct Memory {
    enum class Kind : uint8_t { arena, growing, state, outside };
    Kind kind = Kind::outside;
    /// Step 0 is before the first instruction, and instruction i is step i + 1.
    Lifetime lifetime{.first = SIZE_MAX};
    /// The tensor that it was made for.
    Slot owner = 0;
  };

  struct Loop {
    size_t first_step;
    std::vector<size_t> older_memories;
  };

  /// The tensor's entry in the file, so far without a place.
  draft::Tensor describe(const ir::Type& type) const;
  Slot add_owner(draft::Tensor tensor, Memory::Kind kind);
  Slot add_sharer(draft::Tensor tensor, size_t memory);
  draft::Tensor& tensor(Slot slot) { return std::get<draft::Tensor>(plan_.values[slot]); }
  void use(Slot slot, size_t step);
  void place_in_arena();
  void insert_frees();

  bool stock_runtime_;
  draft::Plan plan_;
  std::vector<Memory> memories_;
  /// By slot. Nothing for a value that is not a tensor.
  std::vector<std::optional<size_t>> memory_of_;
  std::vector<Loop> loops_;
  std::optional<Slot> none_;
  std::optional<Slot> booleans_[2];
  std::unordered_map<int64_t, Slot> integers_;
  std::map<Slots, Slot> integer_lists_;
};

}  // namespace taper::emit
