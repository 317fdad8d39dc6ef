#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "taper/cpu/ops.h"

namespace taper::cpu {

/// Every node has one result, so the index of a node also names its value.
using ValueId = uint32_t;
/// An optional input that is left out. Those at the end of the list may simply be dropped.
constexpr ValueId no_value = UINT32_MAX;
/// What the tracer is not told about.
constexpr uint32_t no_debug_id = UINT32_MAX;

/// The engine keeps a few of a Shape's axes for its own views.
constexpr int max_graph_rank = 12;

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  /// Names the node in a traced step.
  uint32_t debug_id = no_debug_id;
  /// Names its result in a traced value.
  uint32_t value_debug_id = no_debug_id;
};

/// What the engine runs. It holds no layout, fusion or inferred shape, and need not be valid: loading checks it.
///
/// A call's arguments are a tensor for each Input node, an integer for each size argument, and then the outputs.
struct Graph {
  /// Each comes after its inputs.
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;
  /// The size arguments that go with the inputs' example shapes.
  std::vector<int64_t> example_sizes;

  ValueId add(Op op, std::vector<ValueId> inputs = {}) {
    nodes.push_back({std::move(op), std::move(inputs)});
    return static_cast<ValueId>(nodes.size() - 1);
  }

  Size add_size_argument(int64_t example) {
    example_sizes.push_back(example);
    return {static_cast<int64_t>(example_sizes.size() - 1), true};
  }
};

}  // namespace taper::cpu
