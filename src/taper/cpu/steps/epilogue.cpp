#include "taper/cpu/steps/epilogue.h"

#include "taper/cpu/steps/copy.h"

namespace taper::cpu {

Operand Epilogue::Matrix::at(const Frame& frame, int64_t row, int64_t column) const {
  return {frame.at(start) + row * row_stride + column * column_stride, row_stride, column_stride};
}

Epilogue::Matrix Epilogue::as_operand(Planner& planner, const View& view) {
  const int last = view.rank() - 1;
  const std::optional<int64_t> row_stride = Indexer(view, 0, last).stride();
  const int64_t column_stride = view.has_dense_rows() ? 1 : view.strides[last];
  if (row_stride && column_stride <= 1) return {view.start, *row_stride, column_stride};
  return {dense(planner, view).start, view.shape[last], 1};
}

Epilogue::Epilogue(Planner& planner, std::span<const Fused> tail, const Shape& shape, const Order& order,
                   Addend addend) {
  for (const Fused& fused : tail) {
    const Matrix other = fused.other ? as_operand(planner, fused.other.broadcast_to(shape).permuted(order)) : Matrix();
    const auto* unary = std::get_if<Unary>(&fused.function.op);
    const auto* binary = std::get_if<Binary>(&fused.function.op);
    const bool in_registers = rest_.empty() && !clamp_.active;
    if (in_registers && unary != nullptr && unary->kind == UnaryKind::clamp) {
      clamp_ = {true, unary->a, unary->b};
    } else if (in_registers && binary != nullptr && binary->kind == BinaryKind::add && addend == Addend::supported &&
               !addend_.start && other.column_stride == 1) {
      addend_ = other;
    } else {
      rest_.push_back({fused.function, other});
    }
  }
}

Source Epilogue::addend(const Frame& frame, int64_t row, int64_t column) const {
  return {addend_.at(frame, row, column).data, addend_.row_stride};
}

void Epilogue::apply_rest(const Frame& frame, int64_t row, int64_t column, Extent extent, Target block) const {
  for (const Pass& pass : rest_) {
    pass.function.apply(frame.kernels, extent, {block.data, block.stride, 1}, pass.other.at(frame, row, column), block);
  }
}

void Epilogue::apply_all(const Frame& frame, int64_t row, int64_t column, Extent extent, Target block) const {
  if (clamp_.active)
    frame.kernels.unary(UnaryKind::clamp, clamp_.low, clamp_.high, extent, {block.data, block.stride}, block);
  apply_rest(frame, row, column, extent, block);
}

}  // namespace taper::cpu
