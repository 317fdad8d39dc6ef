// Chains of elementwise nodes: behind another operator, as an Epilogue, or by themselves.
#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/epilogue.h"

namespace taper::cpu {
namespace {

/// The result takes the layout of the first input that has all its elements.
Order order_for(const Job& job) {
  for (const View& input : job.inputs) {
    if (input.shape == job.shape && !input.is_broadcast()) return input.order();
  }
  return row_major(job.shape.rank());
}

/// `input` under the result's shape, with a stride of 0 or 1 along the result's innermost axis.
View aligned_with(Planner& planner, const View& result, const View& input, bool may_broadcast) {
  const View view = input.broadcast_to(result.shape);
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result.shape[axis] == 1 || result.strides[axis] != 1) continue;
    if (view.strides[axis] != 1 && (view.strides[axis] != 0 || !may_broadcast))
      return in_order(planner, view, result.order());
  }
  return view;
}

View lower_chain(const Fused& head, const Job& job) {
  Planner& planner = job.planner;
  const View result = planner.allocate(job.shape, order_for(job));
  std::vector<View> views{result, aligned_with(planner, result, job.inputs[0], static_cast<bool>(head.other))};
  std::vector<Pointwise> functions;
  const auto add = [&](const Fused& fused) {
    functions.push_back(fused.function);
    views.push_back(fused.other ? aligned_with(planner, result, fused.other, true) : result);
  };
  add(head);
  for (const Fused& fused : job.tail) add(fused);
  merge_axes(views);

  std::vector<Ref> starts;
  for (const View& view : views) starts.push_back(view.start);
  const Blocks blocks(views);
  const Split tasks = split_work(blocks.count(), blocks.elements_each() * std::ssize(functions));
  planner.add_step("elementwise", 0, [=](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t block = tasks[task].begin; block < tasks[task].end; ++block) {
        Blocks::Offsets offsets;
        const Extent extent = blocks.locate(block, offsets);
        const auto operand = [&](size_t i) {
          return Operand{frame.at(starts[i]) + offsets[i], blocks.row_stride(i), blocks.column_stride(i)};
        };
        const Target output{frame.at(starts[0]) + offsets[0], blocks.row_stride(0)};
        for (size_t i = 0; i < functions.size(); ++i) {
          functions[i].apply(frame.kernels, extent, operand(i == 0 ? 1 : 0), operand(2 + i), output);
        }
      }
    });
  });
  return result;
}

}  // namespace

void Pointwise::apply(const Kernels& kernels, Extent extent, Operand value, Operand other, Target output) const {
  if (const auto* unary = std::get_if<Unary>(&op)) {
    return kernels.unary(unary->kind, unary->a, unary->b, extent, {value.data, value.row_stride}, output);
  }
  kernels.binary(std::get<Binary>(op).kind, extent, other_first ? other : value, other_first ? value : other, output);
}

View lower(const Unary& op, const Job& job) { return lower_chain({{op}}, job); }

View lower(const Binary& op, const Job& job) { return lower_chain({{op}, job.inputs[1]}, job); }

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

}  // namespace taper::cpu
