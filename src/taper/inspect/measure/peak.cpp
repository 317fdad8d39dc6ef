#include "taper/inspect/measure/peak.h"

#include <algorithm>
#include <numeric>

#include "taper/cpu/machine.h"
#include "taper/support/cores.h"
#include "taper/support/error.h"
#include "taper/support/host_tensor.h"
#include "taper/support/stopwatch.h"

namespace taper::inspect {

double measure_peak_gflops(int threads) {
  // Small enough for any first-level cache, and a multiple of every kernel's rows.
  constexpr int64_t rows = 24, depth = 96;
  constexpr int calls_per_round = 50;
  constexpr double effort_ms = 30;
  const cpu::Kernels& kernels = *check(cpu::best_kernels());
  const int64_t columns = kernels.lanes * kernels.best_panel_vectors;
  const auto ones = [](int64_t count) {
    HostTensor tensor = HostTensor::allocate(DType::f32, {count});
    std::fill_n(tensor.mutable_data<float>(), count, 1.0F);
    return tensor;
  };
  HostTensor left = ones(rows * depth), panel = ones(depth * columns), result = ones(rows * columns);
  std::vector<int64_t> offsets(depth);
  std::iota(offsets.begin(), offsets.end(), 0);
  const cpu::GemmArgs args{.extent = {rows, columns},
                           .depth = depth,
                           .a = {left.data<float>(), depth, nullptr},
                           .a_columns = offsets.data(),
                           .panel = panel.data<float>(),
                           .c = {result.mutable_data<float>(), columns, nullptr}};

  // Rounds are short, so that the best of them was not interrupted.
  double best_ms = effort_ms;
  for (const Stopwatch whole; whole.milliseconds() < effort_ms;) {
    const Stopwatch round;
    for (int call = 0; call < calls_per_round; ++call) kernels.gemm(args);
    best_ms = std::min(best_ms, round.milliseconds());
  }
  const auto flops = static_cast<double>(2 * rows * depth * columns * calls_per_round);
  return flops / best_ms / 1e6 * std::min(threads, usable_cores());
}

}  // namespace taper::inspect
