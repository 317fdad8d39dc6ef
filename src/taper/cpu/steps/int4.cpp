// Linear layers whose weights have 4 bits. They stay that small in memory, since reading them is what decoding waits
// for.
#include <bit>
#include <cstring>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/integer.h"

namespace taper::cpu {
namespace {

/// The layout that Int4Args describes.
struct Int4Layout {
  int64_t lanes;
  int64_t columns;
  int64_t chunks;

  int64_t panels() const { return divide_up(columns, lanes); }
  int64_t panel_floats() const { return (chunks * int4_chunk_vectors + 1) * lanes; }
};

void pack_column(const Frame& frame, const Encoded& weights, const Int4Layout& layout, int64_t column, float* target) {
  const Dequantize& op = *weights.dequantize();
  const uint8_t* source = frame.at<uint8_t>(weights.start) + column * weights.strides[0];
  const float* scales = frame.at(weights.scales.start) + column * weights.scales.strides[0];
  const int64_t chunks_per_scale = layout.chunks / weights.scales.shape[1];
  double total = 0;
  for (int64_t chunk = 0; chunk < layout.chunks; ++chunk, target += layout.lanes) {
    int sum = 0;
    for (int vector = 0; vector < 4; ++vector, target += layout.lanes) {
      uint8_t bytes[4] = {};
      for (int k = 0; k < 8; k += 2, source += weights.strides[1]) {
        const auto [first, second] = unpack_int4(*source, op.packing);
        bytes[k % 4] |= (first + 8) << (k / 4 * 4);
        bytes[k % 4 + 1] |= (second + 8) << (k / 4 * 4);
        sum += first + second;
      }
      std::memcpy(target, bytes, sizeof bytes);
    }
    *target = scales[chunk / chunks_per_scale * weights.scales.strides[1]] * op.scale;
    total += static_cast<double>(*target) * sum;
  }
  *target = static_cast<float>(total);
}

Ref pack_int4(Planner& planner, const Encoded& weights, const Int4Layout& layout) {
  const auto pack = [=](const Frame& frame, float* target, const Planner::DoneWith& done_with) {
    frame.parallel(layout.panels(), [&](int64_t panel, Scratch /*scratch*/) {
      // The lanes past the last column repeat it.
      for (int64_t lane = 0; lane < layout.lanes; ++lane) {
        const int64_t column = std::min(panel * layout.lanes + lane, layout.columns - 1);
        pack_column(frame, weights, layout, column, target + panel * layout.panel_floats() + lane);
      }
    });
    if (!done_with) return;
    for (const View& view : {View(weights), weights.scales})
      done_with({frame.at<std::byte>(view.start), view.span_bytes()});
  };
  const Dequantize& op = *weights.dequantize();
  return planner.pack({weights, weights.scales},
                      {PackForm::int4, static_cast<int64_t>(op.packing), std::bit_cast<int32_t>(op.scale)},
                      layout.panels() * layout.panel_floats(), pack);
}

Ref sum_chunks(Planner& planner, const View& bytes) {
  const Split tasks = split_work(bytes.shape.numel() / int4_chunk, int4_chunk);
  const Ref sums = planner.allocate({tasks.count}).start;
  planner.add_step("sum chunks", 0, [tasks, sums, source = bytes.start](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t chunk = tasks[task].begin, end = tasks[task].end; chunk < end; ++chunk) {
        const int8_t* values = frame.at<int8_t>(source) + chunk * int4_chunk;
        int32_t sum = 0;
        for (int i = 0; i < int4_chunk; ++i) sum += values[i];
        frame.at<int32_t>(sums)[chunk] = sum;
      }
    });
  });
  return sums;
}

class Int4Step {
 public:
  explicit Int4Step(const Job& job)
      : layout_{job.planner.kernels().lanes, job.inputs[1].shape[0], 2 * job.inputs[1].shape[1] / int4_chunk},
        weights_(pack_int4(job.planner, job.inputs[1], layout_)),
        bias_(dense(job.planner, job.optional_input(2)).start),
        epilogue_(job.planner, job.tail, job.shape, row_major(job.shape.rank()), Epilogue::Addend::unsupported),
        result_(job.planner.allocate(job.shape)) {
    Planner& planner = job.planner;
    if (job.inputs[0].dynamic() != nullptr) {
      const DynamicRows made = quantize_rows(planner, job.inputs[0]);
      x_ = made.bytes;
      ranges_ = made.ranges;
      chunk_sums_ = sum_chunks(planner, x_);
    } else {
      x_ = as_matrix(planner, job.inputs[0], layout_.chunks * int4_chunk);
    }
    rows_ = Split::at_most(x_.shape[0], 96);
    panels_ = Split::at_most(layout_.panels(), 128 / layout_.lanes);
    panels_.parts = std::min(panels_.count, round_up(panels_.parts, planner.threads()));
  }

  const View& result() const { return result_; }
  uint64_t flops() const { return uint64_t{2} * x_.shape.numel() * layout_.columns; }

  void operator()(const Frame& frame) const {
    frame.parallel(rows_.parts * panels_.parts, [&](int64_t task, Scratch /*scratch*/) {
      run(frame, rows_[task / panels_.parts], panels_[task % panels_.parts]);
    });
  }

 private:
  void run(const Frame& frame, Range rows, Range panels) const {
    const int64_t stride = x_.strides[0];
    Int4Args args{.chunks = layout_.chunks,
                  .ranges = frame.element<RowRange>(ranges_, rows.begin),
                  .chunk_sums = frame.element<int32_t>(chunk_sums_, rows.begin * layout_.chunks)};
    if (ranges_) args.bytes = {frame.at<int8_t>(x_.start) + rows.begin * stride, stride};
    if (!ranges_) args.floats = {frame.at(x_.start) + rows.begin * stride, stride};
    const Range columns{panels.begin * layout_.lanes, std::min(panels.end * layout_.lanes, layout_.columns)};
    float* first_row = frame.at(result_.start) + rows.begin * layout_.columns;
    for (int64_t column = columns.begin; column < columns.end; column += layout_.lanes) {
      args.extent = {rows.size(), std::min(layout_.lanes, columns.end - column)};
      args.panel = frame.at(weights_) + column / layout_.lanes * layout_.panel_floats();
      args.bias = frame.element(bias_, column);
      args.c = {first_row + column, layout_.columns};
      (ranges_ ? frame.kernels.dot.int4_by_bytes : frame.kernels.int4_by_floats)(args);
    }
    epilogue_.apply_all(frame, rows.begin, columns.begin, {rows.size(), columns.size()},
                        {first_row + columns.begin, layout_.columns});
  }

  Int4Layout layout_;
  Ref weights_;
  Ref bias_;
  Epilogue epilogue_;
  View result_;
  /// A matrix of floats, or of int8 if there are ranges.
  View x_;
  Ref ranges_;
  Ref chunk_sums_;
  Split rows_;
  Split panels_;
};

}  // namespace

View lower_int4_linear(const Job& job) { return add_work(job.planner, "int4 linear", Int4Step(job)); }

}  // namespace taper::cpu
