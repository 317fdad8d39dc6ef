// Pooling and resizing.
#include <algorithm>
#include <cmath>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// The input pixels behind one output pixel, along one axis.
struct Window {
  int64_t first;
  int64_t count;
  /// What an average divides by.
  int64_t divisor;
};

struct Windows {
  std::vector<Window> windows;
  int64_t step = 1;
};

Windows sliding_windows(const Pool& op, int axis, const Job& job) {
  const int64_t input = job.inputs[0].shape[2 + axis], output = job.shape[2 + axis];
  const Sliding& sliding = op.sliding;
  Windows result{{}, sliding.dilation[axis]};
  if (!job.planner.reserve_table(result.windows, output)) return result;
  for (int64_t i = 0; i < output; ++i) {
    const int64_t start = i * sliding.stride[axis] - sliding.pad_before[axis];
    const auto taps_before = [&](int64_t end) {
      return std::min(op.window[axis], divide_up(std::max<int64_t>(end - start, 0), result.step));
    };
    const int64_t count = taps_before(input) - taps_before(0);
    int64_t divisor = op.count_padding ? taps_before(input + sliding.pad_after[axis]) : count;
    if (op.divisor != 0) divisor = axis == 0 ? op.divisor : 1;
    result.windows.push_back({count > 0 ? start + taps_before(0) * result.step : 0, count, divisor});
  }
  return result;
}

Windows adaptive_windows(int axis, const Job& job) {
  const int64_t input = job.inputs[0].shape[2 + axis], output = job.shape[2 + axis];
  Windows result;
  if (!job.planner.reserve_table(result.windows, output)) return result;
  for (int64_t i = 0; i < output; ++i) {
    const int64_t first = i * input / output;
    const int64_t count = divide_up((i + 1) * input, output) - first;
    result.windows.push_back({first, count, count});
  }
  return result;
}

template <class T, class Kernel>
View pool(std::string_view name, const Windows& rows, const Windows& columns, const Job& job, Kernel kernel) {
  const View x = with_dense_rows(job.planner, job.inputs[0].permuted(channels_last));
  const View result = job.planner.allocate(job.shape, channels_last, x.dtype);
  const int64_t channels = job.shape[1];
  const int64_t height = job.shape[2];
  const Split tasks = split_work(job.shape[0] * height, x.shape.numel() / (job.shape[0] * height));
  job.planner.add_step(name, 0, [=](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t row = tasks[task].begin; row < tasks[task].end; ++row) {
        const Window& down = rows.windows[row % height];
        const T* input = frame.at<T>(x.start) + row / height * x.strides[0] + down.first * x.strides[1];
        T* output = frame.at<T>(result.start) + row * result.strides[2];
        for (const Window& across : columns.windows) {
          kernel(PoolArgs<T>{{down.count, across.count},
                             channels,
                             {input + across.first * x.strides[2], rows.step * x.strides[1]},
                             columns.step * x.strides[2],
                             static_cast<float>(down.divisor * across.divisor),
                             output});
          output += channels;
        }
      }
    });
  });
  return result;
}

View pool(Reduction kind, const Windows& rows, const Windows& columns, const Job& job) {
  const Kernels& kernels = job.planner.kernels();
  if (kind == Reduction::mean) return pool<float>("average pool", rows, columns, job, kernels.average_pool);
  if (job.inputs[0].is_plain()) return pool<float>("max pool", rows, columns, job, kernels.max_pool);
  const auto kernel = [&kernels, flip = job.inputs[0].flip()](const PoolArgs<uint8_t>& args) {
    kernels.max_pool_bytes(args, flip);
  };
  return pool<uint8_t>("int8 max pool", rows, columns, job, kernel);
}

