#pragma once

// For back ends that keep a tensor's axes in another order than the graph's, such as channels-last.

#include <algorithm>
#include <optional>

#include "taper/ir/argument.h"

namespace taper::partition {

/// Axis `i` in memory is axis `order[i]` of the graph's tensor.
using Order = ir::Ints;

Order row_major(int64_t rank);
/// `order`, with `axes` moved to its end.
Order ending_with(Order order, const ir::Ints& axes);
/// Of a batch of images or sequences.
Order channels_last(int64_t rank = 4);
/// For each axis, its place in `order`.
ir::Ints places_in(const Order& order);
/// The order in which the memory of a tensor of shape `from` is a tensor of shape `to`, if there is one.
std::optional<Order> order_of_view(const ir::Dims& from, Order order, const ir::Dims& to);

/// Item `i` of the result is `items[axes[i]]`.
template <class List>
List permuted(const List& items, const ir::Ints& axes) {
  List result;
  for (const int64_t axis : axes) result.push_back(items[axis]);
  return result;
}

/// Whether permuting a tensor of that shape moves only axes of size 1, and so no element.
template <class Sizes>
bool moves_no_element(const Sizes& shape, ir::Ints axes) {
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return std::is_sorted(axes.begin(), axes.end());
}

}  // namespace taper::partition
