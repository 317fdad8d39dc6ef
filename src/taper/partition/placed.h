#pragma once

#include "taper/partition/axis_order.h"

namespace taper::partition {

/// A tensor of the graph, as a back end's tensor whose axes may be in any order.
template <class Id>
struct Placed {
  Id id{};
  Order order;

  int64_t rank() const { return std::ssize(order); }
  /// Where an axis of the graph's tensor is in memory.
  int64_t place_of(int64_t axis) const { return places_in(order)[axis]; }
  /// The tensor with axis `i` taken from `axes[i]`. No element moves.
  Placed relabelled(const ir::Ints& axes) const { return {id, permuted(places_in(axes), order)}; }
};

/// Lets a back end's `Builder`, which has `shape`, `transposed` and `reshaped`, work on Placed tensors. Shapes here are
/// the graph's, as lists of the type `Sizes`.
template <class Builder, class Id, class Sizes>
class Placing : public Builder {
 public:
  using Builder::Builder;

  Sizes shape_of(const Placed<Id>& x) const { return permuted(this->shape(x.id), places_in(x.order)); }

  Placed<Id> arranged(const Placed<Id>& x, const Order& order) {
    return {this->transposed(x.id, permuted(places_in(x.order), order)), order};
  }

 protected:
  /// The order in which `x` has that shape as it lies, if there is one.
  std::optional<Order> order_as(const Placed<Id>& x, const Sizes& to) const {
    const Sizes from = shape_of(x);
    return order_of_view({from.begin(), from.end()}, x.order, {to.begin(), to.end()});
  }

  /// `x` with that shape: in such an `order`, or with none by way of row-major order.
  Placed<Id> viewed_in(const Placed<Id>& x, const Sizes& to, const std::optional<Order>& order) {
    if (order) return {this->reshaped(x.id, permuted(to, *order)), *order};
    return {this->reshaped(arranged(x, row_major(x.rank())).id, to), row_major(std::ssize(to))};
  }
};

}  // namespace taper::partition