/// PyTorch's rule for where each output pixel comes from, in its own float32 arithmetic. Offsets are `stride` apart.
std::vector<Blend> blends_for(const Resize& op, int axis, int64_t stride, const Job& job) {
  using enum Resize::Mode;
  const int64_t input = job.inputs[0].shape[2 + axis], output = job.shape[2 + axis];
  float step = op.step[axis] > 0 ? op.step[axis] : static_cast<float>(input) / static_cast<float>(output);
  if (op.mode == bilinear_align_corners)
    step = output > 1 ? static_cast<float>(input - 1) / static_cast<float>(output - 1) : 0;
  const bool blended = op.mode == bilinear || op.mode == bilinear_align_corners;
  std::vector<Blend> blends;
  if (!job.planner.reserve_table(blends, output)) return blends;
  for (int64_t i = 0; i < output; ++i) {
    const auto index = static_cast<float>(i);
    float position = step * index;
    if (op.mode == nearest_exact) position = step * (index + 0.5F);
    if (op.mode == bilinear) position = std::max(step * (index + 0.5F) - 0.5F, 0.0F);
    const bool unchanged = blended && input == output;
    const int64_t first = unchanged ? i : std::min(static_cast<int64_t>(position), input - 1);
    const int64_t second = blended && !unchanged ? std::min(first + 1, input - 1) : first;
    const float weight = blended && !unchanged ? std::clamp(position - static_cast<float>(first), 0.0F, 1.0F) : 0;
    blends.push_back({{first * stride, second * stride}, {1 - weight, weight}});
  }
  return blends;
}

/// Resizes across, and then down. Each input row is resized once and kept for the output rows that need it.
struct ResizeStep {
  bool blended;
  /// [plane][y][x][channel]. A planar image has one channel and many planes.
  View input;
  Ref output;
  std::vector<Blend> down;
  std::vector<Blend> across;
  Split tasks;
  Slot<float> kept;

  int64_t row_floats() const { return std::ssize(across) * input.shape[3]; }

  void resize_row(const Kernels& kernels, const float* source, float* target) const {
    const int64_t channels = input.shape[3];
    if (blended) return kernels.blend({std::ssize(across), channels}, across.data(), source, target);
    for (const Blend& pixel : across) {
      if (channels == 1) *target++ = source[pixel.offsets[0]];
      if (channels > 1) target = std::copy_n(source + pixel.offsets[0], channels, target);
    }
  }

  void run(const Frame& frame, Range rows, float* resized) const {
    const float* held[2] = {};
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const float* plane = frame.at(input.start) + row / std::ssize(down) * input.strides[0];
      Blend mix = down[row % std::ssize(down)];
      for (int64_t& offset : mix.offsets) {
        const float* source = plane + offset * input.strides[1];
        const int64_t slot = offset % 2;
        offset = slot * row_floats();
        if (std::exchange(held[slot], source) != source) resize_row(frame.kernels, source, resized + offset);
      }
      float* target = frame.at(output) + row * row_floats();
      if (blended) frame.kernels.blend({1, row_floats()}, &mix, resized, target);
      if (!blended) std::copy_n(resized + mix.offsets[0], row_floats(), target);
    }
  }

  void operator()(const Frame& frame) const {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch scratch) { run(frame, tasks[task], scratch[kept]); });
  }
};

}  // namespace

View lower(const Pool& op, const Job& job) {
  return pool(op.kind, sliding_windows(op, 0, job), sliding_windows(op, 1, job), job);
}

View lower(const AdaptivePool& op, const Job& job) {
  if (job.shape[2] == 1 && job.shape[3] == 1) return lower(Reduce{op.kind, {2, 3}, true}, job);
  return pool(op.kind, adaptive_windows(0, job), adaptive_windows(1, job), job);
}

View lower(const Resize& op, const Job& job) {
  Planner& planner = job.planner;
  const View& x = job.inputs[0];
  // An output of the graph must end up planar, and it is cheaper to turn the image before it grows than after.
  const bool planar = x.strides[1] != 1 || job.is_output;
  const View input =
      planar ? reshaped(planner, x, {x.shape[0] * x.shape[1], x.shape[2], x.shape[3], 1}) : x.permuted(channels_last);
  const View result = planner.allocate(job.shape, planar ? row_major(4) : channels_last);
  const int64_t row_floats = job.shape[3] * input.shape[3];
  // Each task starts by resizing two rows, so it needs a good many.
  const Split tasks = split_work(input.shape[0] * job.shape[2], std::min<int64_t>(row_floats / 4, 512));
  const bool blended = op.mode == Resize::Mode::bilinear || op.mode == Resize::Mode::bilinear_align_corners;
  planner.add_step("resize", 0,
                   ResizeStep{blended, input, result.start, blends_for(op, 0, 1, job),
                              blends_for(op, 1, input.strides[2], job), tasks, planner.scratch<float>(2 * row_floats)});
  return result;
}

}  // namespace taper::cpu
