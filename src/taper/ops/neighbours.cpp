#include "taper/ops/neighbours.h"

#include <algorithm>

#include "taper/ir/graph.h"
#include "taper/ops/core/quantization.h"

namespace taper::ops {

const ir::Node* only_user(const ir::Node& node) {
  const ir::Node* user = nullptr;
  for (const ir::Value result : node.results()) {
    for (const ir::Use& use : result.uses()) {
      if (user != nullptr && user != use.node) return nullptr;
      user = use.node;
    }
  }
  return user != nullptr && user != &node.results().front().graph().exit() ? user : nullptr;
}

bool is_graph_output(ir::Value value) {
  return std::ranges::count(value.uses(), &value.graph().exit(), &ir::Use::node) > 0;
}

bool is_dequantized(ir::Value value) { return value.producer() != nullptr && is_dequantize(value.producer()->op()); }

}  // namespace taper::ops
