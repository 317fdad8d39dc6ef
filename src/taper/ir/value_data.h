#pragma once

#include "taper/ir/value.h"
#include "taper/support/host_tensor.h"

namespace taper::ir {

/// What a Value handle points to. Only the graph writes it.
struct Value::Data {
  const Graph* graph;
  uint32_t id;
  Type type;
  Node* producer = nullptr;
  std::unique_ptr<const HostTensor> constant;
  std::string name;
  std::vector<Use> uses;
  std::vector<Origin> origins;
};

}  // namespace taper::ir
