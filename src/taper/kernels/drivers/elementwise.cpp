#include "taper/kernels/drivers/elementwise.h"

namespace taper::kernels {
namespace {

/// Operands of a lower priority count only if they are of a higher category: bool, integer, floating point.
std::optional<DType> combine(std::optional<DType> higher, std::optional<DType> lower) {
  if (!higher || !lower) return higher ? higher : lower;
  const bool raises = *higher == DType::boolean || (is_float(*lower) && !is_float(*higher));
  return raises ? lower : higher;
}

struct Source {
  Cursor cursor;
  DType via = DType::f32;
};

template <class T>
Status apply(void (*loop)(Lanes<T>&, int), bool divides, std::span<Source> sources, const View& out) {
  Lanes<T> lanes;
  Cursor target(out);
  for (int64_t left = out.numel(); left > 0; left -= chunk_size) {
    const auto count = static_cast<int>(least(left, chunk_size));
    for (size_t lane = 0; lane < sources.size(); ++lane) {
      sources[lane].cursor.read_via(sources[lane].via, {dtype_of<T>, lanes[lane]}, count);
    }
    for (int i = 0; divides && i < count; ++i) TAPER_EXPECT(lanes[1][i] != 0, "integer division by zero");
    loop(lanes, count);
    target.write({dtype_of<T>, lanes[0]}, count);
  }
  return {};
}

}  // namespace

DType result_type(std::initializer_list<Operand> operands) {
  std::optional<DType> dimensioned;
  std::optional<DType> zero_dimensional;
  std::optional<DType> numbers;
  for (const Operand& operand : operands) {
    auto& group = operand.is_number() ? numbers : operand.view().rank() == 0 ? zero_dimensional : dimensioned;
    const DType dtype = operand.is_number() && is_float(operand.dtype()) ? DType::f32 : operand.dtype();
    group = promote_types(group.value_or(dtype), dtype);
  }
  return *combine(dimensioned, combine(zero_dimensional, numbers));
}

Status map(const Formula& formula, DType dtype, std::initializer_list<Operand> operands, Output out) {
  TAPER_EXPECT(is_float(dtype) ? formula.real != nullptr : formula.integer != nullptr, "not defined for ", dtype);
  Shape shape;
  for (const Operand& operand : operands) {
    TAPER_ASSIGN(shape, broadcast_shapes(shape, operand.view().shape));
  }
  TAPER_ASSIGN(const View result, out.resize(shape));

  Source sources[max_operands];
  size_t count = 0;
  for (const Operand& operand : operands) {
    const View view = operand.view();
    const bool precise = formula.precise_numbers && is_half(dtype) && view.rank() == 0;
    sources[count++] = {Cursor(*view.broadcast(shape)), precise ? DType::f32 : dtype};
  }
  if (is_float(dtype)) return apply<double>(formula.real, false, {sources, count}, result);
  return apply<int64_t>(formula.integer, formula.divides, {sources, count}, result);
}

}  // namespace taper::kernels
