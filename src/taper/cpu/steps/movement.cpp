// The operators that only move elements. Most of them move nothing, and give another view of their input.
#include <algorithm>
#include <cstring>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

template <class Index>
void look_up_rows(Planner& planner, const View& table, const View& indices, const View& result) {
  const auto element = static_cast<int64_t>(size_of(table.dtype));
  const Split tasks = split_work(indices.shape.numel(), table.shape[1]);
  planner.add_step("embedding", 0, [=](Frame& frame) {
    const Index* rows = frame.at<Index>(indices.start);
    const Index* end = rows + tasks.count;
    const Index* bad = std::find_if(rows, end, [&](Index row) { return row < 0 || row >= table.shape[0]; });
    if (bad != end) {
      frame.status = fail(Code::invalid_argument, "index ", *bad, " is out of range for an embedding of ",
                          table.shape[0], " rows");
      return;
    }
    const int64_t row_bytes = table.shape[1] * element;
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t i = tasks[task].begin; i < tasks[task].end; ++i) {
        const std::byte* row = frame.at<std::byte>(table.start) + rows[i] * table.strides[0] * element;
        std::memcpy(frame.at<std::byte>(result.start) + i * row_bytes, row, row_bytes);
      }
    });
  });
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

View lower(const Embedding& /*op*/, const Job& job) {
  Planner& planner = job.planner;
  const View indices = dense(planner, job.inputs[1]);
  // Of a quantized table, only the rows that are looked up are dequantized.
  Encoded rows = job.inputs[0];
  for (View* part : {static_cast<View*>(&rows), &rows.scales, &rows.zero_points}) {
    if (!*part) continue;
    const View table = with_dense_rows(planner, *part);
    *part = planner.allocate({indices.shape.numel(), table.shape[1]}, row_major(2), table.dtype);
    (indices.dtype == DType::i32 ? look_up_rows<int32_t> : look_up_rows<int64_t>)(planner, table, indices, *part);
  }
  return reshaped(planner, decoded(planner, rows), job.shape);
}

}  // namespace taper::cpu
