#pragma once

#include <unordered_map>

#include "taper/cpu/graph.h"
#include "taper/partition/backend.h"

namespace taper::backends {

/// An engine graph in the making.
class CpuTranslation {
 public:
  /// Adds the engine's nodes for `node`, or throws an Error that says why it has none.
  void translate(const ir::Node& node);

  /// An operand that no translated node computes becomes a weight, or the graph's next input.
  cpu::ValueId operand(ir::Value value);
  cpu::ValueId operand(const ir::MaybeValue& value) { return value ? operand(*value) : cpu::no_value; }
  cpu::ValueId weight(const HostTensor& tensor);
  /// A size that is not static becomes a size argument.
  cpu::Size size(const ir::Dim& dim);
  std::vector<cpu::Size> sizes(const ir::Dims& dims);

  /// Adds a node that does some of the work of the node being translated.
  cpu::ValueId add(cpu::Op op, std::vector<cpu::ValueId> inputs = {});

  /// Throws an Error if the engine would not load the graph.
  void check() const;
  partition::DelegateBlob finish(const ir::Values& outputs) &&;

 private:
  int64_t example_of(const ir::Dim& dim);
  std::vector<int64_t> example_of(const ir::Dims& dims);

  cpu::Graph graph_;
  std::unordered_map<ir::Value, cpu::ValueId> values_;
  std::vector<std::pair<cpu::ValueId, HostTensor>> weights_;
  ir::Dims size_arguments_;
  /// False once a size that depends on data has been given a made-up example.
  bool examples_are_real_ = true;
  uint32_t node_id_ = cpu::no_debug_id;
};

/// The engine's form of one node. Returns its results.
std::vector<cpu::ValueId> translate_operator(const ir::Node& node, CpuTranslation& to);

}  // namespace taper::backends
