#pragma once

#include <cstdint>
#include <span>

#include "taper/base/evalue.h"
#include "taper/runtime/load_context.h"

namespace taper::runtime {

/// A tensor of the program. Once the method is loaded, its elements always lie in memory that may be read.
struct ProgramTensor : Tensor {
  static constexpr size_t narrow_size = 176;

  /// Where the elements are.
  enum class Home : uint8_t {
    constant,  ///< In the file.
    planned,   ///< In an arena.
    own,       ///< In a block of its own, which the file left to the runtime.
    growing,   ///< In a block that is taken when the tensor is written and given back when it is freed.
    borrowed,  ///< In the caller's input.
    view,      ///< In another tensor.
  };

  const pte::wire::Tensor* stored = nullptr;
  /// The elements that a mutable buffer starts with, in the stored order.
  const std::byte* initial = nullptr;
  /// Kernels see row-major data whatever this is. Null if the file too says row-major.
  const uint8_t* dim_order = nullptr;
  Home home = Home::own;
  bool is_output = false;

  /// Every tensor in a method's slots is one of these.
  static ProgramTensor& in(const EValue& slot) { return static_cast<ProgramTensor&>(slot.tensor()); }

  pte::StoredType stored_type() const;
  bool is_static() const { return stored->dynamism() == pte::wire::Dynamism::Static; }
  /// Whether the file leaves open where the elements are.
  bool is_unplaced() const { return home == Home::own || home == Home::growing; }
  /// Shows the elements of `source`, which has this dtype and at least as many of them as `shape`.
  void show(const Tensor& source, const Shape& shape);
  /// Becomes an empty tensor with no memory.
  void clear();
};

/// A method's slots, and the tensors and memory behind them.
class Values {
 public:
  /// Checks and makes every value. Unplaced tensors have their stored shapes and no memory until `place_the_rest`.
  Status load(const pte::wire::Plan& plan, LoadContext& context);
  /// Call once the views and the borrowed inputs have been marked, and delegates have seen the stored shapes.
  Status place_the_rest(Memory& memory);

  Result<EValue*> slot(int64_t index);
  /// The slots with these indices.
  Result<std::span<EValue*>> slots(std::span<const int32_t> indices, LoadContext& context);

  /// Zeroes the memory that is this method's alone, and writes the initial values.
  void reset_tensors();
  /// Gives numbers their stored values. Loops count in them, and a failed call may have stopped half way.
  void reset_numbers();
  /// Empties the views, whose sources may be gone by the next call.
  void forget_views();

 private:
  Status load_arenas(LoadContext& context);
  Status load_tensor(const pte::wire::Tensor& stored, ProgramTensor& tensor, LoadContext& context);
  Result<std::byte*> planned_place(const pte::wire::Allocation& allocation, const pte::StoredType& type);
  Result<EValue> load_value(const pte::wire::Value& value, LoadContext& context);
  /// The list whose item i is `slot_at(i)`.
  template <class SlotAt>
  Result<std::span<EValue*>> list_of(size_t count, LoadContext& context, SlotAt slot_at);
  template <class Number, class Item>
  Result<std::span<EValue*>> literal_list(const flatbuffers::Vector<Item>* stored, LoadContext& context);
  Result<std::span<EValue*>> load_list(const pte::wire::Value& value, LoadContext& context);

  const pte::wire::Plan* plan_ = nullptr;
  /// The file's values, then a None for lists to refer to.
  std::span<EValue> slots_;
  std::span<ProgramTensor> tensors_;
  std::span<ProgramTensor*> views_;
  /// By memory id.
  std::span<Arena> arenas_;
  Arena* shared_state_ = nullptr;
  /// Room for the items of lists that are yet to be made.
  std::span<EValue*> spare_items_;
};

}  // namespace taper::runtime
