#pragma once

#include <optional>
#include <vector>

#include "taper/backends/cortex_m/format/parameters.h"
#include "taper/partition/axis_order.h"

namespace taper::backends::cortex_m {

using partition::Order;
using Sizes = std::vector<int64_t>;

/// A tensor's elements in one of the Builder's buffers. Permuting, slicing and expanding only change the view, so
/// elements move just when a kernel needs them in another order.
struct View {
  /// The whole of a buffer, with its axes in that order.
  static View dense(size_t buffer, const Sizes& shape, const Order& order);

  int64_t rank() const { return std::ssize(shape); }
  int64_t count() const;
  /// From its first element to just after its last.
  int64_t extent() const;
  /// Its axes, from the outermost in memory to the innermost.
  Order order() const;
  bool is_dense_in(const Order& order) const;

  View permuted(const Order& axes) const;
  View narrowed(int64_t axis, int64_t start, int64_t size, int64_t step = 1) const;
  View expanded(const Sizes& to) const;

  size_t buffer = 0;
  Sizes shape, strides;
  int64_t offset = 0;
  int64_t element_size = 1;
};

/// The fewest loops that visit the elements of `result` in memory's order, and with them those of the `inputs`, which
/// have its shape.
Loops loops_over(const View& result, std::initializer_list<View> inputs);

/// Refuses what the kernels cannot index.
int32_t narrow(int64_t number);
/// `list` after as many of `filler` as make it `max_axes` long.
PerAxis per_axis(const Sizes& list, int32_t filler);

}  // namespace taper::backends::cortex_m
