#include "taper/emit/size_instructions.h"

namespace taper::emit {

Slot SizeInstructions::compute(std::string_view op, Slots operands, draft::Value like) {
  const Slot result = builder_.add(std::move(like));
  operands.push_back(result);
  builder_.call(op, std::move(operands));
  return result;
}

Slot SizeInstructions::size(Slot tensor, size_t axis) {
  return compute("aten::sym_size.int", {tensor, builder_.integer(static_cast<int64_t>(axis))});
}

Slot SizeInstructions::item(Slot tensor, DType dtype) {
  const draft::Value like = is_float(dtype)     ? draft::Value(0.0)
                            : is_integer(dtype) ? draft::Value(int64_t{0})
                                                : draft::Value(false);
  return compute("aten::_local_scalar_dense", {tensor}, like);
}

void SizeInstructions::define_from_shape(Slot tensor, const ir::Type& type) {
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    const ir::SymbolPtr symbol = type.shape[axis].as_symbol();
    if (symbol && !knows(*symbol)) define(*symbol, size(tensor, axis));
  }
}

void SizeInstructions::define_from_item(Slot tensor, const ir::Dim& symbol) {
  if (!knows(*symbol.as_symbol())) define(*symbol.as_symbol(), item(tensor, DType::i64));
}

SizeLowering::Step SizeInstructions::scaled(Step a, double scale) {
  const Slot product = compute("executorch_prim::mul.Scalar", {a, builder_.add(scale)}, 0.0);
  return compute("executorch_prim::trunc.Scalar", {product});
}

SizeLowering::Step SizeInstructions::combine(Operation operation, Step a, Step b) {
  switch (operation) {
    case Operation::add: return compute("executorch_prim::add.Scalar", {a, b});
    case Operation::multiply: return compute("executorch_prim::mul.Scalar", {a, b});
    case Operation::floor_divide: return compute("executorch_prim::floordiv.Scalar", {a, b});
    case Operation::minimum: return compute("executorch_prim::sym_min.Scalar", {a, b});
    default: return compute("executorch_prim::sym_max.Scalar", {a, b});
  }
}

}  // namespace taper::emit
