#include "taper/partition/axis_order.h"

#include "taper/ops/core/movement.h"
#include "taper/ops/vocabulary.h"

namespace taper::partition {
namespace {

ir::Dim leading_product(const ir::Dims& shape, int64_t axes) { return ir::product(std::span(shape).first(axes)); }

}  // namespace

Order row_major(int64_t rank) { return ops::axis_range(0, rank); }

Order ending_with(Order order, const ir::Ints& axes) {
  for (const int64_t axis : axes) {
    std::erase(order, axis);
    order.push_back(axis);
  }
  return order;
}

Order channels_last(int64_t rank) { return ending_with(row_major(rank), {1}); }

ir::Ints places_in(const Order& order) { return ops::inverse_permutation(order); }

std::optional<Order> order_of_view(const ir::Dims& from, Order order, const ir::Dims& to) {
  // Both shapes are cut wherever the same number of elements lies before the cut. Each piece of `from` must be in one
  // run in memory, and the axes of the same piece of `to` then take its place.
  std::erase_if(order, [&](int64_t axis) { return from[axis] == 1; });
  const auto cut_in_to = [&](int64_t axis) -> std::optional<int64_t> {
    if (leading_product(from, axis) == ir::product(from)) return std::ssize(to);
    for (int64_t cut = 0; cut <= std::ssize(to); ++cut) {
      if (leading_product(to, cut) == leading_product(from, axis)) return cut;
    }
    return std::nullopt;
  };
  Order result;
  for (size_t first = 0, last = 0; first < order.size(); first = ++last) {
    const auto follows = [&](int64_t a, int64_t b) { return leading_product(from, a + 1) == leading_product(from, b); };
    while (last + 1 < order.size() && follows(order[last], order[last + 1])) ++last;
    const std::optional<int64_t> begin = cut_in_to(order[first]), end = cut_in_to(order[last] + 1);
    if (!begin || !end) return std::nullopt;
    result = ending_with(result, ops::axis_range(*begin, *end));
  }
  return result.size() == to.size() ? std::optional(result) : std::nullopt;
}

}  // namespace taper::partition
