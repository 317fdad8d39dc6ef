// Pools, and the reductions that are pools over everything.

#include "taper/ops/core/pooling.h"

#include <algorithm>

#include "taper/backends/cortex_m/compile/window.h"
#include "taper/ops/core/reduction.h"

namespace taper::backends::cortex_m {
namespace {

using To = Translation;

View pool(To& to, KernelId kernel, const Operand& x, const Order& order, const Window& window, int64_t divisor) {
  constexpr int64_t most_taps = INT32_MAX / UINT8_MAX;
  require(int64_t{window.rows.taps} * window.columns.taps <= most_taps, "the Cortex-M kernels pool up to {} elements",
          most_taps);
  const Pool parameters{window, x.grid.zero_point, narrow(divisor), to.rescale_from(x.grid.scale), to.limits()};
  return to.compute(kernel, data_of(parameters), {to.arranged(x.integers, order)}, order);
}

View max_pool(To& to, const ops::MaxPool& args) {
  // The ceil mode shows in the result's shape.
  const auto& [input, kernel, stride, padding, dilation, ceil_mode] = args;
  const Operand x = to.operand(input);
  return pool(to, KernelId::max_pool, x, channels_last(4),
              window_over(x.integers.shape, to.result_shape(), kernel, stride, padding, dilation), 1);
}

View average_pool(To& to, const ops::AvgPool& args) {
  const auto& [input, kernel, stride, padding, ceil_mode, count_include_pad, divisor] = args;
  require(divisor.value_or(1) > 0, "the Cortex-M kernels take no negative divisor");
  const Operand x = to.operand(input);
  return pool(to, KernelId::average_pool, x, channels_last(4),
              window_over(x.integers.shape, to.result_shape(), kernel, stride, padding, {1, 1}),
              divisor.value_or(count_include_pad ? Pool::taps_in_padded_image : Pool::taps_in_image));
}

View adaptive_pool(To& to, const ops::AdaptivePool& args) {
  const auto& [input, size] = args;
  const Sizes from = sizes_of(input.shape()), wanted = sizes_of(size);
  require(from[2] % wanted[0] == 0 && from[3] % wanted[1] == 0,
          "the Cortex-M kernels pool adaptively only to sizes that divide the input's");
  const Sizes taps{from[2] / wanted[0], from[3] / wanted[1]};
  return average_pool(to, {input, taps, taps, {0, 0}, false, true, std::nullopt});
}

/// Pools a column of all the elements along the axes, which are made neighbours in memory first.
template <KernelId kernel, int32_t divisor>
View reduce(To& to, const ops::Reduce& args) {
  const auto& [input, axes] = args;
  const Operand x = to.operand(input);
  require(x.integers.rank() > 0, "the Cortex-M kernels do not reduce a number");
  Order order = x.integers.order();
  const auto is_kept = [&reduced = axes](int64_t axis) { return std::ranges::count(reduced, axis) == 0; };
  const auto first = std::ranges::find_if_not(order, is_kept);
  const auto last = std::stable_partition(first, order.end(), std::not_fn(is_kept));
  const auto count = [&](auto begin, auto end) {
    int64_t product = 1;
    for (auto axis = begin; axis != end; ++axis) product *= x.integers.shape[*axis];
    return product;
  };
  const int64_t outer = count(order.begin(), first), taps = count(first, last), inner = count(last, order.end());
  return pool(to, kernel, x, order, window_over({outer, inner, taps}, {outer, inner, 1}, {taps}, {1}, {0}, {1}),
              divisor);
}

}  // namespace

std::vector<Rule> pooling_rules() {
  return {rule(ops::max_pool2d, max_pool),
          rule(ops::avg_pool2d, average_pool),
          rule(ops::adaptive_avg_pool2d, adaptive_pool),
          rule(ops::mean, reduce<KernelId::average_pool, Pool::taps_in_image>),
          rule(ops::sum, reduce<KernelId::average_pool, 1>),
          rule(ops::amax, reduce<KernelId::max_pool, 1>)};
}

}  // namespace taper::backends::cortex_m
