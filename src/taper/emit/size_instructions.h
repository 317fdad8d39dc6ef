#pragma once

#include "taper/emit/plan_builder.h"
#include "taper/emit/size_lowering.h"

namespace taper::emit {

/// Computes sizes at run time. `lower` gives the slot of an Int.
class SizeInstructions final : public SizeLowering {
 public:
  SizeInstructions(PlanBuilder& builder, const ir::Types& inputs) : SizeLowering(inputs), builder_(builder) {}

  /// Reads the symbols that `type` is the first to mention from the tensor that has just been computed.
  void define_from_shape(Slot tensor, const ir::Type& type);
  /// Unless a shape has defined it, the symbol is the one element of the tensor.
  void define_from_item(Slot tensor, const ir::Dim& symbol);
  /// The one element of a tensor, as a number.
  Slot item(Slot tensor, DType dtype);

 private:
  Step constant(int64_t value) override { return builder_.integer(value); }
  Step input_size(size_t input, size_t axis) override { return size(builder_.inputs()[input], axis); }
  Step scaled(Step a, double scale) override;
  Step combine(Operation operation, Step a, Step b) override;

  Slot size(Slot tensor, size_t axis);
  /// Calls `op` with a new slot for its result, of the same kind as `like`.
  Slot compute(std::string_view op, Slots operands, draft::Value like = int64_t{0});

  PlanBuilder& builder_;
};

}  // namespace taper::emit
