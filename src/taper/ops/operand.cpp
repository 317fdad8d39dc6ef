#include "taper/ops/operand.h"

#include "taper/ops/core/factory.h"

namespace taper::ops {
namespace {

int category_of(DType dtype) { return is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

/// A weaker operand counts only where it is of a higher category, such as a float beside integers.
std::optional<DType> combine(std::optional<DType> strong, std::optional<DType> weak) {
  if (!strong || !weak) return strong ? strong : weak;
  return category_of(*weak) > category_of(*strong) ? weak : strong;
}

Value apply(const Op<Binary>& op, const Operand& a, const Operand& b, DType dtype) {
  // PyTorch keeps a number at float32 beside a half tensor, where 1e5 would otherwise be infinite.
  const DType inner = a.is_number() || b.is_number() ? compute_type(dtype) : dtype;
  const Value left = a.to(inner);
  return cast({op({left, b.to(inner)}), dtype});
}

}  // namespace

DType Operand::dtype() const {
  if (!argument_.values().empty()) return argument_.values().front().dtype();
  if (argument_.get<bool>() != nullptr) return DType::boolean;
  return argument_.get<Dim>() != nullptr ? DType::i64 : DType::f64;
}

std::optional<double> Operand::known() const {
  if (!argument_.values().empty() || !is_static(argument_.dims())) return std::nullopt;
  return argument_.as<double>();
}

Value Operand::to(DType dtype) const {
  return argument_.values().empty() ? scalar(argument_, dtype) : cast({argument_.values().front(), dtype});
}

void read(const Argument& from, Operand& to) {
  const bool fits =
      from.get<Value>() || from.get<RuntimeNumber>() || from.get<bool>() || from.get<Dim>() || from.get<double>();
  require(fits, "expected a tensor or a number, got {}", kind_of(from));
  to.argument_ = from;
}

DType result_type(std::span<const Operand> operands) {
  std::optional<DType> tensors, zero_dimensional, numbers;
  for (const Operand& operand : operands) {
    DType dtype = operand.dtype();
    if (operand.is_number() && is_float(dtype)) dtype = DType::f32;
    auto& group = operand.is_number() ? numbers : operand.to(dtype).rank() == 0 ? zero_dimensional : tensors;
    group = group ? promote_types(*group, dtype) : dtype;
  }
  const std::optional<DType> result = combine(tensors, combine(zero_dimensional, numbers));
  require(result, "expected at least one operand");
  return *result;
}

DType result_type(const Operand& a, const Operand& b) {
  const Operand both[] = {a, b};
  return result_type(both);
}

DType float_type(DType dtype) { return is_float(dtype) ? dtype : DType::f32; }
DType compute_type(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }
Value to_float(Value x) { return cast({x, float_type(x.dtype())}); }
Value to_compute(Value x) { return cast({x, compute_type(x.dtype())}); }

Value promoted(const Op<Binary>& op, const Operand& a, const Operand& b) { return apply(op, a, b, result_type(a, b)); }

Value promoted_to_float(const Op<Binary>& op, const Operand& a, const Operand& b) {
  return apply(op, a, b, float_type(result_type(a, b)));
}

Value compared(const Op<Binary>& op, const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  return op({a.to(dtype), b.to(dtype)});
}

Value choose(Value condition, const Operand& if_true, const Operand& if_false) {
  const DType dtype = result_type(if_true, if_false);
  return where({cast({condition, DType::boolean}), if_true.to(dtype), if_false.to(dtype)});
}

Value operator-(Value x) { return neg({x}); }

Value equal(const Operand& a, const Operand& b) { return compared(eq, a, b); }
Value unequal(const Operand& a, const Operand& b) { return compared(ne, a, b); }
Value operator<(Value a, const Operand& b) { return compared(lt, a, b); }
Value operator<=(Value a, const Operand& b) { return compared(le, a, b); }
Value operator>(Value a, const Operand& b) { return compared(gt, a, b); }
Value operator>=(Value a, const Operand& b) { return compared(ge, a, b); }
Value operator&(Value a, Value b) { return promoted(bitwise_and, a, b); }
Value operator|(Value a, Value b) { return promoted(bitwise_or, a, b); }
Value operator~(Value x) { return bitwise_not({x}); }
Value is_nan(Value x) { return ne({x, x}); }

}  // namespace taper::ops
