// Reductions, and the operators built on one: norms and softmax.
#include <algorithm>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// Adds a step that calls `body(frame, extent, input, output)` on blocks of the rows of `matrix`, and writes rows of
/// `result_columns` to `result`.
template <class Body>
void for_rows(Planner& planner, std::string_view kernel, const View& matrix, Ref result, int64_t result_columns,
              Body body) {
  const Split tasks = split_work(matrix.shape[0], matrix.shape[1]);
  planner.add_step(kernel, 0,
                   [=, start = matrix.start, stride = matrix.strides[0], columns = matrix.shape[1]](Frame& frame) {
                     frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
                       const Range rows = tasks[task];
                       body(frame, Extent{rows.size(), columns}, Source{frame.at(start) + rows.begin * stride, stride},
                            Target{frame.at(result) + rows.begin * result_columns, result_columns});
                     });
                   });
}

/// Reduces the middle of three axes.
void reduce_columns(Planner& planner, Reduction kind, const View& x, Ref result) {
  constexpr int64_t unit = 32;
  const int64_t columns = x.shape[2];
  const int64_t units = divide_up(columns, unit);
  // Wide blocks read memory in order, so there are only as many as the threads need.
  const Split blocks{units,
                     std::min(split_work(units, unit * x.shape[1]).parts, divide_up(planner.threads(), x.shape[0]))};
  const Split tasks = split_work(x.shape[0] * blocks.parts, blocks.largest() * unit * x.shape[1]);
  planner.add_step("reduce", 0, [=](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t i = tasks[task].begin; i < tasks[task].end; ++i) {
        const int64_t outer = i / blocks.parts;
        const Range block = blocks[i % blocks.parts];
        const int64_t first = block.begin * unit;
        frame.kernels.reduce_columns(kind, {x.shape[1], std::min(block.end * unit, columns) - first},
                                     {frame.at(x.start) + outer * x.strides[0] + first, x.strides[1]},
                                     frame.at(result) + outer * columns + first);
      }
    });
  });
}

}  // namespace

View lower(const Reduce& op, const Job& job) {
  Planner& planner = job.planner;
  const View& x = job.inputs[0];
  const auto is_reduced = [&](int64_t axis) {
    return std::find(op.axes.begin(), op.axes.end(), axis) != op.axes.end();
  };

  // In memory order, the kept axes outside the innermost reduced one come first, then the reduced, then the other kept.
  const Order memory = x.order();
  int split = memory.rank();
  while (split > 0 && (!is_reduced(memory[split - 1]) || x.shape[memory[split - 1]] == 1)) --split;
  Order order;
  Shape sizes{1, 1, 1};
  for (int part = 0; part < 3; ++part) {
    for (int i = 0; i < memory.rank(); ++i) {
      if (part != (is_reduced(memory[i]) ? 1 : i < split ? 0 : 2)) continue;
      order.push_back(memory[i]);
      sizes[part] *= x.shape[memory[i]];
    }
  }

  Shape kept = x.shape;
  for (int64_t axis : op.axes) kept[axis] = 1;
  const View result = planner.allocate(kept, order);
  if (sizes[2] > 1) {
    reduce_columns(planner, op.kind, with_dense_rows(planner, reshaped(planner, x.permuted(order), sizes)),
                   result.start);
  } else {
    const View matrix = with_dense_rows(planner, reshaped(planner, x.permuted(order), {sizes[0], sizes[1]}));
    for_rows(planner, "reduce", matrix, result.start, 1,
             [op](const Frame& frame, Extent extent, Source input, Target output) {
               frame.kernels.reduce_rows(op.kind, extent, input, output.data);
             });
  }
  return *result.reshaped(job.shape);
}

View lower(const Norm& op, const Job& job) {
  Planner& planner = job.planner;
  const int64_t columns = job.shape.product(job.shape.rank() - op.axes, job.shape.rank());
  Order order = job.inputs[0].order();
  for (int64_t axis = job.shape.rank() - op.axes; axis < job.shape.rank(); ++axis) order = with_innermost(order, axis);
  const View matrix = as_matrix(planner, job.inputs[0].permuted(order), columns);
  const Ref weight = dense(planner, job.optional_input(1)).start;
  const Ref bias = dense(planner, job.optional_input(2)).start;
  const View result = planner.allocate(job.shape, order);
  for_rows(
      planner, op.centered ? "layer norm" : "rms norm", matrix, result.start, columns,
      [=](const Frame& frame, Extent extent, Source input, Target output) {
        frame.kernels.normalize({extent, input, output, op.centered, op.epsilon, frame.at(weight), frame.at(bias)});
      });
  return result;
}

View lower(const Softmax& op, const Job& job) {
  const Order order = with_innermost(job.inputs[0].order(), op.axis);
  const int64_t columns = job.shape[op.axis];
  const View matrix = as_matrix(job.planner, job.inputs[0].permuted(order), columns);
  const View result = job.planner.allocate(job.shape, order);
  for_rows(job.planner, "softmax", matrix, result.start, columns,
           [op](const Frame& frame, Extent extent, Source input, Target output) {
             frame.kernels.softmax(op.logarithm, extent, input, output);
           });
  return result;
}

}  // namespace taper::cpu
