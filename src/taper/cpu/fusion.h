#pragma once

#include <span>
#include <vector>

#include "taper/cpu/graph.h"
#include "taper/cpu/infer.h"

namespace taper::cpu {

/// A node, and the elementwise nodes that are applied to each block of its result while that is still in cache.
struct Chain {
  ValueId head = no_value;
  /// Each takes the result of the one before, which nothing else uses, and keeps its shape. They are Unary and Binary
  /// nodes, and then maybe a Quantize to bytes. That may be followed by its inverse, a clamp and its twin.
  std::vector<ValueId> tail;

  ValueId result() const { return tail.empty() ? head : tail.back(); }
};
constexpr size_t max_tail = 6;

/// Nodes that run as one.
struct Group {
  Chain chain;
  /// For a depthwise convolution, the convolution that makes its input a band at a time, with no more between
  /// them than the inverse of its Quantize. Its head may be `no_value`.
  Chain producer;
};

/// With its bounds in order.
bool is_clamp(const Node& node);
/// Whether each output channel of this convolution comes from the input channel of the same number.
bool is_depthwise(const Conv& conv, const Shape& weight);
/// Whether Winograd's algorithm applies to this convolution, and is likely to be the quicker.
bool suits_winograd(const Conv& conv, const Shape& weight, const Shape& result);

/// The nodes that the outputs need, grouped and in the order to run them.
std::vector<Group> fuse(const Graph& graph, std::span<const Type> types);
/// The same nodes, each in a group of its own.
std::vector<Group> one_by_one(const Graph& graph);

}  // namespace taper::cpu
