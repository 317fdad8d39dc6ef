// The kernels that look their functions up in tables, and so need no mathematics library.

#include <algorithm>

#include "taper/backends/cortex_m/format/parameters.h"
#include "taper/backends/cortex_m/kernels/kernel.h"

namespace taper::backends::cortex_m {
namespace {

bool table_fits(const Table& table, const Step& step) {
  return holds(step.inputs[0], {table.count}) && holds(step.result, {table.count});
}

void run_table(const Table& table, const Buffers& buffers) {
  std::transform(buffers.inputs[0], buffers.inputs[0] + table.count, buffers.result,
                 [&](int8_t x) { return table.entries[x - INT8_MIN]; });
}

bool softmax_fits(const Softmax& softmax, const Step& step) {
  return holds(step.inputs[0], {softmax.rows, softmax.size}) && holds(step.result, {softmax.rows, softmax.size}) &&
         softmax.steps > 0 && softmax.exponentials[0] > 0;
}

void run_softmax(const Softmax& softmax, const Buffers& buffers) {
  constexpr uint64_t half_step = 1 << (Softmax::fraction_bits - 1);
  const int64_t zero_point = softmax.limits.zero_point, low = softmax.limits.min, high = softmax.limits.max;
  for (int32_t row = 0; row < softmax.rows; ++row) {
    const std::span inputs(buffers.inputs[0] + row * softmax.size, softmax.size);
    const int8_t largest = *std::max_element(inputs.begin(), inputs.end());
    const auto exponential = [&](int8_t x) -> uint64_t {
      return softmax.exponentials[static_cast<uint8_t>(largest - x)];
    };
    uint64_t sum = 0;
    for (const int8_t x : inputs) sum += exponential(x);
    std::transform(inputs.begin(), inputs.end(), buffers.result + row * softmax.size, [&](int8_t x) {
      const uint64_t steps = (exponential(x) * softmax.steps / sum + half_step) >> Softmax::fraction_bits;
      return static_cast<int8_t>(std::min(std::max(static_cast<int64_t>(steps) + zero_point, low), high));
    });
  }
}

}  // namespace

TAPER_CORTEX_M_KERNEL(table, Table, table_fits, run_table);
TAPER_CORTEX_M_KERNEL(softmax, Softmax, softmax_fits, run_softmax);

}  // namespace taper::backends::cortex_m
