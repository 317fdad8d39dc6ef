#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "taper/reference/interpreter.h"

namespace taper::inspect {

using reference::Tensors;
using Known = std::unordered_map<ir::Value, HostTensor>;

/// Computes a graph's values on the plain kernels, each when it is asked for, and holds a value only while something
/// that will be asked for still needs it. So it can keep pace with a program that runs in another order.
class Evaluator {
 public:
  /// The work behind a value: these nodes, in order, on these values.
  struct Derivation {
    std::vector<const ir::Node*> nodes;
    Known given;
    ir::SizeBindings sizes;
  };

  struct Result {
    HostTensor tensor;
    std::shared_ptr<const Derivation> derivation;
  };

  /// May change an operand just before a node reads it.
  using Disturbance = std::function<HostTensor(const ir::Node& node, ir::Value operand, const HostTensor& tensor)>;

  /// `wanted` lists a value once for each time that it will be taken.
  Evaluator(const Known& given, ir::SizeBindings sizes, const ir::Values& wanted, Disturbance disturbance = {});

  Result take(ir::Value value);
  /// What is computed from now on reads `tensor` as the value, which was just taken.
  void replace(ir::Value value, const HostTensor& tensor);

 private:
  struct Held {
    size_t reads_left = 0;
    size_t takes_left = 0;
    std::optional<HostTensor> tensor;
    /// Kept only until it is taken.
    std::shared_ptr<const Derivation> derivation;
  };

  bool is_ready(ir::Value value) const;
  /// The nodes that have yet to run for these values, each after those that it needs.
  std::vector<const ir::Node*> nodes_behind(const ir::Values& values) const;
  void derive(ir::Value value);
  void run(const ir::Node& node, const std::shared_ptr<const Derivation>& derivation);
  void release_if_unneeded(ir::Value value);

  std::unordered_map<ir::Value, Held> held_;
  ir::SizeBindings sizes_;
  Disturbance disturbance_;
};

}  // namespace taper::inspect
