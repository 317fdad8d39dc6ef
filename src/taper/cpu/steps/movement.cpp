// The operators that only move elements. Most of them move nothing, and give another view of their input.
#include <algorithm>
#include <cstring>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// Picks along the middle axis of `table`, which has three axes and dense rows. The result is dense.
template <class Index>
View look_up_as(Planner& planner, const View& table, const View& indices) {
  const int64_t count = indices.shape.numel();
  const View result = planner.allocate({table.shape[0], count, table.shape[2]}, row_major(3), table.dtype);
  const auto element = static_cast<int64_t>(size_of(table.dtype));
  const Split tasks = split_work(table.shape[0] * count, table.shape[2]);
  planner.add_step("look up", 0, [=](Frame& frame) {
    const Index* rows = frame.at<Index>(indices.start);
    const Index* bad = std::find_if(rows, rows + count, [&](Index row) { return row < 0 || row >= table.shape[1]; });
    if (bad != rows + count) {
      frame.status =
          fail(Code::invalid_argument, "index ", *bad, " is out of range for an axis of size ", table.shape[1]);
      return;
    }
    const int64_t row_bytes = table.shape[2] * element;
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      const Range part = tasks[task];
      std::byte* target = frame.at<std::byte>(result.start) + part.begin * row_bytes;
      for (int64_t outer = part.begin / count; outer * count < part.end; ++outer) {
        const std::byte* source = frame.at<std::byte>(table.start) + outer * table.strides[0] * element;
        const int64_t end = std::min(count, part.end - outer * count);
        for (int64_t i = std::max<int64_t>(part.begin - outer * count, 0); i < end; ++i, target += row_bytes) {
          // A constant size spares single floats a call each.
          const std::byte* row = source + rows[i] * table.strides[1] * element;
          row_bytes == sizeof(float) ? std::memmove(target, row, sizeof(float)) : std::memmove(target, row, row_bytes);
        }
      }
    });
  });
  return result;
}

/// Along one axis of `x`. The result has the layout `order`, and `indices.numel()` elements along that axis.
View look_up(Planner& planner, const View& x, const Order& order, int64_t axis, const View& indices) {
  const View ordered = x.permuted(order);
  const auto place = static_cast<int>(inverse(order)[axis]);
  Shape shape = ordered.shape;
  const Shape three{shape.product(0, place), shape[place], shape.product(place + 1, shape.rank())};
  const View table = with_dense_rows(planner, reshaped(planner, ordered, three));
  const View rows = (indices.dtype == DType::i32 ? look_up_as<int32_t> : look_up_as<int64_t>)(planner, table,
                                                                                              dense(planner, indices));
  shape[place] = indices.shape.numel();
  return rows.reshaped(shape)->permuted(inverse(order));
}

}  // namespace

View lower(const Reshape& /*op*/, const Job& job) { return reshaped(job.planner, job.inputs[0], job.shape); }

View lower(const Permute& op, const Job& job) { return job.inputs[0].permuted(std::span(op.axes)); }

View lower(const Expand& /*op*/, const Job& job) { return job.inputs[0].broadcast_to(job.shape); }

View lower(const Slice& op, const Job& job) {
  const View& x = job.inputs[0];
  const int64_t start = job.signature(op.start);
  return x.sliced(op.axis, start < 0 ? start + x.shape[op.axis] : start, job.shape[op.axis], op.step);
}

View lower(const Concat& op, const Job& job) {
  const View& largest = *std::max_element(job.inputs.begin(), job.inputs.end(), [&](const View& a, const View& b) {
    return a.shape[op.axis] < b.shape[op.axis];
  });
  const View result = job.planner.allocate(job.shape, largest.order(), largest.dtype);
  int64_t position = 0;
  for (const View& input : job.inputs) {
    copy(job.planner, input, result.sliced(op.axis, position, input.shape[op.axis]));
    position += input.shape[op.axis];
  }
  return result;
}

View lower(const Pad& op, const Job& job) {
  Shape before;
  for (const Size& amount : op.before) before.push_back(job.signature(amount));
  const View result = job.planner.allocate(job.shape, job.inputs[0].order());
  copy(job.planner, job.inputs[0], fill_border(job.planner, result, before, job.inputs[0].shape, op.value));
  return result;
}

View lower(const IndexSelect& op, const Job& job) {
  return look_up(job.planner, job.inputs[0], job.inputs[0].order(), op.axis, job.inputs[1]);
}

View lower(const Embedding& /*op*/, const Job& job) {
  // Of a quantized table, only the rows that are looked up are dequantized.
  Encoded rows = job.inputs[0];
  for (View* part : {static_cast<View*>(&rows), &rows.scales, &rows.zero_points}) {
    if (*part) *part = look_up(job.planner, *part, row_major(2), 0, job.inputs[1]);
  }
  return reshaped(job.planner, decoded(job.planner, rows), job.shape);
}

}  // namespace taper::cpu
